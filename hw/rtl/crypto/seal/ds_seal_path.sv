// Job: take a block from its client to its write slot: fetch the plaintext, seal it, hand back its
// entry, and send it on to the SSD if the job says so.
// Backpressure: clients are served lowest first. All wait for one that does not take its entry.
module ds_seal_path
  import ds_counters_pkg::*;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_gcm_pkg::*;
(
    input  logic               clk_i,
    input  logic               rst_ni,
    input  lab_t               lab_i,
    output activity_t          activity_o,
    input  key_req_t           key_req_i,
    output key_rsp_t           key_rsp_o,
    input  logic               derive_i,
    output logic               derive_ready_o,
    output data_t              derived_o,
    input  crypto_status_t     keys_i,
    input  logic               key_bit_i,
    output logic               take_nonce_o,
    input  seal_req_t          req_i[Clients],
    output seal_rsp_t          rsp_o[Clients],
    // The two sources.
    output dma_read_t          host_read_o,
    output logic               host_beat_ready_o,
    input  dma_rsp_t           host_rsp_i,
    output ram_read_t          page_read_o,
    output client_e            page_client_o,
    input  logic               page_read_ready_i,
    input  data_t              page_data_i,
    output sealed_buffer_req_t buffer_req_o,
    input  sealed_buffer_rsp_t buffer_rsp_i,
    output ssd_req_t           store_req_o,
    input  ssd_rsp_t           store_rsp_i
);
  seal_job_t jobs[Clients], job;
  sealed_t sealed;
  ssd_req_t store;
  data_t chip_beat;
  logic [Clients-1:0] job_ready, sealed_ready;
  logic job_taken, chip_beat_ready, scheduling, sealing;

  for (genvar c = 0; c < Clients; c++) begin : g_client
    logic offered;

    // The ring may lie in DRAM, where a block cannot be read until all of it has landed.
    assign offered = sealed.valid && sealed.slot.client == c &&
        (c != ForHost || buffer_rsp_i.holds_block);
    assign jobs[c] = req_i[c].job;
    assign sealed_ready[c] = offered && req_i[c].sealed_ready;
    assign rsp_o[c] = '{
            job_ready: job_ready[c],
            sealed: {offered, sealed[$bits(sealed)-2:0]},
            stored: wrote_for(store_rsp_i.done, client_e'(c)),
            store_failed: store_rsp_i.done.failed
        };

    ds_stream_rules #(seal_job_t) u_job_rules (
        .clk_i,
        .rst_ni,
        .stream_i(jobs[c]),
        .ready_i(job_ready[c])
    );
  end

  assign buffer_req_o.block_taken = sealed_ready[ForHost];
  assign activity_o.events = events_t'(take_nonce_o) << EncryptedBlocks;
  assign activity_o.busy = scheduling || sealing;

  ds_seal_scheduler u_scheduler (
      .clk_i,
      .rst_ni,
      .job_i(jobs),
      .job_ready_o(job_ready),
      .read_o(host_read_o),
      .read_ready_i(host_rsp_i.read_ready),
      .chip_read_o(page_read_o),
      .chip_client_o(page_client_o),
      .chip_read_ready_i(page_read_ready_i),
      .chip_data_i(page_data_i),
      .chip_beat_o(chip_beat),
      .chip_beat_ready_i(chip_beat_ready),
      .job_o(job),
      .job_ready_i(job_taken),
      .busy_o(scheduling)
  );
  ds_sealer u_sealer (
      .clk_i,
      .rst_ni,
      .lab_i,
      .key_req_i,
      .key_rsp_o,
      .derive_i,
      .derive_ready_o,
      .derived_o,
      .keyed_i(keys_i.keyed),
      .key_bit_i,
      .nonce_i(keys_i.next_nonce),
      .take_nonce_o,
      .job_i(job),
      .job_ready_o(job_taken),
      .host_beat_i(host_rsp_i.beat),
      .host_beat_ready_o,
      .chip_beat_i(chip_beat),
      .chip_beat_ready_o(chip_beat_ready),
      .buffer_o(buffer_req_o.write),
      .buffer_room_i(buffer_rsp_i.room),
      .sealed_o(sealed),
      .store_o(store),
      .sealed_ready_i(sealed_ready != '0),
      .moving_o(activity_o.moving),
      .busy_o(sealing)
  );
  ds_fifo #(
      .T(ssd_req_t),
      .NeverFull(1'b1)
  ) u_stores (
      .clk_i,
      .rst_ni,
      .in_i({store.valid && sealed_ready != '0, store[$bits(store)-2:0]}),
      .ready_o(),
      .out_o(store_req_o),
      .ready_i(store_rsp_i.ready)
  );
endmodule

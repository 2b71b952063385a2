// Job: serve the host's writes, its stores from secure memory, and its Flush commands.
module ds_write_path
  import ds_counters_pkg::*;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_memory_pkg::*;
  import ds_meta_pkg::*;
  import ds_write_pkg::*;
  import ds_read_pkg::*;
(
    input  logic              clk_i,
    input  logic              rst_ni,
    input  logic              card_rst_ni,  // A Flush is answered even while the card is locked.
    input  write_control_t    control_i,
    output activity_t         activity_o,
    output logic              empty_o,
    output logic              spoiled_o,  // A block changed while it waited in DRAM.
    input  io_req_t           io_req_i,
    output io_rsp_t           io_rsp_o,
    input  sync_req_t         sync_req_i,
    output row_update_t       synced_o,
    // Reads.
    input  ring_req_t         ring_req_i,
    output ring_rsp_t         ring_rsp_o,
    output probe_req_t        probe_req_o,
    input  probe_rsp_t        probe_rsp_i,
    // Metadata.
    output lookup_req_t       lookup_req_o,
    input  lookup_rsp_t       lookup_rsp_i,
    output append_req_t       append_req_o,
    input  append_rsp_t       append_rsp_i,
    output retire_req_t       retire_req_o,
    input  retire_rsp_t       retire_rsp_i,
    output flush_req_t        flush_req_o,
    input  flush_rsp_t        flush_rsp_i,
    // Secure memory, the crypto block, the buffer and the SSD.
    output store_req_t        store_req_o,
    input  store_rsp_t        store_rsp_i,
    output seal_req_t         seal_req_o,
    input  seal_rsp_t         seal_rsp_i,
    output stage_buffer_req_t buffer_req_o,
    input  stage_buffer_rsp_t buffer_rsp_i,
    output ssd_req_t          ssd_req_o,
    input  ssd_rsp_t          ssd_rsp_i
);
  admission_t staged, admission;
  probe_req_t store_probe, reseal_probe;
  activity_t staging, writing;
  events_t flushes;
  ssd_req_t stage_req[StageStreams];
  ssd_rsp_t stage_rsp[StageStreams];
  logic checking, all_sealed;

  // Both are about the one block at the head of the queue.
  assign probe_req_o = store_probe | reseal_probe;
  assign flushes = events_t'(synced_o.valid && sync_req_i.update_ready) << Flushes;
  assign activity_o = staging | writing |
      activity_t'{events: flushes, moving: checking, busy: checking};

  ds_store_stage u_stores (
      .clk_i,
      .rst_ni,
      .refusal_i(control_i.refusal),
      .activity_o(staging),
      .block_i(io_req_i.block),
      .admission_o(staged),
      .block_ready_i(io_rsp_o.block_ready),
      .store_req_o,
      .store_rsp_i,
      .probe_req_o(store_probe),
      .probe_rsp_i
  );
  ds_reseal_filter u_reseals (
      .clk_i,
      .rst_ni,
      .control_i,
      .all_sealed_i(all_sealed),
      .admission_i(staged),
      .admission_o(admission),
      .block_ready_i(io_rsp_o.block_ready),
      .probe_req_o(reseal_probe),
      .probe_rsp_i
  );
  ds_write_ring u_ring (
      .clk_i,
      .rst_ni,
      .control_i,
      .awaited_i(flush_rsp_i.awaits_blocks),
      .activity_o(writing),
      .empty_o,
      .all_sealed_o(all_sealed),
      .admission_i(admission),
      .update_ready_i(io_req_i.update_ready),
      .io_rsp_o,
      .ring_req_i,
      .ring_rsp_o,
      .seal_req_o,
      .seal_rsp_i,
      .lookup_req_o,
      .lookup_rsp_i,
      .append_req_o,
      .append_rsp_i,
      .retire_req_o,
      .retire_rsp_i,
      .ssd_req_o(stage_req),
      .ssd_rsp_i(stage_rsp)
  );
  ds_write_stage u_stage (
      .clk_i,
      .rst_ni,
      .use_dram_i(control_i.use_dram),
      .req_i(stage_req),
      .rsp_o(stage_rsp),
      .buffer_req_o,
      .buffer_rsp_i,
      .ssd_req_o,
      .ssd_rsp_i,
      .spoiled_o,
      .moving_o(checking)
  );
  ds_sync_rows u_syncs (
      .clk_i,
      .rst_ni(card_rst_ni),
      .req_i(sync_req_i),
      .update_o(synced_o),
      .flush_req_o,
      .flush_rsp_i
  );
endmodule

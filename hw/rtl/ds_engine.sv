// Job: join the blocks that lie between the host's commands and the SSD's queue. Locking resets
// them all.
module ds_engine
  import ds_counters_pkg::*;
  import ds_common_pkg::*;
  import ds_dram_pkg::*;
  import ds_dma_pkg::*;
  import ds_host_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_memory_pkg::*;
  import ds_meta_pkg::*;
  import ds_write_pkg::*;
  import ds_read_pkg::*;
  import ds_control_pkg::*;
(
    input  logic            clk_i,
    input  logic            card_rst_ni,
    input  logic [47:0]     time_i,
    output activity_t       activity_o,
    // Firmware.
    input  engine_control_t control_i,
    input  key_store_t      key_store_i,
    output engine_status_t  status_o,
    output ram_req_t        scratch_req_o,
    input  pages_rsp_t      scratch_rsp_i,
    // The host.
    input  io_req_t         read_req_i,
    output io_rsp_t         read_rsp_o,
    input  io_req_t         write_req_i,
    output io_rsp_t         write_rsp_o,
    input  sync_req_t       sync_req_i,
    output row_update_t     synced_o,
    input  window_access_t  window_i,
    output data_t           window_answer_o,
    output block_dma_req_t  data_req_o,
    input  dma_rsp_t        data_rsp_i,
    output small_dma_req_t  entry_req_o,
    input  dma_rsp_t        entry_rsp_i,
    // The SSD, and DRAM.
    output ssd_req_t        ssd_req_o[SsdLanes],
    input  ssd_rsp_t        ssd_rsp_i[SsdLanes],
    input  slot_dma_req_t   slots_req_i,
    output slot_dma_rsp_t   slots_rsp_o,
    output dram_requests_t  dram_o,
    input  dram_answers_t   dram_i
);
  ring_req_t ring_req;
  ring_rsp_t ring_rsp;
  probe_req_t probe_req;
  probe_rsp_t probe_rsp;
  lookup_req_t lookup_req[LookupPorts];
  lookup_rsp_t lookup_rsp[LookupPorts];
  append_req_t append_req;
  append_rsp_t append_rsp;
  retire_req_t retire_req;
  retire_rsp_t retire_rsp;
  flush_req_t flush_req;
  flush_rsp_t flush_rsp;
  store_req_t store_req;
  store_rsp_t store_rsp;
  crypto_req_t crypto_req[Clients];
  crypto_rsp_t crypto_rsp[Clients];
  cipher_req_t cipher_req;
  cipher_rsp_t cipher_rsp;
  sealed_buffer_req_t sealed_req;
  sealed_buffer_rsp_t sealed_rsp;
  open_buffer_req_t buffer_req;
  open_buffer_rsp_t buffer_rsp;
  stage_buffer_req_t stage_req;
  stage_buffer_rsp_t stage_rsp;
  crypto_status_t keys;
  load_t load;
  ram_read_t replay_read;
  activity_t reads, writes, metadata, crypto, memory, storage;
  logic [4:0] resetting_q;
  logic rst_ni, load_ready, ring_empty, was_running_q, memory_error_q, writes_drained_q;
  logic replaying_q;

  ds_read_path u_reads (
      .clk_i,
      .rst_ni,
      .control_i(control_i.reads),
      .activity_o(reads),
      .io_req_i(read_req_i),
      .io_rsp_o(read_rsp_o),
      .probe_req_i(probe_req),
      .probe_rsp_o(probe_rsp),
      .ring_req_o(ring_req),
      .ring_rsp_i(ring_rsp),
      .lookup_req_o(lookup_req[ReadLookups]),
      .lookup_rsp_i(lookup_rsp[ReadLookups]),
      .open_req_o(crypto_req[ForHost].open),
      .open_rsp_i(crypto_rsp[ForHost].open),
      .ssd_req_o(ssd_req_o[ReadLane]),
      .ssd_rsp_i(ssd_rsp_i[ReadLane])
  );
  ds_write_path u_writes (
      .clk_i,
      .rst_ni,
      .card_rst_ni,
      .control_i(control_i.writes),
      .activity_o(writes),
      .empty_o(ring_empty),
      .spoiled_o(status_o.queue_spoiled),
      .io_req_i(write_req_i),
      .io_rsp_o(write_rsp_o),
      .sync_req_i,
      .synced_o,
      .ring_req_i(ring_req),
      .ring_rsp_o(ring_rsp),
      .probe_req_o(probe_req),
      .probe_rsp_i(probe_rsp),
      .lookup_req_o(lookup_req[JournalLookups]),
      .lookup_rsp_i(lookup_rsp[JournalLookups]),
      .append_req_o(append_req),
      .append_rsp_i(append_rsp),
      .retire_req_o(retire_req),
      .retire_rsp_i(retire_rsp),
      .flush_req_o(flush_req),
      .flush_rsp_i(flush_rsp),
      .store_req_o(store_req),
      .store_rsp_i(store_rsp),
      .seal_req_o(crypto_req[ForHost].seal),
      .seal_rsp_i(crypto_rsp[ForHost].seal),
      .buffer_req_o(stage_req),
      .buffer_rsp_i(stage_rsp),
      .ssd_req_o(ssd_req_o[WriteLane]),
      .ssd_rsp_i(ssd_rsp_i[WriteLane])
  );
  ds_metadata u_metadata (
      .clk_i,
      .rst_ni,
      .card_rst_ni,
      .time_i,
      .control_i(control_i.meta),
      .activity_o(metadata),
      .lookup_req_i(lookup_req),
      .lookup_rsp_o(lookup_rsp),
      .append_req_i(append_req),
      .append_rsp_o(append_rsp),
      .retire_req_i(retire_req),
      .retire_rsp_o(retire_rsp),
      .flush_req_i(flush_req),
      .flush_rsp_o(flush_rsp),
      .checkpoint_req_i(control_i.checkpoint),
      .checkpoint_rsp_o(status_o.checkpoint),
      .keys_i(keys),
      .scratch_read_o(replay_read),
      .scratch_rsp_i,
      .log_req_o(crypto_req[ForLog]),
      .log_rsp_i(crypto_rsp[ForLog]),
      .tree_req_o(crypto_req[ForTree]),
      .tree_rsp_i(crypto_rsp[ForTree]),
      .ssd_req_o(ssd_req_o[MetadataLane]),
      .ssd_rsp_i(ssd_rsp_i[MetadataLane]),
      .host_req_o(entry_req_o),
      .host_rsp_i(entry_rsp_i)
  );
  ds_secure_memory u_memory (
      .clk_i,
      .rst_ni,
      .control_i(control_i.memory),
      .status_o(status_o.memory),
      .activity_o(memory),
      .access_i(window_i),
      .answer_o(window_answer_o),
      .load_i(load),
      .load_ready_o(load_ready),
      .store_req_i(store_req),
      .store_rsp_o(store_rsp),
      .staging_req_i(crypto_rsp[ForHost].pages),
      .staging_rsp_o(crypto_req[ForHost].pages),
      .cipher_req_o(cipher_req),
      .cipher_rsp_i(cipher_rsp),
      .dram_read_o(dram_o.read[DramToMemory]),
      .dram_write_o(dram_o.write[DramFromMemory]),
      .dram_i
  );
  ds_firmware_blocks u_firmware_blocks (
      .clk_i,
      .rst_ni,
      .req_i(control_i.block),
      .rsp_o(status_o.block),
      .seal_req_o(crypto_req[ForFirmware].seal),
      .seal_rsp_i(crypto_rsp[ForFirmware].seal),
      .open_req_o(crypto_req[ForFirmware].open),
      .open_rsp_i(crypto_rsp[ForFirmware].open)
  );
  ds_crypto u_crypto (
      .clk_i,
      .rst_ni,
      .control_i(control_i.crypto),
      .key_store_i,
      .status_o(keys),
      .activity_o(crypto),
      .req_i(crypto_req),
      .rsp_o(crypto_rsp),
      .cipher_req_i(cipher_req),
      .cipher_rsp_o(cipher_rsp),
      .host_req_o(data_req_o),
      .host_rsp_i(data_rsp_i),
      .load_o(load),
      .load_ready_i(load_ready),
      .sealed_req_o(sealed_req),
      .sealed_rsp_i(sealed_rsp),
      .buffer_req_o(buffer_req),
      .buffer_rsp_i(buffer_rsp),
      .store_req_o(ssd_req_o[StoreLane]),
      .store_rsp_i(ssd_rsp_i[StoreLane]),
      .fetch_req_o(ssd_req_o[FetchLane]),
      .fetch_rsp_i(ssd_rsp_i[FetchLane]),
      .arrival_i(slots_req_i.arrival),
      .arrival_ready_o(slots_rsp_o.arrival_ready)
  );
  ds_block_buffer u_buffer (
      .clk_i,
      .rst_ni(card_rst_ni),
      .use_dram_i(control_i.use_dram),
      .sealed_req_i(sealed_req),
      .sealed_rsp_o(sealed_rsp),
      .open_req_i(buffer_req),
      .open_rsp_o(buffer_rsp),
      .stage_req_i(stage_req),
      .stage_rsp_o(stage_rsp),
      .ssd_read_i(slots_req_i.read),
      .ssd_answer_o(slots_rsp_o.answer),
      .dram_write_o(dram_o.write[DramFromSealer]),
      .dram_stage_read_o(dram_o.read[DramToStage]),
      .dram_copy_read_o(dram_o.read[DramToCopier]),
      .dram_i
  );

  // Firmware seals nothing while its page is replayed.
  always_comb begin
    scratch_req_o = crypto_rsp[ForFirmware].pages;
    if (replay_read.valid) scratch_req_o.read = replay_read;
  end
  always_comb begin
    crypto_req[ForFirmware].pages = scratch_rsp_i;
    crypto_req[ForFirmware].pages.data.valid &= !replaying_q;
  end

  assign status_o.keyed = keys.keyed;
  assign status_o.reads_drained = !reads.busy;
  assign status_o.writes_drained = writes_drained_q;

  // The host may use secure memory without pause, and firmware must not wait for that.
  assign storage = reads | writes | metadata | crypto;

  always_ff @(posedge clk_i) begin
    // The reset ends, because the kernels sweep the key's traces out of their RAMs only after it.
    was_running_q <= control_i.running || !card_rst_ni;
    if (!card_rst_ni || (was_running_q && !control_i.running)) resetting_q <= '1;
    else if (resetting_q != '0) resetting_q <= resetting_q - 1'b1;
    rst_ni <= card_rst_ni && resetting_q == '0;

    activity_o <= '{
        events: storage.events | memory.events | events_t'(memory_error_q) << IntegrityErrors,
        moving: storage.moving || memory.moving,
        busy: storage.moving || storage.busy
    };
    if (!card_rst_ni) activity_o.events <= '0;
    replaying_q <= !status_o.checkpoint.replay.idle;
    writes_drained_q <= ring_empty && status_o.checkpoint.log.settled;
    // It waits for a cycle in which no block is counted.
    memory_error_q <= rst_ni &&
        (memory.events[MemoryErrors] || (memory_error_q && reads.events[IntegrityErrors]));
  end
endmodule

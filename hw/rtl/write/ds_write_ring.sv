// Job: take blocks through the ring. Its pointers, each behind the one before: admitted, sealed
// (done for the host), closed (in a batch), journaled, committed (may be overwritten), issued, stored
// (on the SSD), retired (free).
module ds_write_ring
  import ds_counters_pkg::*;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_write_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_ni,
    input  write_control_t control_i,
    input  logic           awaited_i,  // A Flush waits for the blocks.
    output activity_t      activity_o,
    output logic           empty_o,
    output logic           all_sealed_o,
    input  admission_t     admission_i,
    input  logic           update_ready_i,
    output io_rsp_t        io_rsp_o,
    input  ring_req_t      ring_req_i,
    output ring_rsp_t      ring_rsp_o,
    output seal_req_t      seal_req_o,
    input  seal_rsp_t      seal_rsp_i,
    output lookup_req_t    lookup_req_o,
    input  lookup_rsp_t    lookup_rsp_i,
    output append_req_t    append_req_o,
    input  append_rsp_t    append_rsp_i,
    output retire_req_t    retire_req_o,
    input  retire_rsp_t    retire_rsp_i,
    output ssd_req_t       ssd_req_o[StageStreams],
    input  ssd_rsp_t       ssd_rsp_i[StageStreams]
);
  // A burst waits for its first commit, and each commit costs two log blocks. This balances them.
  // A long stream gets full log blocks, since each one also moves the sweep on.
  localparam int BurstBatch = 40, BurstBits = 10;

  logic [BurstBits:0] burst_q;  // Writes since the last rest or Flush, as far as it counts.
  ring_ptr_t admitted, sealed, judged, retired, distance, found_distance, limit_q, batch_q;
  sealed_t result;
  slot_id_t mark_slot, journal_slot;
  events_t events;
  logic find, answered, finding_for_read, add, mark, mark_skip;
  logic admitting, issuing, superseded, starved, awaits_commit, held, urgent_q, paused_q, moving;
  logic outside_fence_q, fenced, overwrites, unjudged, judging, journaling;

  assign result = seal_rsp_i.sealed;
  assign retired = retire_rsp_i.retired;
  // RULE 3: no write may reach blocks that the SSD is deallocating. The comparison takes a cycle.
  assign fenced = control_i.fenced && !outside_fence_q;
  assign held = control_i.paused || append_rsp_i.paused;
  assign empty_o = admitted == retired;
  assign all_sealed_o = admitted == sealed;
  assign append_req_o.batch = batch_q;
  assign retire_req_o.hold = finding_for_read ||
      (ring_req_i.pinned && ring_req_i.pinned_slot == slot_id_t'(retired));
  assign moving = admitting || judging || journaling || issuing || finding_for_read;
  assign activity_o = '{events: events, moving: moving, busy: moving || seal_req_o.job.valid};

  ds_write_admission u_admission (
      .clk_i,
      .rst_ni,
      .paused_i(paused_q || fenced),
      .limit_i(limit_q),
      .admission_i,
      .block_ready_o(io_rsp_o.block_ready),
      .job_o(seal_req_o.job),
      .job_ready_i(seal_rsp_i.job_ready),
      .sealed_i(result),
      .sealed_ready_o(seal_req_o.sealed_ready),
      .find_o(find),
      .answered_i(answered),
      .found_i(ring_rsp_o.found),
      .found_slot_i(ring_rsp_o.slot),
      .found_distance_i(found_distance),
      .append_o(append_req_o.append),
      .append_rsp_i,
      .add_o(add),
      .distance_o(distance),
      .mark_o(mark),
      .mark_slot_o(mark_slot),
      .mark_skip_o(mark_skip),
      .retired_i(retired),
      .admitted_o(admitted),
      .sealed_o(sealed),
      .update_o(io_rsp_o.update),
      .update_ready_i,
      .superseded_o(superseded),
      .starved_o(starved),
      .busy_o(admitting)
  );
  ds_write_index u_index (
      .clk_i,
      .rst_ni,
      .sealed_i(sealed),
      .retired_i(retired),
      .read_find_i(ring_req_i.find),
      .read_block_i(ring_req_i.block),
      .read_answered_o(ring_rsp_o.answered),
      .write_find_i(find),
      .write_block_i(result.block),
      .write_answered_o(answered),
      .found_o(ring_rsp_o.found),
      .slot_o(ring_rsp_o.slot),
      .distance_o(found_distance),
      .for_read_o(finding_for_read),
      .add_i(add),
      .add_void_i(result.error),
      .add_distance_i(distance)
  );
  ds_overwrites u_overwrites (
      .clk_i,
      .rst_ni,
      .may_tear_i(control_i.may_tear),
      .admitted_i(admitted),
      .sealed_i(sealed),
      .add_i(add),
      .add_block_i(result.block),
      .add_follows_i(distance != '0),
      .lookup_req_o,
      .lookup_rsp_i,
      .judged_o(judged),
      .slot_i(journal_slot),
      .overwrites_o(overwrites),
      .backed_up_o(unjudged),
      .moving_o(judging)
  );
  ds_write_journal u_journal (
      .clk_i,
      .rst_ni,
      .control_i,
      .awaited_i,
      .sealed_i(sealed),
      .judged_i(judged),
      .closed_i(append_rsp_i.closed),
      .stored_i(retire_req_o.stored),
      .safe_i(retire_rsp_i.safe),
      .slot_o(journal_slot),
      .overwrites_i(overwrites),
      .request_o(ssd_req_o[JournalStream]),
      .ssd_i(ssd_rsp_i[JournalStream]),
      .journaled_o(retire_req_o.journaled),
      .exposed_o(retire_req_o.exposed),
      .moving_o(journaling)
  );
  ds_write_issue u_issue (
      .clk_i,
      .rst_ni,
      .frozen_i(control_i.frozen),
      .urgent_i(urgent_q),
      .add_i(add),
      .add_block_i(control_i.data_start + result.block),
      .add_distance_i(distance),
      .mark_i(mark),
      .mark_slot_i(mark_slot),
      .mark_skip_i(mark_skip),
      .sealed_i(sealed),
      .committed_i(append_rsp_i.committed),
      .retired_i(retired),
      .reads_i(ring_req_i.open_reads),
      .epoch_o(ring_rsp_o.epoch),
      .request_o(ssd_req_o[HomeStream]),
      .request_ready_i(ssd_rsp_i[HomeStream].ready),
      .done_i(ssd_rsp_i[HomeStream].done),
      .stored_o(retire_req_o.stored),
      .gave_up_o(retire_req_o.gave_up),
      .awaits_commit_o(awaits_commit),
      .moving_o(issuing)
  );

  always_comb begin
    events                   = '0;
    events[WrittenBlocks]    = add && !result.error && result.from_host;
    events[SupersededBlocks] = superseded;
    events[StallWriteBuffer] = starved;
    events[StallLog]         = awaits_commit && urgent_q;
    events[StallCheckpoint]  = admission_i.block.valid && (held || fenced);
  end

  always_ff @(posedge clk_i) begin
    // RULE 14: the journal has room for two rings' worth, so no copy ever waits for a Flush.
    automatic logic [13:0] slots = 14'(control_i.use_dram ? RingSlots : ChipRingSlots);
    automatic logic [13:0] half = control_i.journal_blocks >> 1;
    limit_q <= ring_ptr_t'(control_i.may_tear && half < slots ? half : slots);
    if (empty_o || awaited_i || !rst_ni) burst_q <= '0;
    else if (add && !burst_q[BurstBits]) burst_q <= burst_q + 1'b1;
    batch_q <= limit_q >> 2;
    if (!burst_q[BurstBits] && ring_req_i.open_reads == '0 && limit_q > ring_ptr_t'(4 * BurstBatch)) begin
      batch_q <= ring_ptr_t'(BurstBatch);
    end
    paused_q <= held || append_rsp_i.backed_up || unjudged;
    outside_fence_q <= admission_i.block.valid && !io_rsp_o.block_ready &&
        admission_i.block.block - control_i.fence_first >= control_i.fence_count;
    urgent_q <= starved || awaited_i || control_i.drain;
`ifndef SYNTHESIS
    if (rst_ni) begin
      never_overfull : assert (ring_ptr_t'(admitted - retired) <= ring_ptr_t'(RingSlots));
      if (result.valid && find) sealed_in_order : assert (result.slot.id == slot_id_t'(sealed));
    end
`endif
  end
endmodule

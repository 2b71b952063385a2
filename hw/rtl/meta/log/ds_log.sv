// Job: the write-ahead log: give each append and trim a record, say when it is durable, and flush.
module ds_log
  import ds_format_pkg::*;
  import ds_counters_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_log_pkg::*;
(
    input  logic            clk_i,
    input  logic            rst_ni,
    input  logic            card_rst_ni,
    input  logic [47:0]     time_i,
    input  meta_control_t   control_i,
    output activity_t       activity_o,
    input  append_req_t     append_req_i,
    output append_rsp_t     append_rsp_o,
    input  retire_req_t     ring_i,
    input  ring_ptr_t       retired_i,
    output ring_ptr_t       safe_o,
    input  flush_req_t      flush_req_i,
    output flush_rsp_t      flush_rsp_o,
    input  checkpoint_req_t step_i,
    output log_status_t     status_o,
    output crypto_req_t     crypto_req_o,
    input  crypto_rsp_t     crypto_rsp_i,
    output copies_t         copies_o,
    input  copied_t         copied_i,
    output logic            ssd_flush_o,
    input  logic            ssd_flush_ready_i,
    input  ssd_done_t       ssd_done_i
);
  // A log block queues behind the data at the SSD, so it must leave while this much is left.
  localparam int RunningDry = 144;

  append_t append;
  new_record_t record;
  seal_job_t job;
  sealed_t sealed;
  ram_write_t page_write;
  progress_t written, durable;
  ring_ptr_t appended_q, closed, unstored_q, retiring_slots_q;
  position_t head, needed, last_stated, flushed, owed;
  block_t mirror;
  slot_id_t slot;
  data_t page_data;
  logic [7:0] open_slots;
  logic [31:0] past_limit, past_mark, retiring_q, retired_q;
  logic record_ready, hurry, even_empty, empty, blocking, idle, slot_available, tracking;
  logic urgent, wanted, flush_sent, flush_ended, committed_all, committing, syncing, flushing;
  logic owing, no_log, took_q, full_q, marked_q, trimming_q, running_dry_q, tracking_q;

  assign append = append_req_i.append;
  assign sealed = crypto_rsp_i.seal.sealed;
  assign no_log = control_i.lab.no_log;
  assign past_limit = head[31:0] - control_i.log_limit;
  assign past_mark = head[31:0] - control_i.log_mark;

  always_comb begin
    record = '{valid: append.valid, kind: RecordNothing, nonce: append.entry.nonce, default: '0};
    if (trimming_q) begin
      record = '{
          valid: 1'b1,
          kind: RecordTrim,
          block: step_i.range_first,
          nonce: '0,
          body: 128'(step_i.range_count)
      };
    end else if (!append.voided) begin
      {record.kind, record.block, record.body} = {RecordWrite, append.block, append.entry.tag};
    end
  end

  assign append_rsp_o = '{
          ready: record_ready && !trimming_q,
          // Two writes of a block in one log block become durable together.
          absorbs: append.replaces && 16'(append.age) <= 16'(open_slots),
          paused: full_q || control_i.hmb_lost,
          backed_up: blocking,
          closed: no_log ? appended_q : closed,
          committed: no_log ? appended_q : durable.slots
      };
  assign status_o = '{
          places: '{
              head: head[31:0],
              durable: durable.number[31:0],
              horizon: durable.horizon[31:0],
              retired: retired_q,
              flushed: flushed[31:0],
              owed: owed[31:0],
              stated: durable.stated[31:0]
          },
          full: full_q,
          marked: marked_q,
          busy: trimming_q || syncing,
          synced: !trimming_q && !syncing && !owing,
          settled: idle && empty && written.number[7:0] == head[7:0] && committed_all && !trimming_q
      };
  assign crypto_req_o = '{
          seal: '{job: job, sealed_ready: 1'b1},
          open: '0,
          pages: '{write_ready: 1'b1, read_ready: 1'b1, data: page_data}
      };
  assign copies_o = '{valid: sealed.valid, slot: sealed.slot, block: sealed.block, mirror: mirror};
  assign activity_o = '{
          events: events_t'(sealed.valid) << LogWrites,
          moving: page_write.valid || tracking_q || ssd_flush_o,
          busy: page_write.valid || flushing || committing || job.valid
      };

  ds_log_builder u_builder (
      .clk_i,
      .rst_ni,
      .time_i,
      .control_i,
      .step_i(step_i.log),
      .record_i(record),
      .record_ready_o(record_ready),
      .hurry_i(hurry || control_i.drain),
      .even_empty_i(even_empty),
      .ssd_running_dry_i(running_dry_q),
      .batch_i(append_req_i.batch),
      .durable_i(durable),
      .slot_available_i(slot_available),
      .slot_i(slot),
      .page_o(page_write),
      .job_o(job),
      .job_ready_i(crypto_rsp_i.seal.job_ready),
      .sealed_i(sealed.valid),
      .mirror_o(mirror),
      .head_o(head),
      .needed_o(needed),
      .stated_o(last_stated),
      .open_slots_o(open_slots),
      .closed_o(closed),
      .empty_o(empty),
      .blocking_o(blocking),
      .idle_o(idle)
  );
  ds_page_ram #(
      .Pages(2)
  ) u_pages (
      .clk_i,
      .rst_ni,
      .first_write_i(page_write),
      .second_write_i('0),
      .first_read_i(crypto_rsp_i.pages.read),
      .second_read_i('0),
      .first_valid_o(page_data.valid),
      .second_valid_o(),
      .data_o(page_data.data)
  );
  ds_log_tracker u_tracker (
      .clk_i,
      .rst_ni,
      .step_i(step_i.log),
      .sent_i(job.valid && crypto_rsp_i.seal.job_ready),
      .closed_i(closed),
      .stated_i(last_stated),
      .copied_i,
      .ring_i,
      .slot_available_o(slot_available),
      .slot_o(slot),
      .written_o(written),
      .moving_o(tracking)
  );
  ds_committer u_committer (
      .clk_i,
      .rst_ni,
      .control_i,
      .step_i(step_i.log),
      .written_i(written),
      .stored_i(ring_i.stored),
      .urgent_i(urgent),
      .wanted_i(wanted),
      .flush_o(ssd_flush_o),
      .flush_ready_i(ssd_flush_ready_i),
      .done_i(ssd_done_i),
      .sent_o(flush_sent),
      .ended_o(flush_ended),
      .durable_o(durable),
      .safe_o,
      .settled_o(committed_all),
      .busy_o(committing)
  );
  ds_flusher u_flusher (
      .clk_i,
      .rst_ni(card_rst_ni),
      .time_i,
      .control_i,
      .step_i(step_i.log),
      .req_i(flush_req_i),
      .rsp_o(flush_rsp_o),
      .ring_i,
      .closed_i(append_rsp_o.closed),
      .log_empty_i(empty),
      .log_idle_i(idle),
      .head_i(head),
      .needed_i(needed),
      .last_stated_i(last_stated),
      .hurry_o(hurry),
      .even_empty_o(even_empty),
      .written_i(written),
      .durable_i(durable),
      .urgent_o(urgent),
      .wanted_o(wanted),
      .sent_i(flush_sent),
      .ended_i(flush_ended),
      .flushed_o(flushed),
      .owed_o(owed),
      .owing_o(owing),
      .syncing_o(syncing),
      .busy_o(flushing)
  );

  always_ff @(posedge clk_i) begin
    // RULE 3: the limit leaves more log blocks free than admitted writes can ever fill.
    full_q        <= !past_limit[31] && control_i.running;
    marked_q      <= !past_mark[31] && control_i.running;
    unstored_q    <= closed - ring_i.stored;
    running_dry_q <= unstored_q <= ring_ptr_t'(RunningDry);
    tracking_q    <= tracking;
    took_q        <= append.valid && append_rsp_o.ready;
    if (took_q) appended_q <= appended_q + 1'b1;
    // RULE 8: the tail moves only past records that are in the tree.
    if (reached(retired_i, retiring_slots_q)) begin
      retired_q        <= retiring_q;
      retiring_q       <= durable.horizon[31:0];
      retiring_slots_q <= ring_i.stored;
    end
    if (step_i.log.restart) {retired_q, retiring_q} <= {2{step_i.log.number[31:0]}};
    if (record_ready) trimming_q <= 1'b0;
    if (step_i.log.trim) trimming_q <= 1'b1;
`ifndef SYNTHESIS
    if (rst_ni && step_i.log.trim) begin
      trim_waits_for_appends : assert ((!append.valid && open_slots == '0) || control_i.frozen);
    end
`endif
    if (!rst_ni) begin
      full_q           <= 1'b0;
      marked_q         <= 1'b0;
      trimming_q       <= 1'b0;
      took_q           <= 1'b0;
      appended_q       <= '0;
      retiring_slots_q <= '0;
    end
  end
endmodule

// Job: give each block of a host read a slot, and set off its two halves: the entry and the data.
// A block that is still in the write ring is copied from there. A probe takes the same way
// to a block's entry, with no slot and no data. While blocks may lie in the journal, each read
// begins with one.
// Latency: about ten cycles a block.
// Backpressure: when slots run out it waits for several, so that SSD commands stay large. While
// they are plenty, a command has four blocks at most, since none is released before it ends.
module ds_read_path
  import ds_format_pkg::*;
  import ds_counters_pkg::*;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_write_pkg::*;
  import ds_read_pkg::*;
(
    input  logic          clk_i,
    input  logic          rst_ni,
    input  read_control_t control_i,
    output activity_t     activity_o,
    input  io_req_t       io_req_i,
    output io_rsp_t       io_rsp_o,
    input  probe_req_t    probe_req_i,
    output probe_rsp_t    probe_rsp_o,
    output ring_req_t     ring_req_o,
    input  ring_rsp_t     ring_rsp_i,
    output lookup_req_t   lookup_req_o,
    input  lookup_rsp_t   lookup_rsp_i,
    output open_req_t     open_req_o,
    input  open_rsp_t     open_rsp_i,
    output ssd_req_t      ssd_req_o,
    input  ssd_rsp_t      ssd_rsp_i
);
  localparam int Batch = 8;
  localparam int Plenty = 2 * Batch;

  typedef enum logic [1:0] {
    Idle,
    Planning,
    Finding,
    Starting
  } state_e;

  // What a lookup is for.
  typedef struct packed {
    logic       probe;
    read_page_t slot;
  } purpose_t;

  state_e state_q;
  host_block_t block;
  read_plan_t plan_q;
  copy_t copy_q;
  row_update_t update_q;
  opened_t opened;
  found_t found;
  purpose_t purpose;
  events_t events;
  read_page_t slot, open_q[2];
  logic [$bits(read_page_t):0] free_slots;
  logic [1:0] open_reads;
  logic epochs[ReadSlots], ended_q, ended_epoch_q;
  logic slot_available, in_run_q, enough, paused, welcome, probing, taking, refusing, delivered;
  logic [15:0] journal_slot_q;  // From 1; 0 for a block in its own place.
  nvme_status_t refusal_q;
  logic refused_q, locating, located_q;
  logic probing_q, probe_open_q, ends_piece_q, drained_q, moving;

  assign block = io_req_i.block;
  assign opened = open_rsp_i.opened;
  assign found = lookup_rsp_i.found;
  assign purpose = purpose_t'(found.tag);
  assign open_reads = {open_q[1] != '0, open_q[0] != '0};

  assign paused = control_i.paused || lookup_rsp_i.paused;
  assign welcome = state_q == Idle && !refused_q && !paused;
  assign enough = slot_available &&
      (in_run_q || free_slots >= 9'(Batch) || free_slots >= 9'(block.left));
  assign locating = control_i.from_journal && !located_q;
  assign probing = welcome && (probe_req_i.valid || (locating && block.valid && !probe_open_q));
  assign taking = welcome && block.valid && enough && !probe_req_i.valid && !locating;
  assign refusing = state_q == Idle && block.valid && refused_q &&
      !update_q.valid && !opened.valid && !(locating && probe_open_q);
  assign delivered = opened.valid && !update_q.valid;
  assign moving = state_q != Idle || update_q.valid;

  assign io_rsp_o = '{
          block_ready: refusing || (state_q == Finding && ring_rsp_i.answered && !probing_q),
          update: update_q
      };
  assign probe_rsp_o = '{
          ready: probing,
          answered: found.valid && purpose.probe,
          outcome: found.outcome,
          entry: found.entry
      };
  assign ring_req_o = '{
          find: state_q == Finding,
          block: block_t'(plan_q.position),
          pinned: copy_q.valid || (lookup_req_o.valid && lookup_req_o.appended),
          pinned_slot: copy_q.from.id,
          open_reads: open_reads
      };
  assign open_req_o = '{
          plan: plan_q,
          entry: '{
              valid: found.valid && !purpose.probe,
              fetch: 1'b0,
              block: '0,
              slot: host_slot(purpose.slot),
              outcome: found.outcome,
              entry: found.entry
          },
          copy: copy_q,
          opened_ready: !update_q.valid
      };
  assign activity_o = '{events: events, moving: moving, busy: !drained_q};

  ds_pool #(
      .Size(ReadSlots)
  ) u_slots (
      .clk_i,
      .rst_ni,
      .available_o(slot_available),
      .next_o(slot),
      .free_o(free_slots),
      .take_i(taking),
      .give_i(delivered),
      .given_i(read_page_t'(opened.slot.id))
  );

  function automatic slot_t host_slot(read_page_t id);
    return '{client: ForHost, id: slot_id_t'(id)};
  endfunction

  function automatic nvme_status_t status_of(outcome_e outcome);
    unique case (outcome)
      Good: return StatusOk;
      Forged: return StatusForged;
      Unreadable: return StatusUnreadable;
      DmaFailed: return StatusTransferError;
      default: return StatusTryAgain;
    endcase
  endfunction

  always_comb begin
    events                  = '0;
    events[ReadBlocks]      = delivered && opened.outcome == Good && opened.to_host;
    events[LoadedBlocks]    = delivered && opened.outcome == Good && !opened.to_host;
    events[IntegrityErrors] = delivered && opened.outcome == Forged;
    events[MediaErrors]     = delivered && opened.outcome == Unreadable;
    events[ForwardedBlocks] = open_rsp_i.copied;
    events[StallReadBuffer] = state_q == Idle && block.valid && !paused && !enough;
    events[StallCheckpoint] = block.valid && paused;
  end

  always_ff @(posedge clk_i) begin
    refusal_q <= control_i.refusal;
    refused_q <= control_i.refusal != StatusOk;
    if (lookup_rsp_i.ready) lookup_req_o.valid <= 1'b0;
    if (ssd_rsp_i.ready) ssd_req_o.valid <= 1'b0;
    if (open_rsp_i.copied) copy_q.valid <= 1'b0;
    if (probe_rsp_o.answered) probe_open_q <= 1'b0;
    if (probe_rsp_o.answered && locating) begin
      located_q      <= 1'b1;
      journal_slot_q <= found.entry.spare;
    end
    if (io_rsp_o.block_ready) {located_q, journal_slot_q} <= '0;
    drained_q <= open_reads == '0 && !moving && !probe_open_q;

    unique case (state_q)
      Idle:
      if (probing) begin
        plan_q.position <= {8'd0, probe_req_i.valid ? probe_req_i.block : block.block};
        probing_q       <= 1'b1;
        probe_open_q    <= 1'b1;
        state_q         <= Finding;
      end else if (taking) begin
        plan_q <= '{
            valid: 1'b1,
            slot: host_slot(slot),
            to: block.move == NoMove ? ToHost : block.move == HybMove ? ToMemoryAsIs : ToMemory,
            row: block.row,
            kind: KindData,
            position: position_t'(block.block),
            pages: block.pages
        };
        epochs[slot] <= ring_rsp_i.epoch;
        in_run_q <= block.left != 6'd1 && free_slots != 9'd1;
        ends_piece_q <= block.left[1:0] == 2'd1 && free_slots >= 9'(Plenty);
        probing_q <= 1'b0;
        state_q <= Planning;
      end
      Planning:
      if (open_rsp_i.plan_ready) begin
        plan_q.valid <= 1'b0;
        state_q      <= Finding;
      end
      Finding:
      if (ring_rsp_i.answered) begin
        lookup_req_o <= '{
            valid: 1'b1,
            tag: lookup_tag_t'(purpose_t'{probe: probing_q, slot: read_page_t'(plan_q.slot.id)}),
            block: block_t'(plan_q.position),
            appended: ring_rsp_i.found,
            slot: ring_rsp_i.slot
        };
        ssd_req_o <= '{
            valid: !ring_rsp_i.found && !probing_q,
            op: SsdRead,
            fua: 1'b0,
            last: !in_run_q || ends_piece_q || control_i.from_journal,
            slot: plan_q.slot,
            block: journal_slot_q == '0 ? control_i.data_start + block.block :
                control_i.journal_start + block_t'(journal_slot_q) - 1'b1
        };
        copy_q <= '{
            valid: ring_rsp_i.found && !probing_q,
            from: '{client: ForHost, id: ring_rsp_i.slot},
            to: plan_q.slot
        };
        state_q <= Starting;
      end
      default: if (!lookup_req_o.valid && !ssd_req_o.valid && !copy_q.valid) state_q <= Idle;
    endcase

    ended_q <= delivered;
    if (delivered) ended_epoch_q <= epochs[read_page_t'(opened.slot.id)];
    for (int epoch = 0; epoch < 2; epoch++) begin
      automatic logic begins = taking && ring_rsp_i.epoch == 1'(epoch);
      automatic logic ends = ended_q && ended_epoch_q == 1'(epoch);
      if (begins != ends) open_q[epoch] <= ends ? open_q[epoch] - 1'b1 : open_q[epoch] + 1'b1;
    end

    if (io_req_i.update_ready) update_q.valid <= 1'b0;
    if (delivered || refusing) begin
      update_q <= '{
          valid: 1'b1,
          step: RowBlockDone,
          row: delivered ? opened.row : block.row,
          status: delivered ? status_of(opened.outcome) : refusal_q,
          block: delivered ? opened.block : block.block
      };
    end
    if (!rst_ni) begin
      state_q            <= Idle;
      open_q             <= '{default: '0};
      ended_q            <= 1'b0;
      in_run_q           <= 1'b0;
      located_q          <= 1'b0;
      journal_slot_q     <= '0;
      probe_open_q       <= 1'b0;
      plan_q.valid       <= 1'b0;
      lookup_req_o.valid <= 1'b0;
      ssd_req_o.valid    <= 1'b0;
      copy_q.valid       <= 1'b0;
      update_q.valid     <= 1'b0;
    end
  end

  ds_stream_rules #(ssd_req_t) u_request_rules (
      .clk_i,
      .rst_ni,
      .stream_i(ssd_req_o),
      .ready_i(ssd_rsp_i.ready)
  );
endmodule

// Job: Pro's table: hold leaves in host memory, each in the one line that its number gives it.
// The state of each line lies there too, so nothing on chip grows with the table. Only a line that
// is being filled or stored is known on chip, in its move slot.
// A job that must wait is parked, as in the walker, and the one that started a fill is served first.
// Latency: a read of host memory, and then the entry port's. About eight cycles a job.
module ds_table
  import ds_axi_pkg::beat_t;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
#(
    localparam int Sources = 4
) (
    input  logic               clk_i,
    input  logic               rst_ni,
    input  meta_control_t      control_i,
    input  checkpoint_req_t    step_i,
    input  logic               off_i,
    input  ticket_t            ticket_i[Sources],
    output logic [Sources-1:0] ticket_ready_o,
    output move_req_t          fetch_req_o,
    input  move_rsp_t          fetch_rsp_i,
    output move_req_t          clean_req_o,
    input  move_rsp_t          clean_rsp_i,
    input  logic               moved_i,  // Parked jobs may now get further.
    input  logic               unreadable_i,
    output entry_access_t      access_o,
    input  logic               access_ready_i,
    output small_dma_req_t     host_req_o,
    input  dma_rsp_t           host_rsp_i,
    output node_name_t         bad_o,
    output logic               fault_o,  // And its ticket cannot fail.
    input  logic               faulted_i,
    output logic               broken_o,  // Host memory failed, or held no state.
    output logic               hit_o,  // These two only on a ticket's first look.
    output logic               miss_o,
    output logic               scan_idle_o,
    output logic               waiting_o,
    output logic               moving_o,
    output logic               busy_o
);
  // The slots that are left free: for the nodes above, and by a scan for the host's I/O.
  localparam int FetchesKept = 2, FetchesKeptByScan = 7, CleansKept = 4, CleansKeptByScan = 5;
  localparam int WokenSource = 0, ScanSource = Sources + 1;

  typedef enum logic [3:0] {
    Idle,
    Comparing,
    Waking,
    Judging,
    Matching,
    Deciding,
    Recalling,
    Ending,
    Starting,
    Answering,
    Parking
  } state_e;

  typedef enum logic [2:0] {
    ForLine,
    ForFetchSlot,
    ForCleanSlot,
    ForResume,
    ForFreshState
  } wait_e;

  typedef struct packed {
    table_job_t  job;
    wait_e       reason;
    logic [10:0] line;
  } parked_t;

  state_e state_q;
  table_job_t jobs[Sources+2], woken_q, job;
  placed_job_t placed, current_q, movers[32];
  parked_t parked, parking;
  wait_e reason_q;
  node_moved_t moved_q;
  node_move_t move;
  line_word_t word, written;
  beat_t states;
  block_t drop_offset_q;
  logic [Sources+1:0] job_ready;
  logic [8:0] parked_q, parked_accesses_q, to_visit_q;
  logic [7:0] landed, landed_before;
  logic was_read, stale, writes, write_ready, writing, finding, finder_busy, stale_q;
  logic ending, visiting, takes_new, is_fill_q, scanned_q, is_scan, may_fail, present_q, dirty_q;
  logic filling, cleaning, can_fetch, can_clean, sound_q, deciding, believed, in_range, started;
  logic some_to_visit_q, may_visit, frozen_q, held_q, starting_q;

  assign job = current_q.job;
  assign is_scan = job.op != Access;
  assign may_fail = can_fail(job.ticket.from.asker);
  assign ending = state_q == Idle && write_ready &&
      (fetch_rsp_i.moved.ended.valid || clean_rsp_i.moved.ended.valid);
  assign may_visit = some_to_visit_q && !woken_q.ticket.valid;
  assign visiting = state_q == Idle && !ending && may_visit;
  assign takes_new = state_q == Idle && !ending && !visiting && write_ready;
  assign filling = fetch_rsp_i.awaited_moving;
  assign cleaning = clean_rsp_i.awaited_moving;
  assign can_fetch = fetch_rsp_i.free > 5'(is_scan ? FetchesKeptByScan : FetchesKept);
  // RULE 8: while the tree is held for a checkpoint, no read may have a leaf stored.
  assign can_clean = clean_rsp_i.free > 5'(is_scan ? CleansKeptByScan : CleansKept) &&
      !frozen_q && !(held_q && !is_scan && job.ticket.from.asker == ByLookup);
  assign deciding = state_q == Deciding && !off_i;
  assign believed = deciding && job.op != ClearLines && !stale && sound_q && !filling;
  assign in_range = drop_offset_q < step_i.range_count;
  assign started = is_fill_q ? fetch_rsp_i.start_ready : clean_rsp_i.start_ready;

  assign hit_o = believed && job.first_look && present_q;
  assign miss_o = deciding && !stale && job.first_look && (filling || !present_q);
  assign waiting_o = parked_accesses_q != '0;
  assign moving_o = state_q != Idle || finding || stale_q || may_visit;
  assign busy_o = moving_o || finder_busy || writing || some_to_visit_q;

  assign move = '{
          valid: starting_q,
          line: '{in_table: 1'b1, low: current_q.line},
          page: current_q.line_page,
          level: 3'd1,
          index: is_fill_q ? job.ticket.index[31:7] : word.leaf
      };
  assign fetch_req_o = '{
          start: {move.valid && is_fill_q, move[$bits(move)-2:0]},
          moved_ready: state_q == Ending && is_fill_q,
          awaited: move.line
      };
  assign clean_req_o = '{
          start: {move.valid && !is_fill_q, move[$bits(move)-2:0]},
          moved_ready: state_q == Ending && !is_fill_q,
          awaited: move.line
      };
  assign parking = '{
          job: {state_q == Parking, job[$bits(job)-2:0]},
          reason: reason_q,
          line: current_q.line
      };

  always_comb begin
    written = '{zeros: '0, state: Absent, leaf: '0};
    writes  = deciding && job.op == ClearLines;
    if (state_q == Ending) begin
      if (moved_q.ended.good) {written.state, written.leaf} = {Clean, moved_q.index};
      if (moved_q.ended.good && is_fill_q && !is_scan && job.ticket.dirties) written.state = Dirty;
      writes = !off_i;
    end else if (job.op == Access) begin
      {written.state, written.leaf} = {Dirty, word.leaf};
      writes = believed && present_q && !dirty_q && job.ticket.dirties;
    end else if (job.op == DropLine) begin
      writes = believed && in_range && word.state != Absent && !(dirty_q && cleaning);
    end
  end

  assign jobs[WokenSource] = woken_q;
  for (genvar c = 0; c < Sources; c++) begin : g_source
    assign jobs[c+1] = '{ticket: ticket_i[c], op: Access, first_look: 1'b1};
    assign ticket_ready_o[c] = job_ready[c+1];
  end
  assign host_req_o.beat_ready = 1'b1;

  ds_table_scanner u_scanner (
      .clk_i,
      .rst_ni,
      .step_i(step_i.lines),
      .stop_i(off_i || frozen_q),
      .job_o(jobs[ScanSource]),
      .taken_i(job_ready[ScanSource]),
      .done_i(scanned_q),
      .idle_o(scan_idle_o)
  );
  ds_table_finder u_finder (
      .clk_i,
      .rst_ni,
      .layout_i(control_i.lines),
      .step_i(step_i.lines),
      .off_i,
      .job_i(jobs),
      .job_ready_o(job_ready),
      .landed_i(landed),
      .forget_i(state_q == Deciding && stale),
      .read_o(host_req_o.read),
      .read_ready_i(host_rsp_i.read_ready),
      .beat_i(host_rsp_i.beat),
      .placed_o(placed),
      .was_read_o(was_read),
      .landed_before_o(landed_before),
      .states_o(states),
      .placed_taken_i(state_q == Judging),
      .moving_o(finding),
      .busy_o(finder_busy)
  );
  ds_table_states u_states (
      .clk_i,
      .rst_ni,
      .off_i,
      .job_i(current_q),
      .load_i(state_q == Judging && was_read),
      .states_i(states),
      .landed_before_i(landed_before),
      .word_o(word),
      .stale_o(stale),
      .write_i(writes),
      .word_i(written),
      .in_beat_i(state_q == Deciding && job.op != ClearLines),
      .write_ready_o(write_ready),
      .write_o(host_req_o.write),
      .write_taken_i(host_rsp_i.write_ready),
      .acknowledged_i(host_rsp_i.done.valid),
      .landed_o(landed),
      .busy_o(writing)
  );
  ds_fifo #(
      .T(parked_t),
      .Depth(512),
      .NeverFull(1'b1)
  ) u_parked (
      .clk_i,
      .rst_ni,
      .in_i(parking),
      .ready_o(),
      .out_o(parked),
      .ready_i(visiting)
  );

  task automatic finish();
    scanned_q <= is_scan;
    state_q   <= Idle;
  endtask

  task automatic answer(place_e place, outcome_e outcome);
    access_o <= '{
        valid: 1'b1,
        put: job.ticket.put,
        from: job.ticket.from,
        outcome: outcome,
        place: place,
        number: job.ticket.index[6:0],
        page: current_q.line_page
    };
    state_q <= Answering;
  endtask

  task automatic park();
    current_q.job.first_look <= 1'b0;
    state_q                  <= Parking;
  endtask

  task automatic start(logic fill);
    is_fill_q  <= fill;
    starting_q <= 1'b1;
    state_q    <= Starting;
  endtask

  // The line holds another leaf, or none.
  task automatic make_room();
    if (!dirty_q) begin
      if (can_fetch) start(1'b1);
      else park();
    end else if (is_scan) finish();
    // A read-only volume stores no leaf, so room will never come.
    else if (frozen_q && may_fail) answer(AtNowhere, Unreadable);
    else if (cleaning) park();
    else if (can_clean) start(1'b0);
    else park();
  endtask

  // What the job would wait for, if it is now parked.
  always_ff @(posedge clk_i) begin
    unique case (state_q)
      Idle: reason_q <= parked.reason;
      Deciding:
      if (stale || !sound_q) reason_q <= ForFreshState;
      else if (filling || (dirty_q && cleaning)) reason_q <= ForLine;
      else reason_q <= dirty_q ? ForCleanSlot : ForFetchSlot;
      Starting: reason_q <= ForLine;
      Ending: reason_q <= ForResume;
      default: ;
    endcase
  end

  always_ff @(posedge clk_i) begin
    scanned_q   <= 1'b0;
    bad_o.valid <= 1'b0;
    fault_o     <= 1'b0;
    broken_o    <= host_rsp_i.done.valid && host_rsp_i.done.error;
    {frozen_q, held_q} <= {control_i.frozen, control_i.hold_tree};
    if (job_ready[WokenSource]) woken_q.ticket.valid <= 1'b0;

    unique case (state_q)
      Idle:
      if (ending) begin
        is_fill_q <= fetch_rsp_i.moved.ended.valid;
        moved_q   <= fetch_rsp_i.moved.ended.valid ? fetch_rsp_i.moved : clean_rsp_i.moved;
        state_q   <= Recalling;
      end else if (visiting) begin
        {current_q.job, current_q.line} <= {parked.job, parked.line};
        parked_q <= parked_q - 1'b1;
        to_visit_q <= to_visit_q - 1'b1;
        some_to_visit_q <= to_visit_q != 9'd1;
        state_q <= Comparing;
      end else if (takes_new && placed.job.ticket.valid) begin
        current_q <= placed;
        state_q   <= Judging;
      end else if (stale_q && !some_to_visit_q) begin
        stale_q         <= 1'b0;
        to_visit_q      <= parked_q;
        some_to_visit_q <= parked_q != '0;
      end
      Comparing: begin
        if (!is_scan) parked_accesses_q <= parked_accesses_q - 1'b1;
        state_q <= Waking;
      end
      Waking: begin
        automatic logic asleep;
        unique case (reason_q)
          ForLine: asleep = filling || (cleaning && !frozen_q);
          ForFetchSlot: asleep = !can_fetch;
          ForCleanSlot: asleep = !can_clean && !(frozen_q && (may_fail || is_scan));
          ForResume: asleep = faulted_i;
          default: asleep = 1'b0;
        endcase
        if (!asleep || off_i) woken_q <= job;
        state_q <= asleep && !off_i ? Parking : Idle;
      end
      Judging:   state_q <= Matching;
      Matching: begin
        sound_q       <= word.state != Broken && word.zeros == '0;
        present_q     <= word.state != Absent && word.leaf == job.ticket.index[31:7];
        dirty_q       <= word.state == Dirty;
        drop_offset_q <= {word.leaf, 7'd0} - step_i.range_first;
        state_q       <= Deciding;
      end
      Deciding:
      if (off_i && !is_scan) answer(AtNowhere, Unavailable);
      else if (off_i || job.op == ClearLines || (is_scan && frozen_q)) finish();
      else if (stale || !sound_q) begin
        broken_o <= !stale;
        stale_q  <= 1'b1;
        state_q  <= Parking;
      end else if (filling) park();
      else begin
        unique case (job.op)
          SweepLine:
          if (!dirty_q) finish();
          else if (cleaning) park();
          else if (can_clean) start(1'b0);
          else park();
          DropLine:
          if (in_range && dirty_q && cleaning) park();
          else finish();
          LoadLine:
          if (present_q) finish();
          else make_room();
          default:
          if (!present_q) make_room();
          else if (job.ticket.dirties && dirty_q && cleaning) park();
          else answer(AtTable, Good);
        endcase
      end
      Starting: begin
        current_q.job.first_look <= 1'b0;
        if (started) begin
          starting_q <= 1'b0;
          movers[{is_fill_q, is_fill_q ? fetch_rsp_i.next : clean_rsp_i.next}] <= current_q;
          if (is_fill_q || is_scan) finish();
          else state_q <= Parking;
        end
      end
      Recalling: begin
        current_q <= movers[{is_fill_q, moved_q.ended.slot}];
        state_q   <= Ending;
      end
      Ending:
      if (!is_fill_q || is_scan) state_q <= Idle;
      else if (off_i) answer(AtNowhere, Unavailable);
      else if (moved_q.ended.good) answer(AtTable, Good);
      else begin
        bad_o   <= '{valid: 1'b1, level: 3'd1, index: moved_q.index};
        fault_o <= !may_fail;
        if (may_fail) answer(AtNowhere, unreadable_i ? Unreadable : Forged);
        else park();
      end
      Answering:
      if (access_ready_i) begin
        access_o.valid <= 1'b0;
        state_q        <= Idle;
      end
      default: begin
        if (!is_scan) parked_accesses_q <= parked_accesses_q + 1'b1;
        parked_q <= parked_q + 1'b1;
        state_q  <= Idle;
      end
    endcase
    if (moved_i && (parked_q != '0 || state_q != Idle)) stale_q <= 1'b1;
    if (!rst_ni) begin
      state_q              <= Idle;
      starting_q           <= 1'b0;
      access_o.valid       <= 1'b0;
      woken_q.ticket.valid <= 1'b0;
      parked_q             <= '0;
      to_visit_q           <= '0;
      some_to_visit_q      <= 1'b0;
      parked_accesses_q    <= '0;
      stale_q              <= 1'b0;
      scanned_q            <= 1'b0;
      bad_o.valid          <= 1'b0;
      fault_o              <= 1'b0;
      broken_o             <= 1'b0;
    end
  end
endmodule

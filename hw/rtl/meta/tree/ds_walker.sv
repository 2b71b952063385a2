// Job: find the line on chip that holds an item's entry. On a miss, climb to the nearest cached
// ancestor and start fetching its child, or first start a write-back to make room.
// A ticket that must wait is parked, and all parked tickets are looked at again whenever a node has
// moved, so any number of misses can be in flight behind one simple walk. The ticket that started a
// fetch goes first once it ends: else tickets could take each other's new lines for ever.
// Latency: about twelve cycles for a hit, and eight more for each level climbed.
module ds_walker
  import ds_format_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
  import ds_cache_kernel_pkg::*;
#(
    localparam int Sources = 6
) (
    input  logic               clk_i,
    input  logic               rst_ni,
    input  kind_t              top_level_i,
    input  logic               off_i,  // Answer every ticket with Unavailable.
    input  logic               frozen_i,
    input  logic               no_tags_i,
    input  ticket_t            ticket_i[Sources],
    output logic [Sources-1:0] ticket_ready_o,  // Only in the cycle after it was taken.
    input  logic               upkeep_valid_i,  // A directory command from elsewhere.
    input  cache_command_t     upkeep_i,
    output logic               upkeep_done_o,
    input  logic               moved_i,  // Parked tickets may now get further.
    output logic               command_valid_o,
    output cache_command_t     command_o,
    input  logic               command_ready_i,
    input  logic               reply_valid_i,
    input  cache_reply_t       reply_i,
    input  node_move_t         place_i,  // Of the last reply.
    input  logic               can_fetch_i,
    input  logic               fetches_idle_i,  // The walker's own.
    input  logic [3:0]         fetch_slot_i,
    input  logic [3:0]         fetched_slot_i,  // Of an OpFilled.
    input  logic [4:0]         free_cleans_i,
    output logic               fetch_o,
    output line_key_t          awaited_line_o,
    input  logic               line_moving_i,
    input  logic               unreadable_i,
    output entry_access_t      access_o,
    input  logic               access_ready_i,
    output logic               bad_o,  // command_o names a bad node.
    output logic               fault_o,  // And its ticket cannot fail.
    input  logic               faulted_i,
    output logic               hit_o,  // These two only on a ticket's first walk.
    output logic               miss_o,
    output logic               waiting_o,
    output logic               busy_o
);
  typedef enum logic [3:0] {
    Idle,
    Comparing,
    Waking,
    Starting,
    Asking,
    Deciding,
    Allocating,
    Answering,
    Parking
  } state_e;

  typedef enum logic [1:0] {
    Target,
    Ancestor,
    Victim,
    Upkeep
  } question_e;

  typedef enum logic [1:0] {
    ForLine,
    ForFetchSlot,
    ForAnyMove,
    ForResume
  } wait_e;

  typedef struct packed {
    ticket_t   ticket;
    wait_e     reason;
    line_key_t line;
  } parked_t;

  state_e state_q;
  question_e question_q;
  parked_t current_q, parked, parking;
  ticket_t ticket, fetchers[FetchSlots];
  cache_result_e result_q;
  kind_t child_level_q;
  logic [24:0] child_index_q;
  logic [8:0] parked_q, to_visit_q;
  logic [Sources-1:0] offered;
  logic first_walk_q, looked, stale_q, takes_new, visiting, may_fail;

  assign ticket = current_q.ticket;
  assign may_fail = can_fail(ticket.from.asker);
  assign visiting = state_q == Idle && !upkeep_valid_i && to_visit_q != '0;
  assign takes_new = state_q == Idle && !upkeep_valid_i && to_visit_q == '0;
  assign awaited_line_o = current_q.line;
  assign upkeep_done_o = state_q == Deciding && question_q == Upkeep;
  assign looked = state_q == Deciding && first_walk_q && question_q != Victim;
  assign hit_o = looked && result_q == ResHit;
  assign miss_o = looked && result_q != ResHit;
  assign bad_o = state_q == Deciding && result_q == ResBad;
  assign fault_o = bad_o && !may_fail;
  assign waiting_o = parked_q != '0 || !fetches_idle_i;
  assign busy_o = state_q != Idle || stale_q || to_visit_q != '0;

  always_comb begin
    for (int c = 0; c < Sources; c++) offered[c] = ticket_i[c].valid;
    parking              = current_q;
    parking.ticket.valid = state_q == Parking;
  end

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

  // Each level leaves the levels above it a slot, since a write-back may have to wait for theirs.
  function automatic logic [4:0] clean_levels();
    logic [4:0] levels;
    for (int n = 1; n <= MaxLevels; n++) levels[n-1] = free_cleans_i > 5'(5 - n) && !frozen_i;
    return levels;
  endfunction

  task automatic ask(question_e question, kind_t level, logic [24:0] index, logic flag);
    command_o <= '{
        pad: '0,
        clean_levels: clean_levels(),
        flag: flag,
        op: question == Victim ? OpAllocate : OpLookup,
        level: level,
        index: index
    };
    command_valid_o <= 1'b1;
    question_q <= question;
    state_q <= Asking;
  endtask

  task automatic answer(place_e place, outcome_e outcome);
    access_o <= '{
        valid: 1'b1,
        put: ticket.put,
        from: ticket.from,
        outcome: outcome,
        place: place,
        number: ticket.index[6:0],
        page: place_i.page
    };
    state_q <= Answering;
  endtask

  task automatic park(wait_e reason);
    current_q.reason <= reason;
    current_q.line   <= place_i.line;
    state_q          <= Parking;
  endtask

  always_ff @(posedge clk_i) begin
    fetch_o <= rst_ni && reply_valid_i && reply_i.result == ResAllocated;
    ticket_ready_o <= lowest(offered) & {Sources{takes_new}};
    unique case (state_q)
      Idle:
      if (upkeep_valid_i) begin
        command_o       <= upkeep_i;
        command_valid_o <= 1'b1;
        question_q      <= Upkeep;
        state_q         <= Asking;
      end else if (visiting) begin
        current_q  <= parked;
        parked_q   <= parked_q - 1'b1;
        to_visit_q <= to_visit_q - 1'b1;
        state_q    <= Comparing;
      end else if (offered != '0) begin
        for (int c = Sources - 1; c >= 0; c--) begin
          if (offered[c]) current_q.ticket <= ticket_i[c];
        end
        state_q <= Starting;
      end else if (stale_q) begin
        stale_q    <= 1'b0;
        to_visit_q <= parked_q;
      end
      Comparing: state_q <= Waking;
      Waking: begin
        automatic logic asleep;
        unique case (current_q.reason)
          ForLine: asleep = line_moving_i && !frozen_i;
          ForFetchSlot: asleep = !can_fetch_i;
          ForResume: asleep = faulted_i;
          default: asleep = 1'b0;
        endcase
        state_q <= asleep && !off_i ? Parking : Starting;
      end
      Starting:
      if (off_i) answer(AtNowhere, Unavailable);
      else if (no_tags_i && ticket.level == KindData) answer(AtNowhere, Good);
      else if (ticket.level == top_level_i) answer(AtRoot, Good);
      else ask(Target, ticket.level + 1'b1, ticket.index[31:NodeIndexBits], ticket.dirties);
      Asking: begin
        if (command_ready_i) command_valid_o <= 1'b0;
        result_q <= reply_i.result;
        if (reply_valid_i) state_q <= Deciding;
      end
      Deciding:
      if (question_q == Upkeep) begin
        current_q.ticket <= fetchers[fetched_slot_i];
        state_q          <= command_o.op == OpFilled ? Starting : Idle;
      end else begin
        unique case (result_q)
          ResHit:
          if (question_q == Target) answer(AtChip, Good);
          else begin
            access_o.place <= AtChip;
            access_o.page  <= place_i.page;
            state_q        <= Allocating;
          end
          ResMiss: begin
            child_level_q  <= command_o.level;
            child_index_q  <= command_o.index;
            access_o.place <= AtRoot;
            if (command_o.level == top_level_i) state_q <= Allocating;
            else ask(Ancestor, command_o.level + 1'b1, command_o.index >> NodeIndexBits, 1'b0);
          end
          ResBad:
          if (may_fail) answer(AtNowhere, unreadable_i ? Unreadable : Forged);
          else park(ForResume);
          ResAllocated: begin
            access_o.valid   <= 1'b1;
            access_o.put     <= 1'b0;
            access_o.from    <= sender(ByFetch, request_id_t'(fetch_slot_i));
            access_o.outcome <= Good;
            access_o.number  <= child_index_q[6:0];
            state_q          <= Answering;
            fetchers[fetch_slot_i] <= ticket;
          end
          // A read-only volume writes no node back, so room may never come.
          ResFull:
          if (frozen_i && may_fail && fetches_idle_i) answer(AtNowhere, Unreadable);
          else park(ForAnyMove);
          default: park(ForLine);
        endcase
      end
      Allocating:
      if (can_fetch_i) ask(Victim, child_level_q, child_index_q, 1'b1);
      else park(ForFetchSlot);
      Answering:
      if (access_ready_i) begin
        access_o.valid <= 1'b0;
        state_q        <= Idle;
      end
      default: begin
        parked_q <= parked_q + 1'b1;
        state_q  <= Idle;
      end
    endcase
    if (state_q == Idle) first_walk_q <= takes_new;
    if (moved_i) stale_q <= 1'b1;
    if (!rst_ni) begin
      state_q         <= Idle;
      command_valid_o <= 1'b0;
      access_o.valid  <= 1'b0;
      parked_q        <= '0;
      to_visit_q      <= '0;
      stale_q         <= 1'b0;
    end
  end
endmodule

// Job: have a node opened into its line, once its entry is known.
// RULE 13: if the first copy is not authentic or not readable, the mirror is tried.
// Latency: five cycles, and the SSD's read.
module ds_node_fetcher
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
(
    input  logic          clk_i,
    input  logic          rst_ni,
    input  tree_layout_t  layout_i,
    input  node_move_t    start_i,
    input  logic [3:0]    start_slot_i,
    output ticket_t       ticket_o,  // For a leaf of the table. The walker finds its own entries.
    input  logic          ticket_ready_i,
    input  entry_result_t result_i,
    output open_req_t     open_req_o,
    input  open_rsp_t     open_rsp_i,
    output move_end_t     ended_o,
    output outcome_e      outcome_o,
    output node_name_t    from_mirror_o,
    output logic          moving_o
);
  typedef enum logic [2:0] {
    Idle,
    Locating,
    Adding,
    Planning,
    Entering
  } state_e;

  typedef struct packed {
    logic       valid;
    logic       mirror;
    logic [3:0] slot;
  } attempt_t;

  typedef struct packed {
    outcome_e outcome;
    entry_t   entry;
  } known_t;

  typedef struct packed {
    logic        valid;
    logic [3:0]  slot;
    node_index_t leaf;
  } wanted_t;

  state_e state_q;
  node_move_t moves[2**4], move_q;
  node_name_t names[2**4];
  known_t known[2**4], known_q;
  attempt_t attempt, attempt_q, offered;
  wanted_t wanted_q, wanted;
  opened_t opened;
  block_t block, mirror;
  logic [2**4-1:0] has_mirror_q, on_mirror_q;
  logic [3:0] opened_slot;
  logic mine, delivered, again;

  assign mine = result_i.valid && result_i.to.asker == ByFetch;
  assign opened = open_rsp_i.opened;
  assign opened_slot = opened.slot.id[3:0];
  assign delivered = opened.valid && !mine;
  assign again = has_mirror_q[opened_slot] && opened.outcome inside {Forged, Unreadable};
  assign offered = mine ? {2'b10, result_i.to.id[3:0]} : {delivered && again, 1'b1, opened_slot};
  assign moving_o = state_q != Idle || attempt.valid;
  assign ticket_o = '{
          valid: wanted.valid,
          put: 1'b0,
          dirties: 1'b0,
          from: sender(ByFetch, request_id_t'(wanted.slot)),
          level: 3'd1,
          index: 32'(wanted.leaf)
      };
  assign open_req_o = '{
          plan: '{
              valid: state_q == Planning,
              slot: '{client: ForTree, id: slot_id_t'(attempt_q.slot)},
              to: move_q.line.in_table ? ToHmb : ToClient,
              row: '0,
              kind: move_q.level,
              position: 40'(move_q.index),
              pages: '{offset: '0, second: '0, first: move_q.page}
          },
          entry: '{
              valid: state_q == Entering,
              fetch: 1'b1,
              block: attempt_q.mirror ? mirror : block,
              slot: '{client: ForTree, id: slot_id_t'(attempt_q.slot)},
              outcome: known_q.outcome,
              entry: known_q.entry
          },
          copy: '0,
          opened_ready: !mine
      };

  ds_fifo #(
      .T(wanted_t),
      .Depth(16),
      .NeverFull(1'b1)
  ) u_wanted (
      .clk_i,
      .rst_ni,
      .in_i(wanted_q),
      .ready_o(),
      .out_o(wanted),
      .ready_i(ticket_ready_i)
  );
  ds_fifo #(
      .T(attempt_t),
      .Depth(16),
      .NeverFull(1'b1)
  ) u_attempts (
      .clk_i,
      .rst_ni,
      .in_i(offered),
      .ready_o(),
      .out_o(attempt),
      .ready_i(state_q == Idle)
  );
  ds_node_address u_address (
      .clk_i,
      .look_i(state_q inside {Locating, Adding}),
      .layout_i,
      .level_i(move_q.level),
      .index_i(move_q.index),
      .place_i(place_of(known_q.entry)),
      .block_o(block),
      .mirror_o(mirror)
  );

  always_ff @(posedge clk_i) begin
    wanted_q.valid <= 1'b0;
    if (start_i.valid) begin
      moves[start_slot_i] <= start_i;
      names[start_slot_i] <= '{valid: 1'b1, level: start_i.level, index: start_i.index};
      wanted_q <= '{valid: start_i.line.in_table, slot: start_slot_i, leaf: start_i.index};
    end
    if (mine) known[result_i.to.id[3:0]] <= '{outcome: result_i.outcome, entry: result_i.entry};

    unique case (state_q)
      Idle:
      if (attempt.valid) begin
        attempt_q <= attempt;
        move_q    <= moves[attempt.slot];
        known_q   <= known[attempt.slot];
        state_q   <= Locating;
      end
      Locating: state_q <= Adding;
      Adding:   state_q <= Planning;
      Planning: begin
        has_mirror_q[attempt_q.slot] <= mirror != '0 && !attempt_q.mirror && known_q.outcome == Good;
        on_mirror_q[attempt_q.slot]  <= attempt_q.mirror;
        if (open_rsp_i.plan_ready) state_q <= Entering;
      end
      default:  if (open_rsp_i.entry_ready) state_q <= Idle;
    endcase

    ended_o.valid       <= 1'b0;
    from_mirror_o.valid <= 1'b0;
    if (delivered && !again) begin
      ended_o   <= '{valid: 1'b1, good: opened.outcome == Good, slot: opened_slot};
      outcome_o <= opened.outcome;
      if (opened.outcome == Good && on_mirror_q[opened_slot]) from_mirror_o <= names[opened_slot];
    end
    if (!rst_ni) begin
      state_q             <= Idle;
      wanted_q.valid      <= 1'b0;
      ended_o.valid       <= 1'b0;
      from_mirror_o.valid <= 1'b0;
    end
  end
endmodule

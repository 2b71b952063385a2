// RULE 2: whatever the destinations do, a beat is let out only while the last check beat was zeros
// and its block had no error. The proof counts beats itself, to know which are check beats.
module release_proof
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_crypto_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic       hmb_lost_i,
    input  read_plan_t next_plan_i,
    input  outcome_e   next_outcome_i,
    input  data_t      beat_i,
    input  logic [4:0] readies_i,
    input  dma_done_t  host_done_i
);
  // The gate's states, in its order.
  localparam logic [2:0] Checking = 0, Routing = 1, ToTheHost = 2, ToTheChip = 3;
  localparam logic [2:0] Dropping = 4, Reporting = 5;

  read_plan_t plan_q;
  outcome_e outcome_q;
  logic [7:0] seen_q;
  logic plan_ready, beat_ready, moved, lets_out, started_q = 1'b0, in_block_q, verified_q;

  assign moved = beat_i.valid && beat_ready;
  assign lets_out = u_gate.u_chip_data.in_i.valid || u_gate.u_host_data.in_i.valid;

  ds_release_gate u_gate (
      .clk_i,
      .rst_ni(rst_ni && started_q),
      .hmb_lost_i,
      .plan_i(plan_q),
      .outcome_i(outcome_q),
      .plan_ready_o(plan_ready),
      .beat_i,
      .beat_ready_o(beat_ready),
      .host_block_o(),
      .host_block_ready_i(readies_i[0]),
      .host_data_o(),
      .host_data_ready_i(readies_i[1]),
      .host_done_i,
      .chip_write_o(),
      .chip_write_ready_i(readies_i[2]),
      .loading_o(),
      .load_beat_o(),
      .load_beat_ready_i(readies_i[4]),
      .opened_o(),
      .opened_ready_i(readies_i[3])
  );

  always_ff @(posedge clk_i) begin
    started_q <= 1'b1;
    if (plan_ready) {plan_q, outcome_q} <= {next_plan_i, next_outcome_i};
    if (moved && !in_block_q) begin
      in_block_q <= outcome_q == Good;
      verified_q <= outcome_q == Good && beat_i.data == '0;
      seen_q     <= '0;
    end else if (moved) begin
      seen_q <= seen_q + 1'b1;
      if (seen_q == 8'((is_short(plan_q.kind) ? ShortBeats : BlockBeats) - 1)) in_block_q <= 1'b0;
    end
    if (!rst_ni || !started_q) in_block_q <= 1'b0;

    if (started_q && lets_out) assert (in_block_q && verified_q);
    // What makes the above inductive.
    if (started_q) begin
      case (3'(u_gate.state_q))
        Checking, Reporting: assert (!in_block_q);
        Routing:
        assert (in_block_q == (outcome_q == Good) && seen_q == '0 &&
                verified_q == (in_block_q && u_gate.authentic_q));
        Dropping: assert (in_block_q && seen_q == u_gate.beat_q);
        ToTheHost, ToTheChip:
        assert (in_block_q && seen_q == u_gate.beat_q && verified_q);
        default: assert (1'b0);
      endcase
    end
  end
endmodule

// Job: bring a bridge's LTSSM state to the core's clock, without ever mixing two states' bits.
// Latency: four to five cycles. A state that lasts under three of the core's may be missed.
module ds_ltssm_crossing (
    input  logic       bridge_clk_i,
    input  logic [5:0] state_i,
    input  logic       clk_i,
    output logic [5:0] state_o
);
  logic [5:0] sent_q, seen, seen_q;

  always_ff @(posedge bridge_clk_i) sent_q <= state_i;

  ds_sync #(
      .Width(6)
  ) u_state (
      .clk_i,
      .d_i(sent_q),
      .q_o(seen)
  );

  // The bits arrive within a cycle of each other, so a mixture is never seen twice running.
  always_ff @(posedge clk_i) begin
    seen_q <= seen;
    if (seen == seen_q) state_o <= seen;
  end
endmodule

// Job: hand out the numbers below Size and take them back, longest-free first.
// Latency: the pool fills in Size cycles after reset. A number is back after two cycles.
module ds_pool #(
    parameter  int Size = 64,
    localparam int Bits = $clog2(Size)
) (
    input  logic            clk_i,
    input  logic            rst_ni,
    output logic            available_o,
    output logic [Bits-1:0] next_o,
    output logic [  Bits:0] free_o,
    input  logic            take_i,
    input  logic            give_i,
    input  logic [Bits-1:0] given_i
);
  logic [Bits:0] fresh_q;
  logic [Bits-1:0] given_q;
  logic give_q, push;

  assign push = give_q || fresh_q != (Bits + 1)'(Size);

  ds_fifo #(
      .T(logic [Bits:0]),
      .Depth(2 ** Bits),
      .NeverFull(1'b1)
  ) u_free (
      .clk_i,
      .rst_ni,
      .in_i({push, give_q ? given_q : fresh_q[Bits-1:0]}),
      .ready_o(),
      .out_o({available_o, next_o}),
      .ready_i(take_i)
  );

  always_ff @(posedge clk_i) begin
    {give_q, given_q} <= {give_i, given_i};
    if (push && !give_q) fresh_q <= fresh_q + 1'b1;
    if (push != take_i) free_o <= push ? free_o + 1'b1 : free_o - 1'b1;
    if (!rst_ni) begin
      give_q  <= 1'b0;
      fresh_q <= '0;
      free_o  <= '0;
    end
  end
endmodule

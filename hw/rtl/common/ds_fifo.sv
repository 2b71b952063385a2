// Job: queue a stream, whose top bit is `valid`. Holds Depth + 1 items; Depth is a power of two.
// Latency: one cycle, at one item a cycle.
// Backpressure: ready_o and out_o come straight from registers.
module ds_fifo #(
    parameter type T = logic [1:0],
    parameter int Depth = 2,
    parameter bit NeverFull = 1'b0  // The writer ignores ready_o.
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  T     in_i,
    output logic ready_o,
    output T     out_o,
    input  logic ready_i
);
  localparam int Top = $bits(T) - 1;
  localparam int Bits = $clog2(Depth);

  (* ram_style = "distributed" *) logic [Top-1:0] mem[Depth];
  logic [Top:0] head_q;
  logic [Bits-1:0] read_q, write_q;
  logic [Bits:0] stored_q;
  logic some_q;

  assign ready_o = !stored_q[Bits];
  assign out_o   = head_q;

  always_ff @(posedge clk_i) begin
    if (in_i[Top] || some_q || head_q[Top]) begin
      automatic logic push = in_i[Top] && ready_o;
      automatic logic load = ready_i || !head_q[Top];
      // ready_i comes late, so it only enables, and chooses nothing.
      if (load) head_q <= some_q ? {1'b1, mem[read_q]} : in_i;
      if (push) mem[write_q] <= in_i[Top-1:0];
      if (load && some_q) read_q <= read_q + 1'b1;
      if (push && (some_q || !load)) write_q <= write_q + 1'b1;
      if (push ? !load : load && some_q) begin
        stored_q <= push ? stored_q + 1'b1 : stored_q - 1'b1;
        some_q   <= push || stored_q != 1;
      end
`ifndef SYNTHESIS
      if (NeverFull && rst_ni) never_full : assert (!in_i[Top] || ready_o);
`endif
    end
    if (!rst_ni) begin
      head_q[Top] <= 1'b0;
      read_q      <= '0;
      write_q     <= '0;
      stored_q    <= '0;
      some_q      <= 1'b0;
    end
  end
endmodule

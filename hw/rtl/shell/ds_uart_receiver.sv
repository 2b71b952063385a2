// Job: take bytes from a serial line, with 8 data bits, no parity and one stop bit.
// A frame with no stop bit gives a zero, so that the line of text it was in is seen to be damaged.
// Backpressure: none; valid_o lasts one cycle.
module ds_uart_receiver #(
    parameter int Mhz  = 250,
    parameter int Baud = 115200
) (
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic       rx_i,     // From no clock.
    output logic       valid_o,
    output logic [7:0] data_o
);
  localparam int BitCycles = (Mhz * 1_000_000 + Baud / 2) / Baud;
  localparam int Bits = $clog2(BitCycles);
  localparam logic [3:0] FrameBits = 4'd10;

  logic [Bits-1:0] left_q;
  logic [3:0] unsampled_q;
  logic rx, was_high_q;

  ds_sync u_line (
      .clk_i,
      .d_i(rx_i),
      .q_o(rx)
  );

  always_ff @(posedge clk_i) begin
    valid_o    <= 1'b0;
    was_high_q <= rx;
    left_q     <= left_q - 1'b1;
    if (unsampled_q == '0) begin
      left_q <= Bits'(BitCycles / 2 - 1);
      if (was_high_q && !rx) unsampled_q <= FrameBits;
    end else if (left_q == '0) begin
      left_q      <= Bits'(BitCycles - 1);
      // A start bit that is over by its middle was a glitch.
      unsampled_q <= unsampled_q == FrameBits && rx ? '0 : unsampled_q - 1'b1;
      if (unsampled_q != 4'd1) data_o <= {rx, data_o[7:1]};
      else {valid_o, data_o} <= {1'b1, rx ? data_o : 8'd0};
    end
    if (!rst_ni) {valid_o, was_high_q, unsampled_q} <= '0;
  end
endmodule

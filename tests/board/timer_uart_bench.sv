// The timer and both UARTs against real time, on a clock of Mhz. `done` rises if all are right.
module timer_uart_bench #(
    parameter int Mhz = 250
) (
    output bit done
);
  localparam int BitPs = 8_680_556;  // 115200 baud.

  logic clk = 0, rst_n = 0, valid = 0, ready, tx;
  logic [7:0] data;
  logic [47:0] now;
  longint started;
  logic rx = 1, typed_valid;
  logic [7:0] typed, received[$];

  initial for (longint edges = 1; !done; edges++) #(edges * 500_000 / Mhz - $time) clk = !clk;

  ds_timer #(.Mhz(Mhz)) u_timer (.clk_i(clk), .rst_ni(rst_n), .time_o(now));
  ds_uart #(.Mhz(Mhz)) u_uart (
      .clk_i(clk), .rst_ni(rst_n), .valid_i(valid), .ready_o(ready), .data_i(data), .tx_o(tx));

  ds_uart_receiver #(.Mhz(Mhz)) u_receiver (
      .clk_i(clk), .rst_ni(rst_n), .rx_i(rx), .valid_o(typed_valid), .data_o(typed));

  task automatic type_frame(logic [7:0] value, logic stop, int percent);
    logic [9:0] frame = {stop, value, 1'b0};
    for (int i = 0; i < 10; i++) begin
      rx = frame[i];
      #(BitPs / 100 * percent);
    end
  endtask

  // A glitch, then frames back to back from a sender that is 3% fast or slow, and a broken one.
  initial begin
    #(BitPs / 4) rx = 0;
    #(BitPs / 4) rx = 1;
    #(BitPs / 2) type_frame(8'hA7, 1'b1, 97);
    type_frame(8'h58, 1'b1, 103);
    type_frame(8'h41, 1'b0, 100);
  end

  always @(posedge clk) begin
    if (rst_n && typed_valid) received.push_back(typed);
    if (!rst_n) {started, valid, data} <= {$time, 1'b1, 8'h35};
    else if (ready) data <= ~data;
  end

  initial begin
    repeat (4) @(negedge clk);
    rst_n = 1;
    for (int sent = 0; sent < 2; sent++) begin
      automatic logic [9:0] frame;
      @(negedge tx);
      for (int i = 0; i < 10; i++) #(i == 0 ? BitPs / 2 : BitPs) frame[i] = tx;
      assert (frame == {1'b1, sent == 0 ? 8'h35 : 8'hCA, 1'b0}) else $fatal(1, "a byte is wrong");
    end
    #(12 * BitPs);
    assert (received.size() == 3 && {received[0], received[1], received[2]} == 24'hA75800)
    else $fatal(1, "what was typed came out wrong");
    @(posedge clk) #1;
    assert (($time - started) / 4000 - now inside {0, 1}) else $fatal(1, "the timer drifts");
    done = 1;
  end
endmodule

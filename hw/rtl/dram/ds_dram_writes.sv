// Job: write the writers' pages to DRAM, and say when each has got there.
// Latency: a burst leaves once it is whole, so a writer that pauses never holds up another.
// Backpressure: the writers take turns, at one beat a cycle between them.
module ds_dram_writes
  import ds_dram_pkg::*;
#(
    parameter int Writers = 2
) (
    input  logic                               clk_i,
    input  logic                               rst_ni,
    input  dram_write_t          [Writers-1:0] write_i,
    output logic                 [Writers-1:0] room_o,
    output logic                 [Writers-1:0] page_written_o,
    output logic                               aw_valid_o,
    output ds_axi_pkg::address_t               aw_o,
    output logic                               w_valid_o,
    output logic                               w_last_o,
    output ds_axi_pkg::beat_t                  w_data_o,
    input  ds_axi_pkg::rsp_t                   rsp_i
);
  localparam int Depth = 64;
  localparam int Slack = 8;

  dram_write_t heads[Writers];
  logic [7:0] sent_q[Writers];
  logic [Writers-1:0] whole_q;
  logic [3:0] beat_q;
  logic [$clog2(Writers)-1:0] writer_q, next_writer;
  logic sending;

  assign sending = (!w_valid_o || rsp_i.w_ready) &&
      (beat_q != '0 || (whole_q[writer_q] && !aw_valid_o));

  // The first after this one that has a whole burst, or else this one.
  always_comb begin
    next_writer = writer_q;
    for (int w = 0; w < Writers; w++) begin
      for (int step = Writers - 1; step > 0; step--) begin
        if (int'(writer_q) == w && whole_q[(w+step)%Writers]) begin
          next_writer = $bits(next_writer)'((w + step) % Writers);
        end
      end
    end
  end

  for (genvar w = 0; w < Writers; w++) begin : g_writer
    logic [6:0] level_q;
    logic [3:0] answered_q;
    logic popping, answered;

    assign popping  = sending && writer_q == w;
    assign answered = rsp_i.b_valid && rsp_i.b_id[$clog2(Writers)-1:0] == w;

    ds_fifo #(
        .T(dram_write_t),
        .Depth(Depth),
        .NeverFull(1'b1)
    ) u_beats (
        .clk_i,
        .rst_ni,
        .in_i(write_i[w]),
        .ready_o(),
        .out_o(heads[w]),
        .ready_i(popping)
    );

    always_ff @(posedge clk_i) begin
      if (write_i[w].valid != popping) level_q <= popping ? level_q - 1'b1 : level_q + 1'b1;
      if (popping) sent_q[w] <= sent_q[w] + 1'b1;
      if (answered) answered_q <= answered_q + 1'b1;
      whole_q[w]        <= level_q >= 7'(BurstBeats) + 7'(popping);
      room_o[w]         <= level_q < 7'(Depth - Slack);
      page_written_o[w] <= answered && answered_q == '1;
      if (!rst_ni) begin
        level_q           <= '0;
        sent_q[w]         <= '0;
        answered_q        <= '0;
        whole_q[w]        <= 1'b0;
        page_written_o[w] <= 1'b0;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rsp_i.aw_ready) aw_valid_o <= 1'b0;
    if (rsp_i.w_ready) w_valid_o <= 1'b0;
    if (sending) begin
      w_valid_o <= 1'b1;
      w_last_o  <= beat_q == '1;
      w_data_o  <= heads[writer_q].data;
      beat_q    <= beat_q + 1'b1;
      if (beat_q == '0) begin
        aw_valid_o <= 1'b1;
        aw_o <= '{
            id: 4'(writer_q),
            addr: ds_axi_pkg::addr_t'({heads[writer_q].page, sent_q[writer_q], 4'd0}),
            len: 8'(BurstBeats - 1),
            size: 3'd4
        };
      end
    end
    if (sending ? beat_q == '1 : beat_q == '0) writer_q <= next_writer;
    if (!rst_ni) begin
      aw_valid_o <= 1'b0;
      w_valid_o  <= 1'b0;
      beat_q     <= '0;
      writer_q   <= '0;
    end
  end
endmodule

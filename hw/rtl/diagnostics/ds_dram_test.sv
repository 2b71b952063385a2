// Job: fill some pages of DRAM with a pattern that never repeats, or compare them with it.
// Only counts and bit positions leave here, never what was read.
// Backpressure: a beat in each cycle that the port allows. `go` is ignored while busy.
module ds_dram_test
  import ds_axi_pkg::beat_t;
  import ds_dram_pkg::*;
  import ds_diagnostics_pkg::*;
(
    input  logic               clk_i,
    input  logic               rst_ni,
    input  logic        [31:0] time_i,
    input  dram_test_t         test_i,  // Steady while busy.
    output dram_result_t       result_o,
    output dram_lane_req_t     dram_o,
    input  dram_lane_rsp_t     dram_i
);
  beat_t pattern, difference_q;
  dram_page_t written_q;
  logic [31:0] state_q, started_q;
  logic [24:0] asked_q, judged_q;
  logic asking_q, writing, reading, compared_q, judging_q, wrong_q;

  // Xorshift, whose period is far longer than the DRAM.
  function automatic logic [31:0] next_of(logic [31:0] state);
    logic [31:0] mixed = state ^ (state << 13);
    mixed ^= mixed >> 17;
    return mixed ^ (mixed << 5);
  endfunction

  // Each word is turned differently, so that no two data lines carry the same bits.
  for (genvar w = 0; w < 4; w++) begin : g_word
    assign pattern[32*w+:32] = 32'({2{state_q}} >> (32 - 7 * w)) ^ {32{test_i.invert}};
  end

  assign writing = asking_q && !test_i.check && dram_i.write_room;
  assign reading = asking_q && test_i.check;
  assign dram_o.read = '{valid: reading, page: asked_q[24:8], beat: asked_q[7:0]};

  always_ff @(posedge clk_i) begin
    if (result_o.busy) begin
      result_o.elapsed   <= time_i - started_q;
      dram_o.write.valid <= writing;
      if (writing) {dram_o.write.page, dram_o.write.data} <= {asked_q[24:8], pattern};
      if (writing || dram_i.read_valid) state_q <= next_of(state_q);
      if (writing || (reading && dram_i.read_ready)) begin
        asked_q  <= asked_q + 1'b1;
        asking_q <= asked_q != {test_i.last, 8'hFF};
      end
      if (dram_i.page_written) begin
        written_q     <= written_q + 1'b1;
        result_o.busy <= written_q != test_i.last;
      end

      {judging_q, compared_q} <= {compared_q, dram_i.read_valid};
      difference_q            <= dram_i.data ^ pattern;
      wrong_q                 <= difference_q != '0;
      // The memory is 64 bits wide, so both halves of a beat cross the same pins.
      if (compared_q) begin
        result_o.wrong_bits <= result_o.wrong_bits | difference_q[127:64] | difference_q[63:0];
      end
      if (judging_q) begin
        judged_q      <= judged_q + 1'b1;
        result_o.busy <= judged_q != {test_i.last, 8'hFF};
        if (wrong_q) result_o.wrong_beats <= result_o.wrong_beats + 1'b1;
        if (result_o.wrong_beats == '0) result_o.first_wrong <= judged_q;
      end
    end else if (test_i.go) begin
      result_o                <= '{busy: 1'b1, default: '0};
      {asked_q, judged_q}     <= {2{test_i.first, 8'h00}};
      written_q               <= test_i.first;
      state_q                 <= test_i.seed;
      started_q               <= time_i;
      asking_q                <= 1'b1;
      {judging_q, compared_q} <= '0;
    end
    if (!rst_ni) {result_o.busy, asking_q, dram_o.write.valid} <= '0;
  end
endmodule

// Job: the `diagnostics` registers of dshield.rdl, and what is behind them: the console's input,
// the two links' histories, the DRAM test, and a way to read what the host can.
// Latency: a read takes two cycles.
module ds_diagnostics
  import ds_common_pkg::*;
  import ds_dram_pkg::*;
  import ds_host_pkg::*;
  import ds_diagnostics_pkg::*;
(
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic           [47:0] time_i,
    output logic                  moving_o,
    input  word_access_t          access_i,
    output logic                  word_valid_o,
    output logic           [31:0] word_o,
    input  logic                  typed_valid_i,  // Cannot be refused.
    input  logic           [ 7:0] typed_i,
    // Index 0 is the host's link, and 1 the SSD's.
    input  logic      [1:0][ 5:0] ltssm_i,
    input  logic           [ 1:0] ticking_i,
    input  logic           [ 1:0] link_up_i,
    input  logic                  ssd_reset_i,
    output peek_req_t             peek_o,
    input  peek_rsp_t             peek_i,
    output dram_lane_req_t        dram_o,
    input  dram_lane_rsp_t        dram_i
);
  ds_diagnostics_regs_pkg::diagnostics__in_t in;
  ds_diagnostics_regs_pkg::diagnostics__out_t regs;
  history_row_t shown[2], row;
  dram_test_t test;
  dram_result_t result;
  logic [31:0] changes[2];
  logic [8:0] typed;
  // After a reset, the shell takes a while to see that a bridge has a clock.
  // verilator lint_off PROCASSINIT
  logic [7:0] awake_q = '0;
  // verilator lint_on PROCASSINIT
  logic typed_ready, peeking_q;

  assign moving_o = dram_o.write.valid || dram_i.read_valid ||
      (dram_o.read.valid && dram_i.read_ready);
  assign row = shown[regs.history.link.value];
  assign peek_o = '{
          valid: peeking_q,
          management: regs.peek.management.value,
          offset: regs.peek.dword.value
      };
  assign test = '{
          go: regs.dram.go.value,
          check: regs.dram.check.value,
          invert: regs.dram.invert.value,
          first: regs.dram_first.page.value,
          last: regs.dram_last.page.value,
          seed: regs.dram_seed.value.value
      };

  ds_diagnostics_regs u_regs (
      .clk(clk_i),
      .rst(!rst_ni),
      .s_cpuif_req(access_i.valid),
      .s_cpuif_req_is_wr(access_i.write),
      .s_cpuif_addr(access_i.addr[6:0]),
      .s_cpuif_wr_data(access_i.data),
      .s_cpuif_wr_biten('1),
      .s_cpuif_req_stall_wr(),
      .s_cpuif_req_stall_rd(),
      .s_cpuif_rd_ack(word_valid_o),
      .s_cpuif_rd_err(),
      .s_cpuif_rd_data(word_o),
      .s_cpuif_wr_ack(),
      .s_cpuif_wr_err(),
      .hwif_in(in),
      .hwif_out(regs)
  );
  ds_fifo #(
      .T(logic [8:0]),
      .Depth(64)
  ) u_typed (
      .clk_i,
      .rst_ni,
      .in_i({typed_valid_i, typed_i}),
      .ready_o(typed_ready),
      .out_o(typed),
      .ready_i(regs.typed.next.value)
  );
  for (genvar link = 0; link < 2; link++) begin : g_link
    link_state_t state;

    assign state = '{
            reset: !awake_q[7] || (link == 1 && ssd_reset_i),
            no_clock: !ticking_i[link],
            up: link_up_i[link],
            ltssm: ltssm_i[link]
        };

    ds_link_history u_history (
        .clk_i,
        .time_i,
        .state_i(state),
        .count_o(changes[link]),
        .show_i (regs.history.show.value),
        .row_i  (regs.history.row.value),
        .shown_o(shown[link])
    );
  end
  ds_dram_test u_dram_test (
      .clk_i,
      .rst_ni,
      .time_i  (time_i[31:0]),
      .test_i  (test),
      .result_o(result),
      .dram_o,
      .dram_i
  );

  always_comb begin
    {in.typed.valid.next, in.typed.data.next} = typed;
    in.overrun.value.hwset = typed_valid_i && !typed_ready;
    {in.clock[1].value.next, in.clock[0].value.next} = 64'(time_i);
    for (int link = 0; link < 2; link++) in.changes[link].value.next = changes[link];
    {in.entered[1].value.next, in.entered[0].value.next} = 64'(row.entered);
    in.link_state.ltssm.next = row.state.ltssm;
    in.link_state.up.next = row.state.up;
    in.link_state.no_clock.next = row.state.no_clock;
    in.link_state.in_reset.next = row.state.reset;
    in.ticking.value.next = ticking_i;
    in.peek.busy.next = peeking_q;
    in.peeked.value.we = peek_i.valid;
    in.peeked.value.next = peek_i.word;
    in.dram.busy.next = result.busy;
    in.dram_elapsed.value.next = result.elapsed;
    in.dram_wrong_beats.value.next = 32'(result.wrong_beats);
    in.dram_first_wrong.value.next = 32'({result.first_wrong, 4'd0});
    {in.dram_wrong_bits[1].value.next, in.dram_wrong_bits[0].value.next} = result.wrong_bits;
  end

  always_ff @(posedge clk_i) begin
    if (!awake_q[7]) awake_q <= awake_q + 1'b1;
    if (peek_i.valid) peeking_q <= 1'b0;
    if (regs.peek.go.value) peeking_q <= 1'b1;
    if (!rst_ni) {awake_q, peeking_q} <= '0;
  end
endmodule

// Job: stand in for ds_core in ds_sim_top, but run it as a board does: on a clock of its own,
// behind the shell's crossings. That clock has 125 to 249 edges for every 250 of the bridges',
// at random places. The seed picks the rate, unless +core_mhz does. The endpoint is in reset while
// its link is down, and the root port while the SSD is.
module ds_sim_shell
  import ds_axi_pkg::*;
  import ds_shell_pkg::*;
#(
    parameter FirmwareFile = ""
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic      [47:0] time_i,
    output logic             idle_o,
    input  logic      [31:0] entropy_i,
    input  logic      [63:0] serial_i,
    input  logic             host_link_up_i,
    input  logic             host_reset_i,
    input  req_t             host_in_req_i,
    output rsp_t             host_in_rsp_o,
    output req_t             host_out_req_o,
    input  rsp_t             host_out_rsp_i,
    output lite_req_t        host_ctl_req_o,
    input  lite_rsp_t        host_ctl_rsp_i,
    output logic      [ 7:0] irq_req_o,
    input  logic      [ 7:0] irq_ack_i,
    input  logic             ssd_link_up_i,
    output logic             ssd_reset_o,
    input  req_t             ssd_in_req_i,
    output rsp_t             ssd_in_rsp_o,
    output req_t             ssd_out_req_o,
    input  rsp_t             ssd_out_rsp_i,
    output lite_req_t        ssd_ctl_req_o,
    input  lite_rsp_t        ssd_ctl_rsp_i,
    input  logic             dram_ready_i,
    output req_t             dram_req_o,
    input  rsp_t             dram_rsp_i,
    output logic             console_valid_o,
    output logic      [ 7:0] console_data_o,
    input  logic             console_ready_i,
    input  logic             typed_valid_i,
    input  logic      [ 7:0] typed_i,
    input  logic      [11:0] ltssm_i,
    input  logic      [ 1:0] ticking_i,  // Not used: here both bridges always have a clock.
    output logic      [ 7:0] leds_o
);
  // Longer than anything stays inside the crossings.
  localparam int SettleCycles = 48;

  logic [14:0] levels, levels_q;
  logic typed_q;
  logic core_clk, edge_next_q, core_idle, console_valid, arriving;
  int unsigned mhz, settled_q;

  initial if (!$value$plusargs("core_mhz=%d", mhz)) mhz = $urandom_range(249, 125);

  assign core_clk = clk_i && edge_next_q;
  // The models must see the cycle in which the core's next edge takes the byte.
  assign console_valid_o = console_valid && edge_next_q;
  assign levels = {host_link_up_i, host_reset_i, ssd_link_up_i, ltssm_i};
  assign arriving = host_in_req_i.aw_valid || host_in_req_i.w_valid || host_in_req_i.ar_valid ||
      ssd_in_req_i.aw_valid || ssd_in_req_i.w_valid || ssd_in_req_i.ar_valid ||
      host_out_rsp_i.b_valid || host_out_rsp_i.r_valid || ssd_out_rsp_i.b_valid ||
      ssd_out_rsp_i.r_valid || host_ctl_rsp_i.b_valid || host_ctl_rsp_i.r_valid ||
      ssd_ctl_rsp_i.b_valid || ssd_ctl_rsp_i.r_valid || dram_rsp_i.b_valid ||
      dram_rsp_i.r_valid || irq_ack_i != '0 || levels != levels_q || typed_valid_i;
  assign idle_o = settled_q >= SettleCycles;

  always_ff @(posedge clk_i) begin
    edge_next_q <= !edge_next_q || !rst_ni || $urandom_range(mhz - 1) >= 250 - mhz;
    typed_q     <= typed_valid_i && !edge_next_q;
    levels_q    <= levels;
    settled_q   <= !core_idle || arriving ? 0 : settled_q + 1;
  end

  ds_shell #(
      .FirmwareFile(FirmwareFile)
  ) u_shell (
      .clk_i(core_clk),
      .rst_ni,
      .time_i,
      .idle_o(core_idle),
      .noise_i(entropy_i),
      .serial_i,
      .ticking_o(),
      .perst_o(ssd_reset_o),
      .console_valid_o(console_valid),
      .console_data_o,
      .console_ready_i,
      .typed_valid_i(typed_valid_i || typed_q),
      .typed_i,
      .leds_o,
      .host_clk_i(clk_i),
      .host_rst_ni(rst_ni && host_link_up_i),
      .host_flr_i(host_reset_i),
      .host_ltssm_i(ltssm_i[5:0]),
      .host_i({host_link_up_i, host_in_req_i, host_out_rsp_i, host_ctl_rsp_i}),
      .host_o({host_in_rsp_o, host_out_req_o, host_ctl_req_o}),
      .host_irq_o(irq_req_o),
      .host_irq_ack_i(irq_ack_i),
      .ssd_clk_i(clk_i),
      .ssd_rst_ni(rst_ni && !ssd_reset_o),
      .ssd_ltssm_i(ltssm_i[11:6]),
      .ssd_i({ssd_link_up_i, ssd_in_req_i, ssd_out_rsp_i, ssd_ctl_rsp_i}),
      .ssd_o({ssd_in_rsp_o, ssd_out_req_o, ssd_ctl_req_o}),
      .dram_clk_i(clk_i),
      .dram_rst_ni(rst_ni),
      .dram_ready_i,
      .dram_req_o,
      .dram_rsp_i
  );
endmodule

// Job: the core on a clock of its own, with its reset and its crossings to the bridges and DRAM.
// A port that names one of those is on its clock. Resets may come from any clock, or none.
module ds_shell
  import ds_shell_pkg::*;
#(
    parameter FirmwareFile = "firmware.hex"
) (
    input  logic                clk_i,
    input  logic                rst_ni,           // Erases the key. Reset all three with it.
    input  logic         [47:0] time_i,
    output logic                idle_o,
    input  logic         [31:0] noise_i,          // From no clock.
    input  logic         [63:0] serial_i,         // From any clock, but steady after reset.
    output logic         [ 1:0] ticking_o,        // The SSD's and the host's bridge have a clock.
    output logic                perst_o,          // Resets the SSD.
    output logic                console_valid_o,
    output logic         [ 7:0] console_data_o,
    input  logic                console_ready_i,
    input  logic                typed_valid_i,
    input  logic         [ 7:0] typed_i,
    output logic         [ 7:0] leds_o,
    input  logic                host_clk_i,
    input  logic                host_rst_ni,
    input  logic                host_flr_i,       // For at least 8 cycles.
    input  logic         [ 5:0] host_ltssm_i,
    input  from_bridge_t        host_i,
    output to_bridge_t          host_o,
    output logic         [ 7:0] host_irq_o,
    input  logic         [ 7:0] host_irq_ack_i,
    input  logic                ssd_clk_i,
    input  logic                ssd_rst_ni,
    input  logic         [ 5:0] ssd_ltssm_i,
    input  from_bridge_t        ssd_i,
    output to_bridge_t          ssd_o,
    input  logic                dram_clk_i,
    input  logic                dram_rst_ni,
    input  logic                dram_ready_i,     // Low on a board with no DRAM.
    output ds_axi_pkg::req_t    dram_req_o,
    input  ds_axi_pkg::rsp_t    dram_rsp_i
);
  from_bridge_t from_host, from_ssd;
  to_bridge_t to_host, to_ssd;
  ds_axi_pkg::req_t to_dram;
  ds_axi_pkg::rsp_t from_dram;
  gate_t core_gate, host_gate;
  logic [63:0] serial;
  logic [31:0] entropy;
  logic [7:0] irq, irq_ack;
  logic [5:0] host_ltssm, ssd_ltssm;
  logic caught_n, released, flr, dram_ready;
  // These start in reset, or the CPU could write into its firmware before the first reset arrives.
  // verilator lint_off PROCASSINIT
  logic [5:0] released_q = '0;
  (* max_fanout = 256 *) logic rst_nq = 1'b0;
  // verilator lint_on PROCASSINIT

  // The core's reset is synchronous at both ends, and lasts at least 32 cycles.
  ds_reset_sync u_catch (
      .clk_i,
      .rst_ni,
      .rst_no(caught_n)
  );
  ds_sync #(
      .Width(98)
  ) u_levels (
      .clk_i,
      .d_i({caught_n, host_flr_i, serial_i, noise_i}),
      .q_o({released, flr, serial, entropy})
  );

  always_ff @(posedge clk_i) begin
    rst_nq <= released_q[5];
    if (!released) released_q <= '0;
    else if (!released_q[5]) released_q <= released_q + 1'b1;
  end

  ds_bridge_crossing u_host (
      .clk_i,
      .rst_ni(rst_nq),
      .core_i(to_host),
      .core_o(from_host),
      .gate_o(core_gate),
      .ticking_o(ticking_o[0]),
      .bridge_clk_i(host_clk_i),
      .bridge_rst_ni(host_rst_ni),
      .bridge_i(host_i),
      .bridge_o(host_o),
      .bridge_gate_o(host_gate)
  );
  ds_irq_crossing u_irq (
      .clk_i,
      .gate_i(core_gate),
      .request_i(irq),
      .acknowledge_o(irq_ack),
      .bridge_clk_i(host_clk_i),
      .bridge_gate_i(host_gate),
      .request_o(host_irq_o),
      .acknowledge_i(host_irq_ack_i)
  );
  ds_bridge_crossing u_ssd (
      .clk_i,
      .rst_ni(rst_nq),
      .core_i(to_ssd),
      .core_o(from_ssd),
      .gate_o(),
      .ticking_o(ticking_o[1]),
      .bridge_clk_i(ssd_clk_i),
      .bridge_rst_ni(ssd_rst_ni),
      .bridge_i(ssd_i),
      .bridge_o(ssd_o),
      .bridge_gate_o()
  );
  ds_ltssm_crossing u_host_ltssm (
      .bridge_clk_i(host_clk_i),
      .state_i(host_ltssm_i),
      .clk_i,
      .state_o(host_ltssm)
  );
  ds_ltssm_crossing u_ssd_ltssm (
      .bridge_clk_i(ssd_clk_i),
      .state_i(ssd_ltssm_i),
      .clk_i,
      .state_o(ssd_ltssm)
  );
  ds_dram_crossing u_dram (
      .clk_i,
      .rst_ni (rst_nq),
      .ready_o(dram_ready),
      .req_i  (to_dram),
      .rsp_o  (from_dram),
      .dram_clk_i,
      .dram_rst_ni,
      .dram_ready_i,
      .dram_req_o,
      .dram_rsp_i
  );
  ds_core #(
      .FirmwareFile(FirmwareFile)
  ) u_core (
      .clk_i,
      .cpu_clk_i(clk_i),
      .rst_ni(rst_nq),
      .time_i,
      .idle_o,
      .entropy_i(entropy),
      .serial_i(serial),
      .host_link_up_i(from_host.link_up),
      .host_reset_i(flr),
      .host_in_req_i(from_host.in),
      .host_in_rsp_o(to_host.in),
      .host_out_req_o(to_host.out),
      .host_out_rsp_i(from_host.out),
      .host_ctl_req_o(to_host.ctl),
      .host_ctl_rsp_i(from_host.ctl),
      .irq_req_o(irq),
      .irq_ack_i(irq_ack),
      .ssd_link_up_i(from_ssd.link_up),
      .ssd_reset_o(perst_o),
      .ssd_in_req_i(from_ssd.in),
      .ssd_in_rsp_o(to_ssd.in),
      .ssd_out_req_o(to_ssd.out),
      .ssd_out_rsp_i(from_ssd.out),
      .ssd_ctl_req_o(to_ssd.ctl),
      .ssd_ctl_rsp_i(from_ssd.ctl),
      .dram_ready_i(dram_ready),
      .dram_req_o(to_dram),
      .dram_rsp_i(from_dram),
      .console_valid_o,
      .console_data_o,
      .console_ready_i,
      .typed_valid_i,
      .typed_i,
      .ltssm_i({ssd_ltssm, host_ltssm}),
      .ticking_i(ticking_o),
      .leds_o
  );
endmodule

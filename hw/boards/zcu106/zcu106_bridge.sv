// Job: one XDMA bridge and its reference clock, behind the shell's structs.
module zcu106_bridge
  import ds_shell_pkg::*;
#(
    parameter bit RootPort = 1'b0,
    parameter int Lanes    = 4
) (
    input  logic                     refclk_p,
    input  logic                     refclk_n,
    input  logic         [Lanes-1:0] rx_p,
    input  logic         [Lanes-1:0] rx_n,
    output logic         [Lanes-1:0] tx_p,
    output logic         [Lanes-1:0] tx_n,
    input  logic                     rst_ni,
    output logic                     clk_o,
    output logic                     rst_no,
    output logic         [      5:0] ltssm_o,
    input  to_bridge_t               bus_i,
    output from_bridge_t             bus_o,
    input  logic         [      7:0] irq_i,
    output logic         [      7:0] irq_ack_o
);
  localparam logic [1:0] Incrementing = 2'b01;

  // The bridge has one address bit more than the core. Dropping it reaches nothing new.
  logic [48:0] write_address, read_address;
  logic sys_clk, sys_clk_gt, axi_rst_n;

  assign bus_o.in.aw.addr = write_address[47:0];
  assign bus_o.in.ar.addr = read_address[47:0];
  // Without a reference clock, the bridge's own reset output may never move.
  assign rst_no           = axi_rst_n && rst_ni;

  IBUFDS_GTE4 #(
      .REFCLK_HROW_CK_SEL(2'b00)
  ) u_refclk (
      .I    (refclk_p),
      .IB   (refclk_n),
      .CEB  (1'b0),
      .O    (sys_clk_gt),
      .ODIV2(sys_clk)
  );

  if (RootPort) begin : g_root_port
    logic unused_irq;
    assign unused_irq = ^irq_i;
    assign irq_ack_o  = '0;

    xdma_root_port u_xdma (
        `include "xdma_connections.svh"
    );
  end else begin : g_endpoint
    xdma_endpoint u_xdma (
        .usr_irq_req(irq_i),
        .usr_irq_ack(irq_ack_o),
        `include "xdma_connections.svh"
    );
  end
endmodule

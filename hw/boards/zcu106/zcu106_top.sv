// Job: the ZCU106's pins, joined to the shell.
// DS_HOST builds the endpoint, DS_SSD the root port and DS_DRAM the DDR4 controller. One that is
// left out stays in reset.
`include "lanes.svh"

module zcu106_top
  import ds_shell_pkg::*;
#(
    parameter int CoreMhz = 250
) (
`ifdef DS_HOST
    input  logic       host_refclk_p,
    input  logic       host_refclk_n,
    input  logic       host_perst_n,
    input  logic [`DS_HOST_LANES-1:0] host_rx_p,
    input  logic [`DS_HOST_LANES-1:0] host_rx_n,
    output logic [`DS_HOST_LANES-1:0] host_tx_p,
    output logic [`DS_HOST_LANES-1:0] host_tx_n,
`endif
`ifdef DS_SSD
    input  logic       ssd_refclk_p,
    input  logic       ssd_refclk_n,
    input  logic [`DS_SSD_LANES-1:0] ssd_rx_p,
    input  logic [`DS_SSD_LANES-1:0] ssd_rx_n,
    output logic [`DS_SSD_LANES-1:0] ssd_tx_p,
    output logic [`DS_SSD_LANES-1:0] ssd_tx_n,
`endif
`ifdef DS_DRAM
    input  logic        dram_clk_p,
    input  logic        dram_clk_n,
    output logic [16:0] dram_adr,
    output logic [ 1:0] dram_ba,
    output logic        dram_bg,
    output logic        dram_act_n,
    output logic        dram_cke,
    output logic        dram_cs_n,
    output logic        dram_odt,
    output logic        dram_ck_t,
    output logic        dram_ck_c,
    output logic        dram_reset_n,
    inout  wire  [ 7:0] dram_dm_dbi_n,
    inout  wire  [ 7:0] dram_dqs_t,
    inout  wire  [ 7:0] dram_dqs_c,
    inout  wire  [63:0] dram_dq,
`endif
    output logic       ssd_perst,
    output logic       second_slot_off,
    input  logic       clk_125_p,
    input  logic       clk_125_n,
    input  logic       uart_rx,
    output logic       uart_tx,
    output logic [7:0] led
);
  from_bridge_t from_host, from_ssd;
  to_bridge_t to_host, to_ssd;
  ds_axi_pkg::req_t to_dram;
  ds_axi_pkg::rsp_t from_dram;
  logic [63:0] serial;
  logic [47:0] now;
  logic [31:0] noise;
  logic [7:0] irq, irq_ack, console_data, typed, core_leds;
  logic [5:0] host_ltssm, ssd_ltssm;
  logic [1:0] ticking;
  logic board_clk, core_clk, host_clk, ssd_clk, locked, serial_ready, powered, perst_n, typed_valid;
  logic host_rst_n, ssd_rst_n, console_valid, console_ready, dram_clk, dram_rst_n, dram_ready;

  zcu106_clocks #(
      .CoreMhz(CoreMhz)
  ) u_clocks (
      .clk_125_p,
      .clk_125_n,
      .board_clk_o(board_clk),
      .core_clk_o (core_clk),
      .locked_o   (locked)
  );
  zcu106_serial u_serial (
      .clk_i   (board_clk),
      .rst_ni  (locked),
      .serial_o(serial),
      .ready_o (serial_ready)
  );
  zcu106_noise u_noise (.noise_o(noise));
  ds_sync u_powered (
      .clk_i(core_clk),
      .d_i  (serial_ready),
      .q_o  (powered)
  );
  ds_timer #(
      .Mhz(CoreMhz)
  ) u_timer (
      .clk_i (core_clk),
      .rst_ni(powered),
      .time_o(now)
  );
  ds_uart #(
      .Mhz(CoreMhz)
  ) u_uart (
      .clk_i  (core_clk),
      .rst_ni (powered),
      .valid_i(console_valid),
      .ready_o(console_ready),
      .data_i (console_data),
      .tx_o   (uart_tx)
  );
  ds_uart_receiver #(
      .Mhz(CoreMhz)
  ) u_receiver (
      .clk_i  (core_clk),
      .rst_ni (powered),
      .rx_i   (uart_rx),
      .valid_o(typed_valid),
      .data_o (typed)
  );
  ds_shell u_shell (
      .clk_i(core_clk),
      .rst_ni(serial_ready && perst_n),
      .time_i(now),
      .idle_o(),
      .noise_i(noise),
      .serial_i(serial),
      .ticking_o(ticking),
      .perst_o(ssd_perst),
      .console_valid_o(console_valid),
      .console_data_o(console_data),
      .console_ready_i(console_ready),
      .typed_valid_i(typed_valid),
      .typed_i(typed),
      .leds_o(core_leds),
      .host_clk_i(host_clk),
      .host_rst_ni(host_rst_n),
      .host_flr_i(1'b0),  // The bridge is built without FLR. A hot reset takes the link down.
      .host_ltssm_i(host_ltssm),
      .host_i(from_host),
      .host_o(to_host),
      .host_irq_o(irq),
      .host_irq_ack_i(irq_ack),
      .ssd_clk_i(ssd_clk),
      .ssd_rst_ni(ssd_rst_n),
      .ssd_ltssm_i(ssd_ltssm),
      .ssd_i(from_ssd),
      .ssd_o(to_ssd),
      .dram_clk_i(dram_clk),
      .dram_rst_ni(dram_rst_n),
      .dram_ready_i(dram_ready),
      .dram_req_o(to_dram),
      .dram_rsp_i(from_dram)
  );

  assign second_slot_off = 1'b1;
  // LED 7 needs no firmware. It blinks slowly if both bridges have a clock, and else fast.
  always_ff @(posedge core_clk) led <= {&ticking ? now[27] : now[24], core_leds[6:0]};

`ifdef DS_HOST
  assign perst_n = host_perst_n;

  zcu106_bridge #(
      .RootPort(1'b0),
      .Lanes(`DS_HOST_LANES)
  ) u_host (
      .refclk_p (host_refclk_p),
      .refclk_n (host_refclk_n),
      .rx_p     (host_rx_p),
      .rx_n     (host_rx_n),
      .tx_p     (host_tx_p),
      .tx_n     (host_tx_n),
      .rst_ni   (host_perst_n),
      .clk_o    (host_clk),
      .rst_no   (host_rst_n),
      .ltssm_o  (host_ltssm),
      .bus_i    (to_host),
      .bus_o    (from_host),
      .irq_i    (irq),
      .irq_ack_o(irq_ack)
  );
`else
  logic unused_host;
  assign unused_host = ^{to_host, irq};
  assign host_ltssm = '0;
  assign {perst_n, host_clk, host_rst_n, from_host, irq_ack} = {
    1'b1, core_clk, 1'b0, from_bridge_t'(0), 8'd0
  };
`endif

`ifdef DS_SSD
  // Firmware resets the root port along with the SSD, since nothing else frees it after a
  // configuration access that lost its link.
  zcu106_bridge #(
      .RootPort(1'b1),
      .Lanes(`DS_SSD_LANES)
  ) u_ssd (
      .refclk_p (ssd_refclk_p),
      .refclk_n (ssd_refclk_n),
      .rx_p     (ssd_rx_p),
      .rx_n     (ssd_rx_n),
      .tx_p     (ssd_tx_p),
      .tx_n     (ssd_tx_n),
      .rst_ni   (!ssd_perst),
      .clk_o    (ssd_clk),
      .rst_no   (ssd_rst_n),
      .ltssm_o  (ssd_ltssm),
      .bus_i    (to_ssd),
      .bus_o    (from_ssd),
      .irq_i    ('0),
      .irq_ack_o()
  );
`else
  logic unused_ssd;
  assign unused_ssd = ^to_ssd;
  assign ssd_ltssm = '0;
  assign {ssd_clk, ssd_rst_n, from_ssd} = {core_clk, 1'b0, from_bridge_t'(0)};
`endif

`ifdef DS_DRAM
  // A reset of the core may cut a burst short, so the controller starts again with it.
  zcu106_dram u_dram (
      .dram_clk_p,
      .dram_clk_n,
      .dram_adr,
      .dram_ba,
      .dram_bg,
      .dram_act_n,
      .dram_cke,
      .dram_cs_n,
      .dram_odt,
      .dram_ck_t,
      .dram_ck_c,
      .dram_reset_n,
      .dram_dm_dbi_n,
      .dram_dqs_t,
      .dram_dqs_c,
      .dram_dq,
      .rst_ni (serial_ready && perst_n),
      .clk_o  (dram_clk),
      .rst_no (dram_rst_n),
      .ready_o(dram_ready),
      .req_i  (to_dram),
      .rsp_o  (from_dram)
  );
`else
  logic unused_dram;
  assign unused_dram = ^to_dram;
  assign {dram_clk, dram_rst_n, dram_ready, from_dram} = {core_clk, 2'b00, ds_axi_pkg::rsp_t'(0)};
`endif
endmodule

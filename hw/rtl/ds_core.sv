// Job: the whole card between its two PCIe bridges and its DRAM controller, with no vendor's parts.
module ds_core
  import ds_axi_pkg::beat_t;
  import ds_counters_pkg::*;
  import ds_common_pkg::*;
  import ds_dram_pkg::*;
  import ds_dma_pkg::*;
  import ds_host_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_observe_pkg::*;
  import ds_control_pkg::*;
#(
    parameter FirmwareFile = "firmware.hex"  // 32-bit words for $readmemh; "" loads nothing.
) (
    input  logic                  clk_i,
    input  logic                  cpu_clk_i,  // The same clock. Only a simulator tells them apart.
    input  logic                  rst_ni,  // Power-on or PERST; erases the key.
    input  logic [47:0]           time_i,  // In units of 4 ns.
    output logic                  idle_o,  // Only an input or a timer can end it.
    input  logic [31:0]           entropy_i,
    input  logic [63:0]           serial_i,
    // The endpoint bridge. BAR0 arrives at address 0, and BAR4 at 0x2000_0000.
    input  logic                  host_link_up_i,
    input  logic                  host_reset_i,  // FLR or hot reset; keeps the key.
    input  ds_axi_pkg::req_t      host_in_req_i,
    output ds_axi_pkg::rsp_t      host_in_rsp_o,
    output ds_axi_pkg::req_t      host_out_req_o,
    input  ds_axi_pkg::rsp_t      host_out_rsp_i,
    output ds_axi_pkg::lite_req_t host_ctl_req_o,
    input  ds_axi_pkg::lite_rsp_t host_ctl_rsp_i,
    output logic [7:0]            irq_req_o,
    input  logic [7:0]            irq_ack_i,
    // The root port bridge.
    input  logic                  ssd_link_up_i,
    output logic                  ssd_reset_o,
    input  ds_axi_pkg::req_t      ssd_in_req_i,
    output ds_axi_pkg::rsp_t      ssd_in_rsp_o,
    output ds_axi_pkg::req_t      ssd_out_req_o,
    input  ds_axi_pkg::rsp_t      ssd_out_rsp_i,
    output ds_axi_pkg::lite_req_t ssd_ctl_req_o,
    input  ds_axi_pkg::lite_rsp_t ssd_ctl_rsp_i,
    // The DRAM controller: 512 MiB. A board without one holds dram_ready_i low.
    input  logic                  dram_ready_i,
    output ds_axi_pkg::req_t      dram_req_o,
    input  ds_axi_pkg::rsp_t      dram_rsp_i,
    output logic                  console_valid_o,
    output logic [7:0]            console_data_o,
    input  logic                  console_ready_i,
    input  logic                  typed_valid_i,
    input  logic [7:0]            typed_i,
    // Only for the links' histories. Index 0 is the host's bridge, and 1 the SSD's.
    input  logic [1:0][5:0]       ltssm_i,
    input  logic [1:0]            ticking_i,
    output logic [7:0]            leds_o
);
  // Longer than any stretch in which work moves on without one of the `moving` signals showing it.
  localparam int SettleCycles = 32;

  // Between the host's commands and the engine.
  io_req_t read_req, write_req;
  io_rsp_t read_rsp, write_rsp;
  sync_req_t sync_req;
  row_update_t synced;
  window_access_t window_access;
  data_t window_answer;
  // Host memory.
  small_dma_req_t queue_req, list_req, entry_req, firmware_req;
  block_dma_req_t data_req;
  dma_rsp_t queue_rsp, list_rsp, entry_rsp, firmware_rsp, data_rsp;
  // Between the engine, the SSD and DRAM.
  ssd_req_t ssd_req[SsdLanes];
  ssd_rsp_t ssd_rsp[SsdLanes];
  slot_dma_req_t slots_req;
  slot_dma_rsp_t slots_rsp;
  dram_requests_t dram_requests;
  dram_answers_t dram_answers;
  // Firmware's.
  word_access_t control_access, diagnostics_access, host_doorbell, ssd_doorbell;
  word_t control_word, diagnostics_word;
  board_t board;
  pins_t pins;
  controller_t controller;
  shown_t shown;
  host_control_t host_control;
  host_status_t host_status;
  engine_control_t engine_control;
  engine_status_t engine_status;
  key_store_t key_store;
  ssd_control_t ssd_control;
  ssd_status_t ssd_status;
  bus_req_t bus_req;
  bus_rsp_t bus_rsp;
  ram_req_t scratch_req, shared_req;
  pages_rsp_t scratch_rsp;
  ram_write_t command_beat;
  data_t shared_data;
  // What is watched.
  activity_t host, dma, engine, ssd, all;
  command_log_t command_log;
  table_req_t table_req;
  table_rsp_t table_rsp;
  count_t count;
  counter_read_t counter_read;
  peek_req_t peek_req;
  peek_rsp_t peek_rsp;
  dram_lane_req_t dram_test_req;
  dram_lane_rsp_t dram_test_rsp;
  logic testing, moving;
  beat_t shown_region;
  logic [31:0] counter_word;
  logic [Queues-1:0] posted, masked;
  logic [5:0] settled_q;
  logic function_reset_q, dram_port_rst_nq, wake, asleep, halted, raised, ssd_doorbell_ready;

  assign board = '{
          entropy: entropy_i,
          serial: serial_i,
          host_link_up: host_link_up_i,
          ssd_link_up: ssd_link_up_i,
          dram_ready: dram_ready_i,
          function_reset: function_reset_q,
          typed: typed_valid_i
      };
  assign ssd_reset_o = pins.ssd_reset;
  assign leds_o = pins.leds;
  assign console_valid_o = pins.console_valid;
  assign console_data_o = pins.console_data;
  assign all = host | dma | engine | ssd;
  assign moving = all.moving || table_req.reading || testing;
  assign idle_o = settled_q == 6'(SettleCycles);

  always_ff @(posedge clk_i) begin
    // A new key drops any part of a page that the last engine left. The bus is long idle by then.
    dram_port_rst_nq <= rst_ni && !engine_control.crypto.load;
    function_reset_q <= host_reset_i || !host_link_up_i;
    if (!rst_ni || !(asleep || halted) || moving) settled_q <= '0;
    else if (!idle_o) settled_q <= settled_q + 1'b1;
  end

  ds_host_registers u_host_registers (
      .clk_i,
      .rst_ni,
      .time_i,
      .function_reset_i(function_reset_q || !rst_ni),
      .dram_ready_i,
      .req_i(host_in_req_i),
      .rsp_o(host_in_rsp_o),
      .peek_i(peek_req),
      .peek_o(peek_rsp),
      .shown_i(shown),
      .status_o(controller),
      .doorbell_o(host_doorbell),
      .masked_o(masked),
      .table_req_o(table_req),
      .table_rsp_i(table_rsp),
      .region_i(shown_region),
      .window_o(window_access),
      .window_answer_i(window_answer),
      .bad_page_i(engine_status.memory.bad_page),
      .read_refused_i(engine_status.memory.read_refused)
  );
  ds_host u_host (
      .clk_i,
      .rst_ni,
      .control_i(host_control),
      .status_o(host_status),
      .activity_o(host),
      .doorbell_i(host_doorbell),
      .posted_o(posted),
      .queue_req_o(queue_req),
      .queue_rsp_i(queue_rsp),
      .list_req_o(list_req),
      .list_rsp_i(list_rsp),
      .read_req_o(read_req),
      .read_rsp_i(read_rsp),
      .write_req_o(write_req),
      .write_rsp_i(write_rsp),
      .sync_req_o(sync_req),
      .synced_i(synced),
      .command_beat_o(command_beat),
      .log_o(command_log),
      .shown_row_i(table_req.addr[11:4]),
      .shown_o(shown_region)
  );
  ds_interrupts u_interrupts (
      .clk_i,
      .rst_ni,
      .stopped_i(function_reset_q),
      .posted_i(posted),
      .masked_i(masked),
      .request_o(irq_req_o),
      .acknowledge_i(irq_ack_i),
      .raised_o(raised)
  );
  ds_dma u_dma (
      .clk_i,
      .rst_ni,
      .time_i,
      .link_up_i(host_link_up_i),
      .activity_o(dma),
      .queue_req_i(queue_req),
      .queue_rsp_o(queue_rsp),
      .list_req_i(list_req),
      .list_rsp_o(list_rsp),
      .entry_req_i(entry_req),
      .entry_rsp_o(entry_rsp),
      .firmware_req_i(firmware_req),
      .firmware_rsp_o(firmware_rsp),
      .data_req_i(data_req),
      .data_rsp_o(data_rsp),
      .req_o(host_out_req_o),
      .rsp_i(host_out_rsp_i)
  );
  ds_engine u_engine (
      .clk_i,
      .card_rst_ni(rst_ni),
      .time_i,
      .activity_o(engine),
      .control_i(engine_control),
      .key_store_i(key_store),
      .status_o(engine_status),
      .scratch_req_o(scratch_req),
      .scratch_rsp_i(scratch_rsp),
      .read_req_i(read_req),
      .read_rsp_o(read_rsp),
      .write_req_i(write_req),
      .write_rsp_o(write_rsp),
      .sync_req_i(sync_req),
      .synced_o(synced),
      .window_i(window_access),
      .window_answer_o(window_answer),
      .data_req_o(data_req),
      .data_rsp_i(data_rsp),
      .entry_req_o(entry_req),
      .entry_rsp_i(entry_rsp),
      .ssd_req_o(ssd_req),
      .ssd_rsp_i(ssd_rsp),
      .slots_req_i(slots_req),
      .slots_rsp_o(slots_rsp),
      .dram_o(dram_requests),
      .dram_i(dram_answers)
  );
  ds_dram_port u_dram (
      .clk_i,
      .rst_ni(dram_port_rst_nq),
      .requests_i(dram_requests),
      .answers_o(dram_answers),
      .test_i(dram_test_req),
      .test_o(dram_test_rsp),
      .req_o(dram_req_o),
      .rsp_i(dram_rsp_i)
  );
  ds_ssd_host u_ssd (
      .clk_i,
      .rst_ni,
      .control_i(ssd_control),
      .status_o(ssd_status),
      .activity_o(ssd),
      .req_i(ssd_req),
      .rsp_o(ssd_rsp),
      .slots_req_o(slots_req),
      .slots_rsp_i(slots_rsp),
      .shared_req_i(shared_req),
      .shared_data_o(shared_data),
      .in_req_i(ssd_in_req_i),
      .in_rsp_o(ssd_in_rsp_o),
      .doorbell_o(ssd_doorbell),
      .doorbell_ready_i(ssd_doorbell_ready)
  );
  ds_cpu #(
      .FirmwareFile(FirmwareFile)
  ) u_cpu (
      .clk_i,
      .cpu_clk_i,
      .rst_ni,
      .control_o(control_access),
      .control_word_i(control_word),
      .diagnostics_o(diagnostics_access),
      .diagnostics_word_i(diagnostics_word),
      .wake_i(wake),
      .asleep_o(asleep),
      .halted_o(halted),
      .scratch_req_i(scratch_req),
      .scratch_rsp_o(scratch_rsp),
      .shared_req_o(shared_req),
      .shared_data_i(shared_data),
      .command_beat_i(command_beat),
      .counter_read_o(counter_read),
      .counter_word_i(counter_word)
  );
  ds_control u_control (
      .clk_i,
      .rst_ni,
      .time_i,
      .board_i(board),
      .busy_i(all.busy),
      .access_i(control_access),
      .word_o(control_word),
      .halted_i(halted),
      .wake_o(wake),
      .controller_i(controller),
      .shown_o(shown),
      .host_o(host_control),
      .host_i(host_status),
      .dma_req_o(firmware_req),
      .dma_rsp_i(firmware_rsp),
      .engine_o(engine_control),
      .key_store_o(key_store),
      .engine_i(engine_status),
      .ssd_o(ssd_control),
      .ssd_i(ssd_status),
      .bus_req_o(bus_req),
      .bus_rsp_i(bus_rsp),
      .count_o(count),
      .pins_o(pins),
      .console_ready_i
  );
  ds_bridge_buses u_buses (
      .clk_i,
      .rst_ni,
      .ssd_link_up_i,
      .bus_req_i(bus_req),
      .bus_rsp_o(bus_rsp),
      .doorbell_i(ssd_doorbell),
      .doorbell_ready_o(ssd_doorbell_ready),
      .host_ctl_req_o,
      .host_ctl_rsp_i,
      .ssd_ctl_req_o,
      .ssd_ctl_rsp_i,
      .ssd_out_req_o,
      .ssd_out_rsp_i
  );
  ds_diagnostics u_diagnostics (
      .clk_i,
      .rst_ni,
      .time_i,
      .moving_o(testing),
      .access_i(diagnostics_access),
      .word_valid_o(diagnostics_word.valid),
      .word_o(diagnostics_word.word),
      .typed_valid_i,
      .typed_i,
      .ltssm_i,
      .ticking_i,
      .link_up_i({ssd_link_up_i, host_link_up_i}),
      .ssd_reset_i(ssd_reset_o),
      .peek_o(peek_req),
      .peek_i(peek_rsp),
      .dram_o(dram_test_req),
      .dram_i(dram_test_rsp)
  );
  ds_observe u_observe (
      .clk_i,
      .rst_ni,
      .time_i,
      .events_i(all.events | events_t'(raised) << Interrupts),
      .count_i(count),
      .commands_i(command_log),
      .small_sectors_i(ssd_control.small_sectors),
      .ssd_req_i(ssd_in_req_i),
      .ssd_rsp_i(ssd_in_rsp_o),
      .table_req_i(table_req),
      .table_rsp_o(table_rsp),
      .counter_read_i(counter_read),
      .counter_word_o(counter_word)
  );
endmodule

// Job: the RISC-V core, its RAM, and its way to everything else. Bits 30:28 of an address choose:
// 0 RAM, 1 control registers, 2 sleep, 3 scratch page, 4 shared RAM, 5 commands, 6 counters.
// The diagnostics registers lie 4 KiB into the control registers' area.
// Latency: RAM answers at once, and the rest within six cycles. A load from sleep waits for wake_i.
module ds_cpu
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
  import ds_crypto_pkg::*;
  import ds_observe_pkg::*;
  import ds_control_pkg::*;
#(
    parameter FirmwareFile = ""
) (
    input  logic          clk_i,
    input  logic          cpu_clk_i,  // Of the core and its RAM alone.
    input  logic          rst_ni,
    output word_access_t  control_o,
    input  word_t         control_word_i,
    output word_access_t  diagnostics_o,
    input  word_t         diagnostics_word_i,
    input  logic          wake_i,
    output logic          asleep_o,
    output logic          halted_o,
    input  ram_req_t      scratch_req_i,  // The crypto block's side of the scratch page.
    output pages_rsp_t    scratch_rsp_o,
    output ram_req_t      shared_req_o,
    input  data_t         shared_data_i,
    input  ram_write_t    command_beat_i,
    output counter_read_t counter_read_o,
    input  logic [31:0]   counter_word_i
);
  typedef enum logic [2:0] {
    Ram,
    Control,
    Sleep,
    Scratch,
    Shared,
    Commands,
    Counters
  } area_e;

  area_e area_q;
  beat_t command_beat;
  logic [31:0] ram_addr, ram_data, ram_word, early_addr, early_data, addr_q, data_q, word_q;
  logic [3:0] ram_strb, early_strb, strb_q;
  logic [2:0] waited_q;
  logic valid, early_read, early_write, trapped, in_ram_q, ram_answered_q;
  // An access to anything but RAM.
  logic announced, open_q, starting_q, writes_q, answered_q, to_control_q, to_diagnostics_q;
  logic scratch_writes_q, scratch_reads_q, shared_reads_q, scratch_for_crypto;
  logic [9:2] counter_addr_q;
  ram_write_t page_write_q;
  ram_req_t scratch;
  data_t scratch_data;

  // The core announces each access a cycle ahead.
  assign announced = (early_read || early_write) && early_addr[30:28] != Ram;
  assign asleep_o = open_q && area_q == Sleep && !wake_i;
  assign counter_read_o = '{valid: open_q && area_q == Counters, addr: counter_addr_q};
  assign control_o = '{valid: to_control_q, write: writes_q, addr: addr_q, data: data_q};
  assign diagnostics_o = '{valid: to_diagnostics_q, write: writes_q, addr: addr_q, data: data_q};
  assign scratch.write = {scratch_writes_q, page_write_q[$bits(ram_write_t)-2:0]};
  assign shared_req_o.write = page_write_q;
  assign scratch.read = '{valid: scratch_reads_q, addr: addr_q[23:4]};
  assign shared_req_o.read = '{valid: shared_reads_q, addr: addr_q[23:4]};
  assign scratch_rsp_o = '{
          write_ready: !scratch.write.valid,
          read_ready: !scratch.read.valid,
          data: '{valid: scratch_for_crypto, data: scratch_data.data}
      };

  function automatic logic [31:0] word_of(beat_t beat);
    return beat[32*addr_q[3:2]+:32];
  endfunction

  picorv32 #(
      .ENABLE_COUNTERS(0),
      .ENABLE_COUNTERS64(0),
      .BARREL_SHIFTER(1),
      .ENABLE_MUL(1),
      .ENABLE_DIV(1)
  ) u_core (
      .clk(cpu_clk_i),
      .resetn(rst_ni),
      .trap(trapped),
      .mem_valid(valid),
      .mem_instr(),
      .mem_ready(ram_answered_q || answered_q),
      .mem_addr(ram_addr),
      .mem_wdata(ram_data),
      .mem_wstrb(ram_strb),
      .mem_rdata(in_ram_q ? ram_word : word_q),
      .mem_la_read(early_read),
      .mem_la_write(early_write),
      .mem_la_addr(early_addr),
      .mem_la_wdata(early_data),
      .mem_la_wstrb(early_strb),
      .pcpi_valid(),
      .pcpi_insn(),
      .pcpi_rs1(),
      .pcpi_rs2(),
      .pcpi_wr(1'b0),
      .pcpi_rd('0),
      .pcpi_wait(1'b0),
      .pcpi_ready(1'b0),
      .irq('0),
      .eoi(),
      .trace_valid(),
      .trace_data()
  );
  ds_ram #(
      .Width(32),
      .Depth(32768),
      .Lanes(4),
      .InitFile(FirmwareFile)
  ) u_ram (
      .clk_i(cpu_clk_i),
      .write_i(rst_ni && valid && in_ram_q ? ram_strb : '0),
      .write_addr_i(ram_addr[16:2]),
      .write_data_i(ram_data),
      .read_i(early_read),
      .read_addr_i(early_addr[16:2]),
      .read_data_o(ram_word)
  );
  ds_ram #(
      .Width(128),
      .Depth(Rows * 4)
  ) u_commands (
      .clk_i,
      .write_i(command_beat_i.valid),
      .write_addr_i(command_beat_i.addr[9:0]),
      .write_data_i(command_beat_i.data),
      .read_i(starting_q),
      .read_addr_i(addr_q[13:4]),
      .read_data_o(command_beat)
  );
  ds_page_ram #(
      .Lanes(16)
  ) u_scratch (
      .clk_i,
      .rst_ni,
      .first_write_i(scratch.write),
      .second_write_i(scratch_req_i.write),
      .first_read_i(scratch.read),
      .second_read_i(scratch_req_i.read),
      .first_valid_o(scratch_data.valid),
      .second_valid_o(scratch_for_crypto),
      .data_o(scratch_data.data)
  );

  always_ff @(posedge cpu_clk_i) begin
    ram_answered_q <= rst_ni && (early_read || early_write) && !announced;
    if (early_read || early_write) in_ram_q <= !announced;
`ifndef SYNTHESIS
    if (rst_ni) assert (!trapped) else $error("firmware trapped near %h", u_core.reg_pc);
`endif
  end

  always_ff @(posedge clk_i) begin
    halted_o           <= trapped;
    scratch_writes_q   <= 1'b0;
    page_write_q.valid <= 1'b0;
    if (starting_q && writes_q) begin
      scratch_writes_q <= area_q == Scratch;
      page_write_q <= '{
          valid: area_q == Shared,
          addr: addr_q[23:4],
          strb: 16'(strb_q) << 4 * addr_q[3:2],
          data: {4{data_q}}
      };
    end

    answered_q <= 1'b0;
    if (answered_q) {open_q, waited_q} <= '0;
    else if (open_q) begin
      if (waited_q != '1) waited_q <= waited_q + 1'b1;
      unique case (area_q)
        Control: {answered_q, word_q} <= addr_q[12] ? diagnostics_word_i : control_word_i;
        Sleep: {answered_q, word_q} <= {wake_i, 32'd0};
        Scratch: {answered_q, word_q} <= {scratch_data.valid, word_of(scratch_data.data)};
        Shared: {answered_q, word_q} <= {shared_data_i.valid, word_of(shared_data_i.data)};
        Commands: {answered_q, word_q} <= {waited_q[0], word_of(command_beat)};
        default: begin
          counter_addr_q       <= addr_q[9:2];
          {answered_q, word_q} <= {waited_q[2], counter_word_i};
        end
      endcase
      if (writes_q) answered_q <= 1'b1;
    end

    {starting_q, to_control_q, to_diagnostics_q, scratch_reads_q, shared_reads_q} <= '0;
    if (announced) begin
      automatic area_e area = area_e'(early_addr[30:28]);
      {open_q, starting_q} <= '1;
      to_control_q         <= area == Control && !early_addr[12];
      to_diagnostics_q     <= area == Control && early_addr[12];
      scratch_reads_q      <= area == Scratch && early_read;
      shared_reads_q       <= area == Shared && early_read;
      area_q               <= area;
      addr_q               <= early_addr;
      writes_q             <= early_write;
      strb_q               <= early_strb;
      data_q               <= early_data;
    end
    if (!rst_ni) {open_q, answered_q, waited_q} <= '0;
  end
endmodule

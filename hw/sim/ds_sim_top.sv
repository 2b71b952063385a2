// Job: present ds_core to the C++ models.
// Each bus is flattened to the byte layout of its struct in bridge/axi.h; index 0 is the host's
// bridge and 1 the SSD's. Every change of tick_i is one clock cycle, and the other inputs are
// registered on it: they are what the models drive in the next cycle. So a cycle costs one
// evaluation, and no logic of the core depends on a top-level input.
// With cpu_alone_i, that cycle is only the CPU's, which costs far less.
// DS_OWN_CLOCK puts the board's shell between the core and the models.
`ifdef DS_OWN_CLOCK
`define DS_CORE ds_sim_shell
`define DS_CPU u_core.u_shell.u_core.u_cpu
`else
`define DS_CORE ds_core
`define DS_CPU u_core.u_cpu
`endif
module ds_sim_top (
    input  logic         tick_i,
    input  logic         cpu_alone_i,
    input  logic         rst_ni,
    input  logic [ 47:0] time_i,
    input  logic [ 31:0] entropy_i,
    input  logic [ 63:0] serial_i,
    input  logic [  1:0] link_up_i,
    input  logic [  1:0] ticking_i,
    input  logic [ 11:0] ltssm_i,
    input  logic         console_ready_i,
    input  logic         typed_valid_i,
    input  logic [  7:0] typed_i,
    input  logic         host_reset_i,
    input  logic [  7:0] irq_ack_i,
    input  logic [447:0] in_req_i       [2],
    input  logic [223:0] out_rsp_i      [2],
    input  logic [ 95:0] ctl_rsp_i      [2],
    input  logic         dram_ready_i,
    input  logic [223:0] dram_rsp_i,
    output logic [447:0] dram_req_o,
    output logic [223:0] in_rsp_o       [2],
    output logic [447:0] out_req_o      [2],
    output logic [159:0] ctl_req_o      [2],
    output logic [  7:0] irq_req_o,
    output logic         ssd_reset_o,
    output logic         idle_o,
    output logic         cpu_alone_o,  // All else is at rest, and the CPU keeps to its RAM.
    output logic         console_valid_o,
    output logic [  7:0] console_data_o,
    output logic [  7:0] leds_o
);
  import ds_axi_pkg::*;

  function automatic logic [127:0] flat_address(logic valid, address_t a);
    return {32'b0, 8'(valid), 8'(a.size), a.len, 8'(a.id), 64'(a.addr)};
  endfunction

  function automatic logic [447:0] flat_req(req_t r);
    return {
      16'b0,
      8'(r.r_ready),
      8'(r.b_ready),
      8'(r.w_last),
      8'(r.w_valid),
      r.w_strb,
      r.w_data,
      flat_address(r.ar_valid, r.ar),
      flat_address(r.aw_valid, r.aw)
    };
  endfunction

  function automatic logic [223:0] flat_rsp(rsp_t r);
    return {
      16'b0,
      8'(r.ar_ready),
      8'(r.w_ready),
      8'(r.aw_ready),
      8'(r.b_resp),
      8'(r.b_id),
      8'(r.b_valid),
      8'(r.r_last),
      8'(r.r_resp),
      8'(r.r_id),
      8'(r.r_valid),
      r.r_data
    };
  endfunction

  function automatic logic [159:0] flat_lite_req(lite_req_t r);
    return {
      16'b0,
      8'(r.r_ready),
      8'(r.ar_valid),
      8'(r.b_ready),
      8'(r.w_strb),
      8'(r.w_valid),
      8'(r.aw_valid),
      r.ar_addr,
      r.w_data,
      r.aw_addr
    };
  endfunction

  // verilator lint_off UNUSEDSIGNAL
  // The flat layouts pad each field to whole bytes.
  function automatic address_t to_address(logic [127:0] f);
    return '{addr: f[0+:AddrBits], id: f[64+:4], len: f[72+:8], size: f[80+:3]};
  endfunction

  function automatic req_t to_req(logic [447:0] f);
    return '{
        aw: to_address(f[0+:128]),
        aw_valid: f[88],
        ar: to_address(f[128+:128]),
        ar_valid: f[216],
        w_data: f[256+:128],
        w_strb: f[384+:16],
        w_valid: f[400],
        w_last: f[408],
        b_ready: f[416],
        r_ready: f[424]
    };
  endfunction

  function automatic rsp_t to_rsp(logic [223:0] f);
    return '{
        r_data: f[0+:128],
        r_valid: f[128],
        r_id: f[136+:4],
        r_resp: f[144+:2],
        r_last: f[152],
        b_valid: f[160],
        b_id: f[168+:4],
        b_resp: f[176+:2],
        aw_ready: f[184],
        w_ready: f[192],
        ar_ready: f[200]
    };
  endfunction

  function automatic lite_rsp_t to_lite_rsp(logic [95:0] f);
    return '{
        r_data: f[0+:32],
        r_valid: f[32],
        r_resp: f[40+:2],
        b_valid: f[48],
        b_resp: f[56+:2],
        aw_ready: f[64],
        w_ready: f[72],
        ar_ready: f[80]
    };
  endfunction
  // verilator lint_on UNUSEDSIGNAL

  logic clk, cpu_clk, tick_q, rst_nq, host_reset_q, dram_ready_q, console_ready_q, typed_valid_q;
  logic [47:0] time_q;
  logic [31:0] entropy_q;
  logic [63:0] serial_q;
  logic [11:0] ltssm_q;
  logic [1:0] link_up_q, ticking_q;
  logic [7:0] irq_ack_q, typed_q;
  req_t host_in_req_q, ssd_in_req_q, host_out_req, ssd_out_req, dram_req;
  rsp_t host_out_rsp_q, ssd_out_rsp_q, host_in_rsp, ssd_in_rsp, dram_rsp_q;
  lite_req_t host_ctl_req, ssd_ctl_req;
  lite_rsp_t host_ctl_rsp_q, ssd_ctl_rsp_q;

  string firmware;
  initial begin
    tick_q = 1'b0;
    rst_nq = 1'b0;
    if ($value$plusargs("firmware=%s", firmware)) $readmemh(firmware, `DS_CPU.u_ram.mem);
  end

  assign cpu_clk = tick_i ^ tick_q;
  always @(posedge cpu_clk) tick_q <= tick_i;

`ifdef DS_OWN_CLOCK
  assign clk = cpu_clk;
  assign cpu_alone_o = 1'b0;
`else
  // The CPU's next access comes at least this long after its last.
  localparam int AccessGap = 2;
  int unrest_q;

  assign clk = cpu_clk && !cpu_alone_i;
  // The rest runs from the cycle that announces an access, and so knows the time by then.
  assign cpu_alone_o = unrest_q == 0 && !`DS_CPU.open_q && !`DS_CPU.announced && !`DS_CPU.trapped;

  always @(posedge clk) begin
    automatic logic in_registers = `DS_CPU.open_q && `DS_CPU.area_q == `DS_CPU.Control;
    if (!rst_nq || u_core.moving || (in_registers && `DS_CPU.writes_q)) begin
      unrest_q <= u_core.SettleCycles;
    end else if (in_registers && unrest_q <= AccessGap) unrest_q <= AccessGap;
    else if (unrest_q != 0) unrest_q <= unrest_q - 1;
  end
`endif

  always @(posedge clk) begin
    rst_nq         <= rst_ni;
    time_q         <= time_i;
    entropy_q      <= entropy_i;
    serial_q       <= serial_i;
    link_up_q      <= link_up_i;
    host_reset_q   <= host_reset_i;
    irq_ack_q      <= irq_ack_i;
    host_in_req_q  <= to_req(in_req_i[0]);
    host_out_rsp_q <= to_rsp(out_rsp_i[0]);
    host_ctl_rsp_q <= to_lite_rsp(ctl_rsp_i[0]);
    ssd_in_req_q   <= to_req(in_req_i[1]);
    ssd_out_rsp_q  <= to_rsp(out_rsp_i[1]);
    ssd_ctl_rsp_q  <= to_lite_rsp(ctl_rsp_i[1]);
    dram_ready_q   <= dram_ready_i;
    dram_rsp_q     <= to_rsp(dram_rsp_i);

    {ticking_q, ltssm_q} <= {ticking_i, ltssm_i};
    {console_ready_q, typed_valid_q, typed_q} <= {console_ready_i, typed_valid_i, typed_i};
  end

  assign in_rsp_o[0]  = flat_rsp(host_in_rsp);
  assign out_req_o[0] = flat_req(host_out_req);
  assign ctl_req_o[0] = flat_lite_req(host_ctl_req);
  assign in_rsp_o[1]  = flat_rsp(ssd_in_rsp);
  assign out_req_o[1] = flat_req(ssd_out_req);
  assign ctl_req_o[1] = flat_lite_req(ssd_ctl_req);
  assign dram_req_o   = flat_req(dram_req);

  `DS_CORE #(
      .FirmwareFile("")
  ) u_core (
      .clk_i          (clk),
`ifndef DS_OWN_CLOCK
      .cpu_clk_i      (cpu_clk),
`endif
      .rst_ni         (rst_nq),
      .time_i         (time_q),
      .idle_o,
      .entropy_i      (entropy_q),
      .serial_i       (serial_q),
      .host_link_up_i (link_up_q[0]),
      .host_reset_i   (host_reset_q),
      .host_in_req_i  (host_in_req_q),
      .host_in_rsp_o  (host_in_rsp),
      .host_out_req_o (host_out_req),
      .host_out_rsp_i (host_out_rsp_q),
      .host_ctl_req_o (host_ctl_req),
      .host_ctl_rsp_i (host_ctl_rsp_q),
      .irq_req_o,
      .irq_ack_i      (irq_ack_q),
      .ssd_link_up_i  (link_up_q[1]),
      .ssd_reset_o,
      .ssd_in_req_i   (ssd_in_req_q),
      .ssd_in_rsp_o   (ssd_in_rsp),
      .ssd_out_req_o  (ssd_out_req),
      .ssd_out_rsp_i  (ssd_out_rsp_q),
      .ssd_ctl_req_o  (ssd_ctl_req),
      .ssd_ctl_rsp_i  (ssd_ctl_rsp_q),
      .dram_ready_i   (dram_ready_q),
      .dram_req_o     (dram_req),
      .dram_rsp_i     (dram_rsp_q),
      .console_valid_o,
      .console_data_o,
      .console_ready_i(console_ready_q),
      .typed_valid_i  (typed_valid_q),
      .typed_i        (typed_q),
      .ltssm_i        (ltssm_q),
      .ticking_i      (ticking_q),
      .leds_o
  );
endmodule

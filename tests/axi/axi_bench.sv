// The core, with each AXI signal on a wire of its own for cocotbext-axi. Beside it are the two
// movers of blocks, which in the core would need an SSD and an unlocked volume to start them.

// A bus that the bench answers. Its wires are public, so that Python can reach them.
module axi_answered (
    input  ds_axi_pkg::req_t req_i,
    output ds_axi_pkg::rsp_t rsp_o
);
  /*verilator public_flat_rw_on*/
  logic awvalid, awready, wvalid, wready, wlast, bvalid, bready;
  logic arvalid, arready, rvalid, rready, rlast;
  logic [47:0] awaddr, araddr;
  logic [3:0] awid, bid, arid, rid;
  logic [7:0] awlen, arlen;
  logic [2:0] awsize, arsize;
  logic [1:0] awburst = 2'b01, arburst = 2'b01, bresp, rresp;
  logic [127:0] wdata, rdata;
  logic [15:0] wstrb;
  /*verilator public_off*/
  assign {awvalid, awid, awaddr, awlen, awsize} = {req_i.aw_valid, req_i.aw};
  assign {arvalid, arid, araddr, arlen, arsize} = {req_i.ar_valid, req_i.ar};
  assign {wvalid, wdata, wstrb, wlast} = {req_i.w_valid, req_i.w_data, req_i.w_strb, req_i.w_last};
  assign {bready, rready} = {req_i.b_ready, req_i.r_ready};
  assign rsp_o = {awready, wready, bvalid, bid, bresp, arready, rvalid, rid, rdata, rresp, rlast};
endmodule

// A bus that the bench drives.
module axi_driven (
    output ds_axi_pkg::req_t req_o,
    input  ds_axi_pkg::rsp_t rsp_i
);
  /*verilator public_flat_rw_on*/
  logic awvalid, awready, wvalid, wready, wlast, bvalid, bready;
  logic arvalid, arready, rvalid, rready, rlast;
  logic [47:0] awaddr, araddr;
  logic [3:0] awid, bid, arid, rid;
  logic [7:0] awlen, arlen;
  logic [2:0] awsize, arsize;
  logic [1:0] awburst, arburst, bresp, rresp;
  logic [127:0] wdata, rdata;
  logic [15:0] wstrb;
  /*verilator public_off*/
  assign {req_o.aw_valid, req_o.aw} = {awvalid, awid, awaddr, awlen, awsize};
  assign {req_o.ar_valid, req_o.ar} = {arvalid, arid, araddr, arlen, arsize};
  assign {req_o.w_valid, req_o.w_data, req_o.w_strb, req_o.w_last} = {wvalid, wdata, wstrb, wlast};
  assign {req_o.b_ready, req_o.r_ready} = {bready, rready};
  assign {awready, wready, bvalid, bid, bresp, arready, rvalid, rid, rdata, rresp, rlast} = rsp_i;
endmodule

module axi_lite_answered (
    input  ds_axi_pkg::lite_req_t req_i,
    output ds_axi_pkg::lite_rsp_t rsp_o
);
  /*verilator public_flat_rw_on*/
  logic awvalid, awready, wvalid, wready, bvalid, bready, arvalid, arready, rvalid, rready;
  logic [31:0] awaddr, araddr, wdata, rdata;
  logic [3:0] wstrb;
  logic [1:0] bresp, rresp;
  /*verilator public_off*/
  assign {awvalid, awaddr, wvalid, wdata, wstrb, bready, arvalid, araddr, rready} = req_i;
  assign rsp_o = {awready, wready, bvalid, bresp, arready, rvalid, rdata, rresp};
endmodule

module axi_bench #(
    parameter int WithCore = 1
);
  import ds_axi_pkg::*;
  import ds_dma_pkg::*;
  import ds_dram_pkg::*;

  /*verilator public_flat_rw_on*/
  logic clk, rst_n;
  logic fetch_valid, fetch_ready, fetched_valid, fetched_last, fetched_ready;
  logic block_valid, block_ready, data_valid, data_ready, stored;
  logic [8:0] fetch_beats;
  logic [47:0] fetch_address, block_address, block_second_page;
  logic [127:0] fetched, data, dram_read_data, dram_write_data;
  logic dram_read_valid, dram_read_ready, dram_answered, dram_write_valid, dram_room, dram_written;
  logic [16:0] dram_page;
  logic [7:0] dram_beat;
  /*verilator public_off*/

  req_t host_in_req, host_out_req, ssd_in_req, dma_req, dram_req;
  rsp_t host_in_rsp, host_out_rsp, ssd_in_rsp, dma_rsp, dram_rsp;
  lite_req_t host_ctl_req;
  lite_rsp_t host_ctl_rsp;
  logic [47:0] time_q = '0;
  logic [7:0] irq, irq_q;

  axi_driven host_in (host_in_req, host_in_rsp);
  axi_driven ssd_in (ssd_in_req, ssd_in_rsp);
  axi_answered host_out (host_out_req, host_out_rsp);
  axi_answered dma (dma_req, dma_rsp);
  axi_answered dram (dram_req, dram_rsp);
  axi_lite_answered host_ctl (host_ctl_req, host_ctl_rsp);

  always_ff @(posedge clk) {time_q, irq_q} <= {time_q + 1'b1, irq & ~irq_q};

  if (WithCore) begin : g_core
    // Inputs that are left out are zero.
    ds_core u_core (
        .clk_i(clk),
        .cpu_clk_i(clk),
        .rst_ni(rst_n),
        .time_i(time_q),
        .host_link_up_i(1'b1),
        .host_in_req_i(host_in_req),
        .host_in_rsp_o(host_in_rsp),
        .host_out_req_o(host_out_req),
        .host_out_rsp_i(host_out_rsp),
        .host_ctl_req_o(host_ctl_req),
        .host_ctl_rsp_i(host_ctl_rsp),
        .irq_req_o(irq),
        .irq_ack_i(irq_q),
        .ssd_in_req_i(ssd_in_req),
        .ssd_in_rsp_o(ssd_in_rsp),
        .console_ready_i(1'b1)
    );
  end

  block_dma_req_t mover_req;
  dma_rsp_t mover_rsp;
  assign mover_req = '{
          read: '{valid: fetch_valid, id: '0, beats: fetch_beats, beat_addr: fetch_address[47:4]},
          beat_ready: fetched_ready,
          write: {block_valid, block_address[11:2], block_second_page[47:12], block_address[47:12]},
          data: {data_valid, data}
      };
  assign {fetch_ready, block_ready} = {mover_rsp.read_ready, mover_rsp.write_ready};
  assign {fetched_valid, fetched_last} = {mover_rsp.beat.valid, mover_rsp.beat.last};
  assign fetched = mover_rsp.beat.data;
  assign data_ready = mover_rsp.data_ready;
  assign stored = mover_rsp.done.valid && !mover_rsp.done.error;

  ds_dma u_dma (
      .clk_i(clk),
      .rst_ni(rst_n),
      .time_i(time_q),
      .link_up_i(1'b1),
      .data_req_i(mover_req),
      .data_rsp_o(mover_rsp),
      .req_o(dma_req),
      .rsp_i(dma_rsp)
  );

  dram_requests_t requests;
  dram_answers_t answers;
  always_comb begin
    requests = '0;
    requests.read[DramToCopier] = '{valid: dram_read_valid, page: dram_page, beat: dram_beat};
    requests.write[DramFromMemory] = {dram_write_valid, dram_page, dram_write_data};
  end
  assign dram_read_ready = answers.read_ready[DramToCopier];
  assign {dram_answered, dram_read_data} = {answers.read_valid[DramToCopier], answers.data};
  assign dram_room = answers.write_room[DramFromMemory];
  assign dram_written = answers.page_written[DramFromMemory];

  ds_dram_port u_dram_port (
      .clk_i(clk),
      .rst_ni(rst_n),
      .requests_i(requests),
      .answers_o(answers),
      .req_o(dram_req),
      .rsp_i(dram_rsp)
  );
endmodule

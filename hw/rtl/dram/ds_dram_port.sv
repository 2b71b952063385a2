// Job: share the one AXI port to the DRAM controller. Its answers are never kept waiting.
module ds_dram_port
  import ds_dram_pkg::*;
(
    input  logic             clk_i,
    input  logic             rst_ni,
    input  dram_requests_t   requests_i,
    output dram_answers_t    answers_o,
    input  dram_lane_req_t   test_i,
    output dram_lane_rsp_t   test_o,
    output ds_axi_pkg::req_t req_o,
    input  ds_axi_pkg::rsp_t rsp_i
);
  assign req_o.w_strb  = '1;
  assign req_o.b_ready = 1'b1;
  assign req_o.r_ready = 1'b1;
  assign test_o.data   = answers_o.data;

  ds_dram_reads #(
      .Readers(DramReaders + 1)
  ) u_reads (
      .clk_i,
      .rst_ni,
      .read_i({test_i.read, requests_i.read}),
      .ready_o({test_o.read_ready, answers_o.read_ready}),
      .valid_o({test_o.read_valid, answers_o.read_valid}),
      .data_o(answers_o.data),
      .ar_valid_o(req_o.ar_valid),
      .ar_o(req_o.ar),
      .rsp_i
  );
  ds_dram_writes #(
      .Writers(DramWriters + 1)
  ) u_writes (
      .clk_i,
      .rst_ni,
      .write_i({test_i.write, requests_i.write}),
      .room_o({test_o.write_room, answers_o.write_room}),
      .page_written_o({test_o.page_written, answers_o.page_written}),
      .aw_valid_o(req_o.aw_valid),
      .aw_o(req_o.aw),
      .w_valid_o(req_o.w_valid),
      .w_last_o(req_o.w_last),
      .w_data_o(req_o.w_data),
      .rsp_i
  );
endmodule

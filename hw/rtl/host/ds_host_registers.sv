// Job: all that the host can read or write: NVMe's registers and doorbells, and the management BAR.
// No write here reaches a key or firmware's registers.
module ds_host_registers
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
(
    input  logic              clk_i,
    input  logic              rst_ni,
    input  logic [47:0]       time_i,
    input  logic              function_reset_i,
    input  logic              dram_ready_i,
    input  ds_axi_pkg::req_t  req_i,
    output ds_axi_pkg::rsp_t  rsp_o,
    input  peek_req_t         peek_i,
    output peek_rsp_t         peek_o,
    input  shown_t            shown_i,
    output controller_t       status_o,
    output word_access_t      doorbell_o,
    output logic [Queues-1:0] masked_o,
    output table_req_t        table_req_o,
    input  table_rsp_t        table_rsp_i,
    input  beat_t             region_i,
    output window_access_t    window_o,
    input  data_t             window_answer_i,
    input  window_page_t      bad_page_i,
    input  logic              read_refused_i
);
  ds_nvme_regs_pkg::nvme__in_t nvme_in;
  ds_nvme_regs_pkg::nvme__out_t nvme;
  ds_management_regs_pkg::management__in_t management_in;
  ds_loan_regs_pkg::loan__in_t loan_in;
  ds_loan_regs_pkg::loan__out_t loan;
  word_access_t access;
  logic [31:0] nvme_word, management_word, loan_word;
  logic for_loan, loan_valid;
  logic for_nvme, for_doorbell, for_management, nvme_valid, management_valid, was_enabled_q;

  assign doorbell_o = {for_doorbell, access[$bits(access)-2:0]};
  assign masked_o = nvme.intms.mask.value;
  assign table_req_o.addr = access.addr[15:4];

  ds_host_port u_port (
      .clk_i,
      .rst_ni,
      .req_i,
      .rsp_o,
      .peek_i,
      .peek_o,
      .access_o(access),
      .nvme_o(for_nvme),
      .doorbell_o(for_doorbell),
      .management_o(for_management),
      .loan_o(for_loan),
      .word_valid_i(nvme_valid || management_valid || loan_valid),
      .word_i(nvme_valid ? nvme_word : loan_valid ? loan_word : management_word),
      .counters_i(table_rsp_i.counters),
      .region_i,
      .trace_i(table_rsp_i.trace),
      .tap_i(table_rsp_i.tap),
      .window_o,
      .window_answer_i,
      .busy_o(table_req_o.reading)
  );
  ds_nvme_regs u_nvme (
      .clk(clk_i),
      .rst(!rst_ni),
      .s_cpuif_req(for_nvme),
      .s_cpuif_req_is_wr(access.write),
      .s_cpuif_addr(access.addr[5:0]),
      .s_cpuif_wr_data(access.data),
      .s_cpuif_wr_biten('1),
      .s_cpuif_req_stall_wr(),
      .s_cpuif_req_stall_rd(),
      .s_cpuif_rd_ack(nvme_valid),
      .s_cpuif_rd_err(),
      .s_cpuif_rd_data(nvme_word),
      .s_cpuif_wr_ack(),
      .s_cpuif_wr_err(),
      .hwif_in(nvme_in),
      .hwif_out(nvme)
  );
  ds_management_regs u_management (
      .clk(clk_i),
      .rst(!rst_ni),
      .s_cpuif_req(for_management),
      .s_cpuif_req_is_wr(access.write),
      .s_cpuif_addr(access.addr[5:0]),
      .s_cpuif_wr_data(access.data),
      .s_cpuif_wr_biten('1),
      .s_cpuif_req_stall_wr(),
      .s_cpuif_req_stall_rd(),
      .s_cpuif_rd_ack(management_valid),
      .s_cpuif_rd_err(),
      .s_cpuif_rd_data(management_word),
      .s_cpuif_wr_ack(),
      .s_cpuif_wr_err(),
      .hwif_in(management_in)
  );
  ds_loan_regs u_loan (
      .clk(clk_i),
      .rst(!rst_ni),
      .s_cpuif_req(for_loan),
      .s_cpuif_req_is_wr(access.write),
      .s_cpuif_addr(access.addr[3:0]),
      .s_cpuif_wr_data(access.data),
      .s_cpuif_wr_biten('1),
      .s_cpuif_req_stall_wr(),
      .s_cpuif_req_stall_rd(),
      .s_cpuif_rd_ack(loan_valid),
      .s_cpuif_rd_err(),
      .s_cpuif_rd_data(loan_word),
      .s_cpuif_wr_ack(),
      .s_cpuif_wr_err(),
      .hwif_in(loan_in),
      .hwif_out(loan)
  );

  assign loan_in.loan_state.holding.next  = shown_i.loan_holding;
  assign loan_in.loan_state.answered.next = shown_i.loan_answered;

  always_comb begin
    nvme_in.function_reset   = function_reset_i;
    nvme_in.csts.status.next = shown_i.csts | {2'b00, shown_i.halted, 1'b0};
    nvme_in.intms.mask.we    = (nvme.intmc.req && nvme.intmc.req_is_wr) || status_o.stopped;
    nvme_in.intms.mask.next  = status_o.stopped ? '0 : masked_o & ~nvme.intmc.wr_data.mask;
    nvme_in.intmc.rd_ack     = nvme.intmc.req && !nvme.intmc.req_is_wr;
    nvme_in.intmc.wr_ack     = nvme.intmc.req && nvme.intmc.req_is_wr;
    nvme_in.intmc.rd_data    = 32'(masked_o);
  end

  always_comb begin
    management_in.state.state.next = shown_i.state[7:0];
    management_in.state.reason.next = shown_i.state[15:8];
    management_in.state.flags.next = shown_i.state[31:16];
    management_in.host_link.value.next = shown_i.host_link;
    management_in.ssd_link.value.next = shown_i.ssd_link;
    management_in.build.cache_kib.next = BuildWord[11:0];
    management_in.build.cache_ways.next = BuildWord[16:12];
    management_in.build.cache_policy.next = BuildWord[18:17];
    management_in.build.write_buffer.next = BuildWord[23:19];
    management_in.build.dram_queue.next = BuildWord[29:24];
    management_in.build.hls.next = BuildWord[30];
    management_in.build.lab.next = BuildWord[31];
    management_in.dram_queue_kib.value.next = ds_params_pkg::DramQueueKib;
    management_in.trace_count.value.next = table_rsp_i.trace_count;
    management_in.last_bad_block.value.next = shown_i.bad_block;
    management_in.uptime.value.next = time_i[39:8];
    management_in.last_bad_page.value.next = 32'(bad_page_i);
    management_in.refused_memory_reads.value.incr = read_refused_i;
    management_in.memory_pages.value.next = 32'(dram_ready_i) << $bits(window_page_t);
  end

  assign status_o = '{
          stopped: function_reset_i || (was_enabled_q && !nvme.cc.en.value),
          configured: nvme.cc.en.swmod || loan.loan_request.ticket.swmod,
          cc: {
            8'd0,
            nvme.cc.iocqes.value,
            nvme.cc.iosqes.value,
            nvme.cc.shn.value,
            nvme.cc.ams.value,
            nvme.cc.mps.value,
            nvme.cc.css.value,
            3'd0,
            nvme.cc.en.value
          },
          aqa: {4'd0, nvme.aqa.acqs.value, 4'd0, nvme.aqa.asqs.value},
          asq: {nvme.asq_high.address.value, nvme.asq_low.page.value, 12'd0},
          acq: {nvme.acq_high.address.value, nvme.acq_low.page.value, 12'd0},
          loan_list: {loan.loan_list_high.value.value, loan.loan_list_low.value.value},
          loan_request: {
            loan.loan_request.ticket.value,
            6'd0,
            loan.loan_request.action.value,
            3'd0,
            loan.loan_request.descriptors.value
          }
      };

  always_ff @(posedge clk_i) was_enabled_q <= nvme.cc.en.value;
endmodule

// Job: serve Flush commands and FUA writes. All that wait together share one flush.
// Latency: that flush's, and the rest of one that is under way.
module ds_sync_rows
  import ds_host_pkg::*;
  import ds_meta_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  sync_req_t   req_i,
    output row_update_t update_o,
    output flush_req_t  flush_req_o,
    input  flush_rsp_t  flush_rsp_i
);
  row_ref_t next;
  row_count_t waiting_q, batch_q;
  logic starting, answering_q, answered;

  assign flush_req_o = '{valid: waiting_q != '0, done_ready: batch_q == '0};
  assign starting = flush_req_o.valid && flush_rsp_i.ready;
  assign answered = update_o.valid && req_i.update_ready;
  assign update_o = '{
          valid: answering_q,
          step: RowFinished,
          row: next.row,
          status: flush_rsp_i.failed ? StatusWriteFault : StatusOk,
          block: '0
      };

  ds_fifo #(
      .T(row_ref_t),
      .Depth(Rows),
      .NeverFull(1'b1)
  ) u_rows (
      .clk_i,
      .rst_ni,
      .in_i(req_i.row),
      .ready_o(),
      .out_o(next),
      .ready_i(answered)
  );

  always_ff @(posedge clk_i) begin
    waiting_q <= (starting ? '0 : waiting_q) + row_count_t'(req_i.row.valid);
    answering_q <= rst_ni && flush_rsp_i.done && batch_q != '0 && !answered;
    if (starting) batch_q <= waiting_q;
    if (answered) batch_q <= batch_q - 1'b1;
    if (!rst_ni) begin
      waiting_q <= '0;
      batch_q   <= '0;
    end
  end
endmodule

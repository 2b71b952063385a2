// Job: turn firmware's scan of some lines of the table into one job for each.
// Latency: seven cycles a job, with up to 16 on their way.
module ds_table_scanner
  import ds_format_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  table_step_t step_i,
    input  logic        stop_i,
    output table_job_t  job_o,
    input  logic        taken_i,  // Even if a stop has withdrawn it since.
    input  logic        done_i,
    output logic        idle_o
);
  table_op_e op_q;
  node_index_t line_q;
  logic [26:0] left_q;  // Less one, so that its sign ends the scan.
  logic [4:0] open_q;

  assign idle_o = left_q[26] && open_q == '0 && !taken_i;
  assign job_o = '{
          ticket: '{
              valid: !left_q[26] && !open_q[4],
              from: sender(ByLookup, '0),
              index: {line_q, 7'd0},
              default: '0
          },
          op: op_q,
          first_look: 1'b0
      };

  always_ff @(posedge clk_i) begin
    if (taken_i) begin
      automatic logic [3:0] lines = op_q == ClearLines ? 4'(LinesCleared) : 4'd1;
      line_q <= line_q + node_index_t'(lines);
      left_q <= left_q - 27'(lines);
    end
    if (step_i.go) begin
      op_q   <= table_op_e'({1'b0, step_i.op});
      line_q <= step_i.first;
      left_q <= 27'(step_i.count) - 1'b1;
    end
    if (taken_i != done_i) open_q <= taken_i ? open_q + 1'b1 : open_q - 1'b1;
    if (stop_i || !rst_ni) left_q <= '1;
    if (!rst_ni) open_q <= '0;
  end
endmodule

// Job: time each command, and keep the last 256 that finished.
// Latency: two cycles.
module ds_trace
  import ds_axi_pkg::beat_t;
  import ds_host_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic [31:0] now_i,
    input  command_t    started_i,
    input  completion_t finished_i,
    input  command_t    finished_command_i,
    output logic        latency_valid_o,
    output logic        latency_write_o,
    output logic [23:0] latency_o,
    output logic [31:0] count_o,
    input  logic [7:0]  shown_row_i,
    output beat_t       shown_o
);
  logic [23:0] started_at[Rows];
  beat_t event_q, stored;
  logic event_valid_q, wrapped_q, filled_q;

  ds_ram #(
      .Width(128),
      .Depth(256)
  ) u_events (
      .clk_i,
      .write_i(event_valid_q),
      .write_addr_i(count_o[7:0]),
      .write_data_i(event_q),
      .read_i(1'b1),
      .read_addr_i(shown_row_i),
      .read_data_o(stored)
  );

  assign shown_o   = filled_q ? stored : '0;
  assign latency_o = event_q[95:72];

  always_ff @(posedge clk_i) begin
    if (event_valid_q) begin
      count_o <= count_o + 1'b1;
      if (count_o[7:0] == '1) wrapped_q <= 1'b1;
    end
    filled_q        <= wrapped_q || shown_row_i < count_o[7:0];
    event_valid_q   <= finished_i.valid;
    latency_valid_o <= finished_i.valid && finished_command_i.blocks != '0 &&
        finished_command_i.opcode inside {NvmeRead, NvmeWrite};
    if (finished_i.valid) begin
      // The layout is that of `trace` in dshield.rdl.
      event_q <= {
        now_i,
        {now_i[23:0] - started_at[finished_i.row], 2'd0, finished_command_i.blocks},
        finished_command_i.block,
        {1'b0, finished_i.status, 5'd0, finished_command_i.queue, finished_command_i.opcode}
      };
      latency_write_o <= finished_command_i.opcode == NvmeWrite;
    end
    if (started_i.valid) started_at[started_i.row] <= now_i[23:0];
    if (!rst_ni) begin
      count_o       <= '0;
      wrapped_q     <= 1'b0;
      event_valid_q <= 1'b0;
    end
  end
endmodule

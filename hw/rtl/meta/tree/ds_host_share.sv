// Job: let the entry port and the table's states share one port to host memory.
// Latency: one cycle for a request. Each user sees only its own beats and acknowledgements.
// Backpressure: user 0 goes first.
module ds_host_share
  import ds_dma_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_ni,
    input  small_dma_req_t req_i[2],
    output dma_rsp_t       rsp_o[2],
    output small_dma_req_t host_req_o,
    input  dma_rsp_t       host_rsp_i
);
  logic [1:0] unacknowledged;  // Valid, and whose.
  dma_read_t read_q;
  dma_small_t write_q;
  logic reader, writer, writing, acknowledged;

  assign reader = !req_i[0].read.valid;
  assign writer = !req_i[0].write.valid;
  assign writing = req_i[writer].write.valid && !write_q.valid;
  assign acknowledged = host_rsp_i.done.valid && host_rsp_i.done.writer == WriteEntry;
  assign host_req_o = '{
          read: read_q,
          beat_ready: req_i[host_rsp_i.beat.id[0]].beat_ready,
          write: write_q
      };

  always_comb begin
    for (int user = 0; user < 2; user++) begin
      rsp_o[user] = host_rsp_i;
      rsp_o[user].read_ready = !read_q.valid && reader == user[0];
      rsp_o[user].write_ready = !write_q.valid && writer == user[0];
      rsp_o[user].beat.valid = host_rsp_i.beat.valid && host_rsp_i.beat.reader == ReadEntry &&
          host_rsp_i.beat.id[0] == user[0];
      rsp_o[user].done.valid = acknowledged && unacknowledged[0] == user[0];
    end
  end

  always_ff @(posedge clk_i) begin
    if (host_rsp_i.read_ready) read_q.valid <= 1'b0;
    if (host_rsp_i.write_ready) write_q.valid <= 1'b0;
    if (req_i[reader].read.valid && !read_q.valid) begin
      read_q    <= req_i[reader].read;
      read_q.id <= $bits(read_q.id)'(reader);
    end
    if (writing) write_q <= req_i[writer].write;
    if (!rst_ni) {read_q.valid, write_q.valid} <= '0;
  end

  ds_fifo #(
      .T(logic [1:0]),
      .Depth(64),
      .NeverFull(1'b1)
  ) u_writers (
      .clk_i,
      .rst_ni,
      .in_i({writing, writer}),
      .ready_o(),
      .out_o(unacknowledged),
      .ready_i(acknowledged)
  );
endmodule

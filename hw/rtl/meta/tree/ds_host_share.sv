// Job: let the entry port and the table's states share one port to host memory.
// Latency: none. Each user sees only its own beats and acknowledgements.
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
  logic reader, writer, acknowledged;

  assign reader = !req_i[0].read.valid;
  assign writer = !req_i[0].write.valid;
  assign acknowledged = host_rsp_i.done.valid && host_rsp_i.done.writer == WriteEntry;

  always_comb begin
    host_req_o.read = req_i[reader].read;
    host_req_o.read.id = $bits(host_req_o.read.id)'(reader);
    host_req_o.write = req_i[writer].write;
    host_req_o.beat_ready = req_i[host_rsp_i.beat.id[0]].beat_ready;
    for (int user = 0; user < 2; user++) begin
      rsp_o[user] = host_rsp_i;
      rsp_o[user].read_ready = host_rsp_i.read_ready && reader == user[0];
      rsp_o[user].write_ready = host_rsp_i.write_ready && writer == user[0];
      rsp_o[user].beat.valid = host_rsp_i.beat.valid && host_rsp_i.beat.reader == ReadEntry &&
          host_rsp_i.beat.id[0] == user[0];
      rsp_o[user].done.valid = acknowledged && unacknowledged[0] == user[0];
    end
  end

  ds_fifo #(
      .T(logic [1:0]),
      .Depth(64),
      .NeverFull(1'b1)
  ) u_writers (
      .clk_i,
      .rst_ni,
      .in_i({host_req_o.write.valid && host_rsp_i.write_ready, writer}),
      .ready_o(),
      .out_o(unacknowledged),
      .ready_i(acknowledged)
  );
endmodule

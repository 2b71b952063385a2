// Job: send each sealed log block and node to the SSD, once or twice, and the log's Flushes too.
// RULE 13: a block counts as written if either copy was, and only once the SSD has ended both.
// Latency: three cycles to the first request, and one from the last completion.
module ds_copy_writer
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_meta_pkg::*;
(
    input  logic     clk_i,
    input  logic     rst_ni,
    input  copies_t  copies_i,
    output copied_t  log_o,
    output copied_t  tree_o,
    input  logic     flush_i,
    output logic     flush_ready_o,
    output ssd_req_t ssd_req_o,
    input  ssd_rsp_t ssd_rsp_i
);
  localparam int Slots = LogSlots + CleanSlots;

  copies_t arrived_q, next;
  ssd_done_t done;
  logic [Slots-1:0] twice_q, written_q;
  logic second_q, sending, ends;

  function automatic logic [4:0] number(slot_t slot);
    return {slot.client == ForTree, slot.id[3:0]};
  endfunction

  assign done = ssd_rsp_i.done;
  assign flush_ready_o = !ssd_req_o.valid;
  assign sending = next.valid && !ssd_req_o.valid && !flush_i;
  assign ends = second_q || next.mirror == '0;

  ds_fifo #(
      .T(copies_t),
      .Depth(Slots),
      .NeverFull(1'b1)
  ) u_waiting (
      .clk_i,
      .rst_ni,
      .in_i(arrived_q),
      .ready_o(),
      .out_o(next),
      .ready_i(sending && ends)
  );

  always_ff @(posedge clk_i) begin
    arrived_q.valid <= 1'b0;
    if (copies_i.valid) arrived_q <= copies_i;
    if (arrived_q.valid) begin
      twice_q[number(arrived_q.slot)]   <= arrived_q.mirror != '0;
      written_q[number(arrived_q.slot)] <= 1'b0;
    end

    if (ssd_rsp_i.ready) ssd_req_o.valid <= 1'b0;
    if (flush_i && flush_ready_o) begin
      ssd_req_o <= '{valid: 1'b1, op: SsdFlush, fua: 1'b0, last: 1'b1, slot: '0, block: '0};
    end else if (sending) begin
      ssd_req_o <= '{
          valid: 1'b1,
          op: SsdWrite,
          fua: 1'b0,
          last: 1'b1,
          slot: next.slot,
          block: second_q ? next.mirror : next.block
      };
      second_q <= !ends;
    end

    log_o.valid  <= 1'b0;
    tree_o.valid <= 1'b0;
    if (wrote_for(done, ForLog) || wrote_for(done, ForTree)) begin
      automatic logic [4:0] which = number(done.slot);
      automatic copied_t copied = '{
          valid: !twice_q[which],
          failed: done.failed && !written_q[which],
          id: done.slot.id[3:0]
      };
      twice_q[which]   <= 1'b0;
      written_q[which] <= !done.failed;
      if (done.slot.client == ForLog) log_o <= copied;
      else tree_o <= copied;
    end

    if (!rst_ni) begin
      arrived_q.valid <= 1'b0;
      ssd_req_o.valid <= 1'b0;
      second_q        <= 1'b0;
      log_o.valid     <= 1'b0;
      tree_o.valid    <= 1'b0;
    end
  end
endmodule

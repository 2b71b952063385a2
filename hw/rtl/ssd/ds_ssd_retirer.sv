// Job: report an ended SSD command block by block, then free its tag. A write or Flush that
// firmware gave up on is never reported: RULE 6, the horizon stays behind it.
// Latency: three cycles, then two a block.
module ds_ssd_retirer
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_ssd_map_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_ni,
    input  ssd_mapping_t mapping_i,
    input  ssd_command_t command_i,
    input  command_end_t ended_i,
    output ssd_done_t    done_o,
    output command_ref_t freed_o
);
  typedef struct packed {
    ssd_op_e    op;
    logic [5:0] blocks;
  } extent_t;

  extent_t extents[Tags], extent_q;
  command_end_t next, current_q;
  slot_t slot;
  logic [5:0] index_q;
  logic looked_q;

  ds_fifo #(
      .T(command_end_t),
      .Depth(Tags),
      .NeverFull(1'b1)
  ) u_ended (
      .clk_i,
      .rst_ni,
      .in_i(ended_i),
      .ready_o(),
      .out_o(next),
      .ready_i(!current_q.valid)
  );
  ds_ram #(
      .Width($bits(slot_t)),
      .Depth(Tags * 32)
  ) u_slots (
      .clk_i,
      .write_i(mapping_i.valid),
      .write_addr_i({mapping_i.tag, mapping_i.index}),
      .write_data_i(mapping_i.slot),
      .read_i(current_q.valid),
      .read_addr_i({current_q.tag, index_q[4:0]}),
      .read_data_o(slot)
  );

  always_ff @(posedge clk_i) begin
    done_o.valid  <= 1'b0;
    freed_o.valid <= 1'b0;
    if (!current_q.valid) begin
      if (next.valid) begin
        current_q <= next;
        extent_q  <= extents[next.tag];
        index_q   <= '0;
        looked_q  <= 1'b0;
      end
    end else if (!looked_q) begin
      index_q  <= index_q + 1'b1;
      looked_q <= 1'b1;
    end else begin
      done_o <= '{
          valid: !current_q.given_up || extent_q.op == SsdRead,
          op: extent_q.op,
          failed: current_q.given_up || current_q.bad_blocks[0],
          slot: slot
      };
      looked_q <= 1'b0;
      current_q.bad_blocks <= current_q.bad_blocks >> 1;
      if (index_q == extent_q.blocks) begin
        freed_o         <= '{valid: 1'b1, tag: current_q.tag};
        current_q.valid <= 1'b0;
      end
    end
    if (command_i.valid) extents[command_i.tag] <= '{op: command_i.op, blocks: command_i.blocks};
    if (!rst_ni) begin
      current_q.valid <= 1'b0;
      done_o.valid    <= 1'b0;
      freed_o.valid   <= 1'b0;
    end
  end
endmodule

// SEC_CM: DMA_WINDOW. An address from the SSD gets a slot only if it lies in a block of a command
// that the SSD holds, in that command's direction, and the slot is the one mapped there.
// The proof follows one block of one tag, which the solver is free to choose.
module window_proof
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_ssd_map_pkg::*;
(
    input logic                     clk_i,
    input ssd_mapping_t             mapping_i,
    input ssd_command_t             command_i,
    input logic          [Tags-1:0] live_i,
    input logic                     look_i,
    input ds_axi_pkg::addr_t        addr_i
);
  command_tag_t tag_q;
  logic [4:0] index_q;
  slot_t slot, mapped_q, expected_q;
  logic allowed, inside_q;
  logic is_mapped_q = 1'b0, is_described_q = 1'b0, watched_q = 1'b0, outside_q = 1'b0, open_q;

  ds_ssd_window #(
      .Op(SsdRead)
  ) u_window (
      .clk_i,
      .mapping_i,
      .command_i,
      .live_i,
      .look_i,
      .addr_i,
      .allowed_o(allowed),
      .slot_o(slot)
  );

  always_ff @(posedge clk_i) begin
    {tag_q, index_q} <= {tag_q, index_q};
    if (mapping_i.valid && {mapping_i.tag, mapping_i.index} == {tag_q, index_q}) begin
      {is_mapped_q, mapped_q} <= {1'b1, mapping_i.slot};
    end
    if (command_i.valid && command_i.tag == tag_q) begin
      is_described_q <= 1'b1;
      inside_q       <= command_i.op == SsdRead && 6'(index_q) < command_i.blocks;
    end
    if (look_i) begin
      outside_q  <= addr_i[47:25] != DataArea[23:1];
      watched_q  <= addr_i[24:12] == {tag_q, index_q} && is_mapped_q && is_described_q;
      open_q     <= live_i[tag_q] && inside_q;
      expected_q <= mapped_q;
    end
    // A tag is mapped before it is live, so that the RAM is never read as it is written.
    assume (!(look_i && mapping_i.valid && mapping_i.tag == addr_i[24:17]));

    if (outside_q) assert (!allowed);
    if (watched_q && allowed) assert (open_q && slot == expected_q);
    // What makes the above inductive.
    if (is_mapped_q) assert (u_window.u_slots.mem[{tag_q, index_q}] == mapped_q);
    if (is_described_q) assert (inside_q == (6'(index_q) < u_window.blocks[tag_q]));
  end
endmodule

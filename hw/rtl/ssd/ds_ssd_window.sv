// Job: translate an address from the SSD into a buffer slot, for one direction.
// SEC_CM: DMA_WINDOW. Only a block of a command that the SSD holds right now has a slot.
// Latency: one cycle. The answer holds until the next look_i.
module ds_ssd_window
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_ssd_map_pkg::*;
#(
    parameter ssd_op_e Op = SsdRead
) (
    input  logic              clk_i,
    input  ssd_mapping_t      mapping_i,
    input  ssd_command_t      command_i,
    input  logic [Tags-1:0]   live_i,
    input  logic              look_i,
    input  ds_axi_pkg::addr_t addr_i,
    output logic              allowed_o,
    output slot_t             slot_o
);
  logic [5:0] blocks[Tags];
  command_tag_t tag;
  logic [4:0] index;

  assign {tag, index} = addr_i[24:12];

  ds_ram #(
      .Width($bits(slot_t)),
      .Depth(Tags * 32)
  ) u_slots (
      .clk_i,
      .write_i(mapping_i.valid),
      .write_addr_i({mapping_i.tag, mapping_i.index}),
      .write_data_i(mapping_i.slot),
      .read_i(look_i),
      .read_addr_i({tag, index}),
      .read_data_o(slot_o)
  );

  always_ff @(posedge clk_i) begin
    if (look_i) begin
      allowed_o <= addr_i[47:25] == DataArea[23:1] && live_i[tag] && 6'(index) < blocks[tag];
    end
    if (command_i.valid) blocks[command_i.tag] <= command_i.op == Op ? command_i.blocks : '0;
  end
endmodule

// Job: say where a node lies on the SSD, and where its mirror does if it has one.
// Latency: two cycles, in which the inputs stay.
module ds_node_address
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
(
    input  logic         clk_i,
    input  logic         look_i,
    input  tree_layout_t layout_i,
    input  kind_t        level_i,
    input  node_index_t  index_i,
    input  node_place_t  place_i,
    output block_t       block_o,
    output block_t       mirror_o  // 0 for none.
);
  block_t start_q, mirror_start_q, offset_q;

  always_ff @(posedge clk_i) begin
    if (look_i) begin
      automatic kind_t row = level_i - 1'b1;
      start_q <= layout_i.level_start[row];
      mirror_start_q <= layout_i.mirror_start[row];
      offset_q <= (32'(index_i) << layout_i.interleaved) +
          (place_i.slot ? layout_i.slot_distance[row] : '0);
      if (place_i.spare != '0 && place_i.slot == place_i.moved_slot) begin
        start_q        <= layout_i.spare_start;
        mirror_start_q <= '0;
        offset_q       <= 32'(place_i.spare) - 1'b1;
      end
      block_o  <= start_q + offset_q;
      mirror_o <= mirror_start_q == '0 ? '0 : mirror_start_q + offset_q;
    end
  end
endmodule

// Job: the CRC-32C of each block in a stream of whole blocks. It finds any three flipped bits.
// Latency: crc_o is a block's for one cycle, the one after its last beat.
module ds_block_crc
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  data_t       beat_i,
    output logic [7:0]  beats_o,  // Of this block, so far.
    output logic        ended_o,
    output logic [31:0] crc_o
);
  localparam logic [31:0] Castagnoli = 32'h82F63B78;

  // For each bit of the next remainder, the bits of a beat that it is the parity of.
  function automatic beat_t [31:0] parity_taps();
    beat_t [31:0] taps;
    logic [31:0] remainder = 32'd1;
    for (int from = $bits(beat_t) - 1; from >= 0; from--) begin
      remainder = remainder >> 1 ^ (remainder[0] ? Castagnoli : '0);
      for (int to = 0; to < 32; to++) taps[to][from] = remainder[to];
    end
    return taps;
  endfunction

  localparam beat_t [31:0] Taps = parity_taps();

  logic first_q;

  always_ff @(posedge clk_i) begin
    ended_o <= 1'b0;
    if (beat_i.valid) begin
      automatic beat_t dividend = beat_i.data ^ {96'd0, first_q ? 32'hFFFFFFFF : crc_o};
      for (int to = 0; to < 32; to++) crc_o[to] <= ^(dividend & Taps[to]);
      beats_o <= beats_o + 1'b1;
      first_q <= beats_o == '1;
      ended_o <= beats_o == '1;
    end
    if (!rst_ni) begin
      beats_o <= '0;
      first_q <= 1'b1;
      ended_o <= 1'b0;
    end
  end
endmodule

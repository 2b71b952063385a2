// Job: hold the key in use and the earlier one, and put the one that is wanted into the cipher.
// Latency: 16 cycles for a switch, in the cipher.
module ds_opener_keys
  import ds_gcm_pkg::*;
(
    input  logic clk_i,
    input  logic rst_ni,
    input  logic new_key_valid_i,
    input  key_t new_key_i,
    input  logic has_earlier_i,
    input  logic wants_earlier_i,
    input  logic cipher_empty_i,
    output logic key_valid_o,
    output key_t key_o,
    input  logic key_ready_i,
    output logic in_cipher_o
);
  key_t newest_key, earlier_key;
  logic loaded_q, loaded_earlier_q, earlier;

  assign earlier = wants_earlier_i && has_earlier_i;
  assign in_cipher_o = loaded_q && loaded_earlier_q == earlier;
  assign key_valid_o = !in_cipher_o && cipher_empty_i;
  assign key_o = earlier ? earlier_key : newest_key;

  always_ff @(posedge clk_i) begin
    if (key_valid_o && key_ready_i) {loaded_q, loaded_earlier_q} <= {1'b1, earlier};
    if (new_key_valid_i) {earlier_key, newest_key, loaded_q} <= {newest_key, new_key_i, 1'b0};
    if (!has_earlier_i) earlier_key <= '0;
    if (!rst_ni) {earlier_key, newest_key, loaded_q, loaded_earlier_q} <= '0;
  end
endmodule

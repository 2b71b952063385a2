// RULE 1: from the key's arrival until reset, the nonce moves on with each use and in no other way.
// So it cannot come round in fewer than 2^96 uses, and no second load or change of key sets it back.
module nonce_proof
  import ds_common_pkg::*;
  import ds_crypto_pkg::*;
  import ds_gcm_pkg::*;
(
    input  logic            clk_i,
    input  logic            rst_ni,
    input  crypto_control_t control_i,
    input  key_store_t      key_store_i,
    input  key_rsp_t        key_rsp_i[Ciphers],
    input  logic            derive_ready_i,
    input  data_t           derived_i,
    input  logic            take_i
);
  logic [95:0] nonce, next_q;
  logic ready, was_ready_q = 1'b0, was_reset_q = 1'b0;

  ds_keys u_keys (
      .clk_i,
      .rst_ni,
      .control_i,
      .key_store_i,
      .key_req_o(),
      .state_o(),
      .key_rsp_i,
      .derive_o(),
      .derive_ready_i,
      .derived_i,
      .ready_o(ready),
      .busy_o(),
      .take_nonce_i(take_i),
      .nonce_o(nonce)
  );

  always_ff @(posedge clk_i) begin
    was_ready_q <= (ready || was_ready_q) && rst_ni;
    was_reset_q <= !rst_ni;
    next_q      <= take_i ? nonce + 1'b1 : nonce;
    if (was_ready_q) assert (u_keys.state_q != '0 && nonce == next_q);
    if (was_reset_q) assert (!ready && nonce == '0);
  end
endmodule

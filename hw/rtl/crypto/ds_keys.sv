// Job: take the key from firmware, give it to the ciphers and its hash key to the MACs, and keep
// the nonce counter.
// RULE 1: key and counter are loaded together, once, and only reset takes them away. The counter
// runs on through a change of key, for which the engine must be quiet.
// Latency: ready about 3,000 cycles after `load`, most of it the MACs' tables.
module ds_keys
  import ds_common_pkg::*;
  import ds_crypto_pkg::*;
  import ds_gcm_pkg::*;
(
    input  logic            clk_i,
    input  logic            rst_ni,
    input  crypto_control_t control_i,
    input  key_store_t      key_store_i,
    output key_req_t        key_req_o[Ciphers],
    input  key_rsp_t        key_rsp_i[Ciphers],
    output key_state_t      state_o,
    output logic            derive_o,  // Asks the sealer's cipher for E(0).
    input  logic            derive_ready_i,
    input  data_t           derived_i,
    output logic            ready_o,
    output logic            busy_o,
    input  logic            take_nonce_i,
    output nonce_t          nonce_o
);
  typedef enum logic [2:0] {
    Empty,
    Keying,
    Deriving,
    Hashing,
    Tabulating,
    Ready
  } state_e;

  state_e state_q;
  key_t key;  // As firmware stores it; cleared once the ciphers have it.
  ghash_t hash_key;
  nonce_t seed_q;
  logic [Ciphers-1:0] key_valid_q, key_ready, hash_key_valid_q, hash_key_ready, mac_ready;
  logic [Ciphers-1:0] takers;
  logic loaded_q, has_earlier_q, shared_q;

  // Open secure memory keeps its keys: every page in it is hashed under them.
  assign takers  = ~(Ciphers'(control_i.memory_open) << MemoryCipher);
  assign state_o = '{
          key_bit: control_i.key_bit,
          has_earlier: has_earlier_q,
          shared_with_memory: shared_q
      };
  assign ready_o = state_q == Ready;
  assign busy_o  = !(state_q inside {Empty, Ready}) || mac_ready != '1;

  for (genvar c = 0; c < Ciphers; c++) begin : g_cipher
    assign key_req_o[c] = {key_valid_q[c], key, hash_key_valid_q[c], hash_key};
    assign {key_ready[c], hash_key_ready[c], mac_ready[c]} = key_rsp_i[c];
  end

  always_ff @(posedge clk_i) begin
    if (loaded_q || control_i.load_memory || !control_i.running) {key, seed_q} <= '0;
    if ({key_store_i.key, key_store_i.nonce} != '0) begin
      for (int w = 0; w < 8; w++) if (key_store_i.key[w]) key[32*w+:32] <= key_store_i.word;
      for (int w = 0; w < 3; w++) if (key_store_i.nonce[w]) seed_q[32*w+:32] <= key_store_i.word;
    end
  end

  always_ff @(posedge clk_i) begin
    loaded_q <= 1'b0;
    if (take_nonce_i) nonce_o <= nonce_o + 1'b1;
    unique case (state_q)
      Empty:
      if (control_i.load) begin
        key_valid_q <= '1;
        nonce_o     <= seed_q;
        state_q     <= Keying;
      end
      Keying: begin
        key_valid_q <= key_valid_q & ~key_ready;
        if (key_valid_q == '0) begin
          loaded_q <= 1'b1;
          derive_o <= 1'b1;
          state_q  <= Deriving;
        end
      end
      Deriving: begin
        if (derive_ready_i) derive_o <= 1'b0;
        if (derived_i.valid) begin
          hash_key       <= derived_i.data;
          hash_key_valid_q <= takers;
          state_q          <= Hashing;
        end
      end
      Hashing: begin
        hash_key_valid_q <= hash_key_valid_q & ~hash_key_ready;
        if (hash_key_valid_q == '0) state_q <= Tabulating;
      end
      Tabulating: begin
        hash_key <= '0;
        if (mac_ready == '1) state_q <= Ready;
      end
      default: begin
        loaded_q <= control_i.load;
        if (control_i.change) begin
          key_valid_q   <= takers;
          has_earlier_q <= 1'b1;
          shared_q      <= !control_i.memory_open;
          state_q       <= Keying;
        end else if (control_i.drop_earlier) begin
          // A MAC keeps two hash keys, so the same one again pushes the earlier one out.
          has_earlier_q <= 1'b0;
          derive_o      <= 1'b1;
          state_q       <= Deriving;
        end
      end
    endcase
    if (!rst_ni) begin
      state_q          <= Empty;
      key_valid_q      <= '0;
      derive_o         <= 1'b0;
      hash_key_valid_q <= '0;
      hash_key       <= '0;
      nonce_o          <= '0;
      has_earlier_q    <= 1'b0;
      shared_q         <= 1'b1;
    end
  end
endmodule

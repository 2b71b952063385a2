// Job: the keys' types, and the parts of GCM that sealing and opening share.
// Only the crypto block may import this.
package ds_gcm_pkg;
  import ds_axi_pkg::beat_t;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_crypto_pkg::*;

  typedef logic [255:0] key_t;
  typedef logic [127:0] ghash_t;  // The hash key, or a sum under it.

  typedef enum int {
    SealCipher,
    OpenCipher,
    MemoryCipher
  } cipher_e;
  localparam int Ciphers = 3;

  // From ds_keys to a cipher and its MAC.
  typedef struct packed {
    logic   key_valid;
    key_t   key;
    logic   hash_key_valid;
    ghash_t hash_key;
  } key_req_t;

  typedef struct packed {
    logic key_ready;
    logic hash_key_ready;
    logic mac_ready;
  } key_rsp_t;

  // Which keys the open path may use.
  typedef struct packed {
    logic key_bit;
    logic has_earlier;
    logic shared_with_memory;  // Secure memory's cipher has the key in use.
  } key_state_t;

  function automatic associated_data_t associated_data(kind_t kind, position_t position);
    return '{kind: kind, position: 64'(position), default: '0};
  endfunction

  // GCM's last block: the two lengths in bits, each big-endian.
  function automatic beat_t gcm_lengths(logic short_block);
    return {8'h00, short_block ? 8'h7F : 8'h80, 48'd0, 8'h80, 56'd0};
  endfunction

  // GHASH weighs the associated data by H^(n + 2), beat i by H^(n + 1 - i), the lengths by H.
  function automatic logic [8:0] beat_exponent(logic short_block, logic [7:0] beat);
    return (short_block ? 9'(ShortBeats + 1) : 9'(BlockBeats + 1)) - 9'(beat);
  endfunction

  function automatic logic [8:0] associated_exponent(logic short_block);
    return short_block ? 9'(ShortBeats + 2) : 9'(BlockBeats + 2);
  endfunction
endpackage

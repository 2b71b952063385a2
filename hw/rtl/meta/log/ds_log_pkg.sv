// Job: what the parts of the log say to each other. Only meta/log may import this.
package ds_log_pkg;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;

  localparam int HeaderBeats = $bits(log_header_t) / 128;
  localparam int PairBeats = $bits(record_pair_t) / 128;

  typedef struct packed {
    logic         valid;
    record_t      kind;
    block_t       block;
    nonce_t       nonce;
    record_body_t body;
  } new_record_t;

  // How far the log has come on the SSD. A Flush makes all of it durable.
  typedef struct packed {
    position_t number;   // Every log block below this is written, and so is its part of the journal.
    ring_ptr_t slots;    // Where those blocks end in the ring.
    position_t horizon;  // The data of every log block below this is in its place.
    position_t stated;   // The horizon that the last of them holds.
  } progress_t;
endpackage

// Job: what the read path offers to stores, and what firmware tells it.
package ds_read_pkg;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
  import ds_crypto_pkg::*;

  // Asks for a block's entry as a read would find it. One at a time.
  typedef struct packed {
    logic   valid;
    block_t block;
  } probe_req_t;

  typedef struct packed {
    logic     ready;
    logic     answered;
    outcome_e outcome;
    entry_t   entry;
  } probe_rsp_t;

  typedef struct packed {
    logic         paused;
    nvme_status_t refusal;
    logic         from_journal;  // A read-only volume has left some blocks there.
    block_t       journal_start;
    block_t       data_start;
  } read_control_t;
endpackage

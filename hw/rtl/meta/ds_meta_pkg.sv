// Job: the five requests to ds_metadata. They are all that the data paths know of it.
// Appends are numbered in order by the pointers of the write ring, one for each slot.
package ds_meta_pkg;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;

  // ---------------------------------------------------------------- lookup: a block's entry

  typedef logic [9:0] lookup_tag_t;  // The asker's own. Answers come in any order.

  typedef struct packed {
    logic        valid;
    lookup_tag_t tag;
    block_t      block;
    logic        appended;  // The append of `slot` is the block's newest, and has not retired.
    slot_id_t    slot;
  } lookup_req_t;

  typedef struct packed {
    logic        valid;
    lookup_tag_t tag;
    outcome_e    outcome;
    entry_t      entry;
  } found_t;

  typedef struct packed {
    logic   ready;
    logic   paused;  // Start no new read.
    found_t found;
  } lookup_rsp_t;

  // ---------------------------------------------------------------- append: a block's new entry

  typedef struct packed {
    logic     valid;
    slot_id_t slot;
    logic     voided;    // The slot has no data, and only takes its number.
    logic     replaces;  // An append of the same block lies `age` slots back.
    slot_id_t age;
    block_t   block;
    entry_t   entry;
  } append_t;

  typedef struct packed {
    append_t append;
    logic    ssd_has_reads;  // So it does not sit idle while appends gather.
  } append_req_t;

  typedef struct packed {
    logic      ready;
    logic      absorbs;    // The one it replaces becomes durable with it, so must not be written.
    logic      paused;     // Admit no new write until a checkpoint.
    logic      backed_up;  // Admit no new write for a moment.
    ring_ptr_t committed;  // RULE 3: the block of each append before this may be overwritten.
  } append_rsp_t;

  // ---------------------------------------------------------------- retire: blocks are on the SSD

  typedef struct packed {
    ring_ptr_t stored;  // Each append before this is on the SSD, voided or absorbed.
    logic      hold;    // Keep `retired` where it is: a lookup may be about to name that slot.
  } retire_req_t;

  typedef struct packed {
    ring_ptr_t retired;  // Lookups find each append before this unaided, so its slot is free.
  } retire_rsp_t;

  // ---------------------------------------------------------------- flush: all appends are durable

  typedef struct packed {
    logic valid;
    logic done_ready;
  } flush_req_t;

  typedef struct packed {
    logic ready;
    logic awaits_blocks;  // Those that are committed should go to the SSD without delay.
    logic done;
    logic failed;
  } flush_rsp_t;

  // ---------------------------------------------------------------- checkpoint: firmware's steps
  // Firmware stores the tree with these, and replays and trims with them. They follow the registers
  // of the same names in dshield.rdl.

  typedef struct packed {
    logic [3:0][31:0] chain;
    logic [31:0]      index;
    logic [1:0][31:0] number;
  } log_head_t;
  localparam int HeadWords = $bits(log_head_t) / 32;

  typedef struct packed {
    logic [HeadWords-1:0] set_head;  // One bit for each word.
    logic [31:0]          head_word;
    logic                 restart;
    logic                 trim;
    block_t               trim_block;
    block_t               trim_count;
  } log_step_t;

  typedef struct packed {
    logic       go;
    logic [2:0] op;
    kind_t      level;
    block_t     index;
    entry_t     entry;
    logic       resume;
    logic       new_epoch;
    logic       map_hmb;
    logic [6:0] hmb_mib;
    page_t      hmb_page;
  } tree_step_t;

  typedef struct packed {
    log_step_t  log;
    tree_step_t tree;
  } checkpoint_req_t;

  typedef struct packed {
    log_head_t head;
    logic      full;
    logic      trimming;
    logic      settled;  // Every record is durable.
  } log_status_t;

  typedef struct packed {
    logic        got_entry;
    entry_t      entry;
    logic        op_failed;
    logic        op_idle;
    logic        fault;
    logic        unreadable;
    logic        hmb_failed;
    kind_t       bad_level;
    logic [24:0] bad_index;
  } tree_status_t;

  typedef struct packed {
    log_status_t  log;
    tree_status_t tree;
  } checkpoint_rsp_t;

  // What firmware has set: the volume's layout, and the engine's mode.
  typedef struct packed {
    logic                   running;
    logic                   frozen;
    logic                   drain;
    logic                   may_tear;
    logic                   tree_off;
    logic                   hmb_lost;
    lab_t                   lab;
    kind_t                  top_level;
    block_t [MaxLevels-1:0] level_start;
    block_t                 log_start;
    block_t                 log_blocks;
    logic [31:0]            log_limit;
  } meta_control_t;
endpackage

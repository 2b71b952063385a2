// Job: the five requests to ds_metadata. They are all that the data paths know of it.
// Appends are numbered in order by the pointers of the write ring, one for each slot.
package ds_meta_pkg;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;

  // ---------------------------------------------------------------- lookup: a block's entry

  // Reads ask for their blocks' entries, and the journal for those that writes will replace.
  localparam int ReadLookups = 0, JournalLookups = 1, LookupPorts = 2;
  typedef logic [8:0] lookup_tag_t;  // The asker's own. Answers come in any order.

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
    append_t   append;
    ring_ptr_t batch;  // So many appends are worth a commit, if the SSD would else sit idle.
  } append_req_t;

  typedef struct packed {
    logic      ready;
    logic      absorbs;    // The one it replaces becomes durable with it, so must not be written.
    logic      paused;     // Admit no new write until a checkpoint.
    logic      backed_up;  // Admit no new write for a moment.
    ring_ptr_t closed;     // The next commit covers each append before this.
    ring_ptr_t committed;  // RULE 3: the block of each append before this may be overwritten.
  } append_rsp_t;

  // ---------------------------------------------------------------- retire: blocks are on the SSD

  typedef struct packed {
    ring_ptr_t journaled;  // Each append before this is in the journal, or was passed over.
    logic      exposed;    // One that was passed over is not yet stored.
    ring_ptr_t stored;     // Each append before this is on the SSD, voided, absorbed or given up.
    logic      gave_up;    // The SSD could not write a block.
    logic      hold;       // Keep `retired` where it is: a lookup may be about to name that slot.
  } retire_req_t;

  typedef struct packed {
    ring_ptr_t safe;     // Each append before this is durable in its place.
    ring_ptr_t retired;  // Lookups find each append before this unaided, so its slot is free.
  } retire_rsp_t;

  // ---------------------------------------------------------------- flush: all appends are durable

  typedef struct packed {
    logic valid;
    logic done_ready;
  } flush_req_t;

  typedef struct packed {
    logic ready;
    logic awaits_blocks;  // They should go to the journal or their places without delay.
    logic done;
    logic failed;
  } flush_rsp_t;

  // ---------------------------------------------------------------- checkpoint: firmware's steps
  // Firmware stores the tree with these, and replays and trims with them. They follow the registers
  // of the same names in dshield.rdl.

  typedef logic [24:0] node_index_t;  // Within its level. Also the number of a line of the table.

  typedef struct packed {
    logic      restart;
    position_t number;
    block_t    index;
    logic      trim;
    logic      sync;
  } log_step_t;

  typedef struct packed {
    logic       go;
    logic [7:0] first;
    logic [7:0] count;
  } replay_step_t;

  typedef struct packed {
    logic        go;
    logic [2:0]  op;
    kind_t       level;
    block_t      index;
    entry_t      entry;
    logic        resume;
    logic        new_epoch;
    logic        set_spares;
    logic [15:0] spares;
  } tree_step_t;

  typedef struct packed {
    logic        go;
    logic [1:0]  op;
    node_index_t first;
    logic [25:0] count;
    logic        map;
    logic [11:0] chunk;
    page_t       page;
  } table_step_t;

  typedef struct packed {
    block_t       range_first;  // Of a trim, a replay, or lines to drop.
    block_t       range_count;
    log_step_t    log;
    replay_step_t replay;
    tree_step_t   tree;
    table_step_t  lines;
  } checkpoint_req_t;

  // Each is the low half of a log block's number.
  typedef struct packed {
    logic [31:0] head;
    logic [31:0] durable;
    logic [31:0] horizon;
    logic [31:0] retired;
    logic [31:0] flushed;
    logic [31:0] owed;
    logic [31:0] stated;
  } log_places_t;

  typedef struct packed {
    log_places_t places;
    logic        full;
    logic        marked;
    logic        busy;
    logic        synced;
    logic        settled;  // Every record is durable.
  } log_status_t;

  typedef struct packed {
    logic       idle;
    logic       applied;
    logic [7:0] next;
  } replay_status_t;

  typedef struct packed {
    logic        valid;
    kind_t       level;
    node_index_t index;
  } node_name_t;

  typedef struct packed {
    logic        got_entry;
    entry_t      entry;
    logic        op_failed;
    logic        op_idle;
    logic        held;
    logic        scan_idle;
    logic        fault;
    logic        unreadable;
    logic        hmb_failed;
    node_name_t  bad;
    node_name_t  from_mirror;
    logic [15:0] spares;
  } tree_status_t;

  typedef struct packed {
    logic           unwritable;  // No copy of a log block or node could be written.
    log_status_t    log;
    replay_status_t replay;
    tree_status_t   tree;
  } checkpoint_rsp_t;

  typedef struct packed {
    kind_t                  top_level;
    logic                   interleaved;
    block_t [MaxLevels-1:0] level_start;
    block_t [MaxLevels-1:0] mirror_start;  // 0 if that level has one copy.
    block_t [MaxLevels-1:0] slot_distance;
    block_t                 spare_start;
    logic [15:0]            spare_blocks;
  } tree_layout_t;

  typedef struct packed {
    logic        in_use;
    logic [25:0] lines;
    node_index_t mask;
    logic [15:0] first_page;  // Of the lines. Their states lie before it.
    logic [3:0]  chunk_shift;
  } table_layout_t;

  // What firmware has set: the volume's layout, and the engine's mode.
  typedef struct packed {
    logic          running;
    logic          frozen;
    logic          drain;
    logic          hold_tree;
    logic          tree_off;
    logic          hmb_lost;
    logic          key_bit;
    lab_t          lab;
    tree_layout_t  tree;
    table_layout_t lines;
    logic [127:0]  unlock_id;
    block_t [1:0]  log_start;
    block_t        log_blocks;
    logic [31:0]   log_limit;
    logic [31:0]   log_mark;
  } meta_control_t;

  // ---------------------------------------------------------------- within the block

  // A sealed log block or node, and the one or two places that it goes to.
  typedef struct packed {
    logic   valid;
    slot_t  slot;
    block_t block;
    block_t mirror;  // 0 for none.
  } copies_t;

  typedef struct packed {
    logic       valid;
    logic       failed;  // Every copy did.
    logic [3:0] id;
  } copied_t;

  // A record of a replay, on its way into the tree. No two with one `key` are under way at once.
  localparam int ReplayKeyBits = RingBits < 9 ? RingBits : 9;
  typedef logic [ReplayKeyBits-1:0] replay_key_t;

  typedef struct packed {
    logic        valid;
    replay_key_t key;
    block_t      block;
    entry_t      entry;
  } replayed_t;

  typedef struct packed {
    logic        ready;
    logic        applied;
    replay_key_t key;
  } replayed_rsp_t;
endpackage

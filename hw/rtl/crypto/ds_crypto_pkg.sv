// Job: how a client has a block sealed or opened. Nothing here holds a key.
package ds_crypto_pkg;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_host_pkg::*;
  import ds_buffer_pkg::*;

  localparam int ShortBeats = ShortBlockBytes / 16;

  typedef logic [39:0] position_t;  // As in the associated data.
  typedef logic [95:0] nonce_t;
  typedef logic [127:0] gcm_tag_t;

  typedef enum logic [2:0] {
    Good,
    Forged,
    Unreadable,
    DmaFailed,
    Unavailable  // For now: firmware is rebuilding the metadata.
  } outcome_e;

  // A log block or superblock ends with its own entry.
  function automatic logic is_short(kind_t kind);
    return kind >= KindLog;
  endfunction

  // Whether a data block or node lies on the SSD under the key before the one in use.
  function automatic logic is_earlier(entry_t entry, logic key_bit);
    return entry.stored && entry.key != key_bit;
  endfunction

  function automatic logic is_entry(entry_t entry);
    return {entry.lost, entry.zeros, entry.stored} inside {3'b001, 3'b010, 3'b100};
  endfunction

  // ---------------------------------------------------------------- sealing

  typedef struct packed {
    logic       valid;
    logic       from_host;  // Else from the client's own page pages.first.
    logic [8:0] filled;     // Beats to take from there; the rest are zeros.
    logic       store;      // Send it on to `block` of the SSD.
    logic       fua;
    row_t       row;
    slot_t      slot;
    kind_t      kind;
    position_t  position;
    pages_t     pages;
    block_t     block;
  } seal_job_t;

  // All but `error` and `entry` are the job's.
  typedef struct packed {
    logic   valid;
    logic   error;  // The host's memory could not be read.
    logic   from_host;
    row_t   row;
    slot_t  slot;
    block_t block;
    entry_t entry;
  } sealed_t;

  typedef struct packed {
    seal_job_t job;
    logic      sealed_ready;
  } seal_req_t;

  typedef struct packed {
    logic    job_ready;
    sealed_t sealed;
    logic    stored;  // The SSD has ended the write that a job asked for.
    logic    store_failed;
  } seal_rsp_t;

  // ---------------------------------------------------------------- opening

  typedef enum logic [2:0] {
    ToHost,
    ToHmb,
    ToClient,  // Its own page pages.first.
    ToNowhere,
    ToMemory,
    ToMemoryAsIs  // Checked, but not decrypted.
  } destination_e;

  // What a read slot is about to hold, and where its plaintext goes.
  typedef struct packed {
    logic         valid;
    slot_t        slot;
    destination_e to;
    row_t         row;
    kind_t        kind;
    position_t    position;
    pages_t       pages;
  } read_plan_t;

  // What a planned slot must match.
  typedef struct packed {
    logic     valid;
    logic     fetch;  // Now read `block` of the SSD. Else the client sees to that.
    block_t   block;
    slot_t    slot;
    outcome_e outcome;
    entry_t   entry;
  } slot_entry_t;

  // Fills a read slot from one of the same client's write slots.
  typedef struct packed {
    logic  valid;
    slot_t from;
    slot_t to;
  } copy_t;

  typedef struct packed {
    logic     valid;
    slot_t    slot;
    outcome_e outcome;
    logic     to_host;
    row_t     row;
    block_t   block;
  } opened_t;

  typedef struct packed {
    read_plan_t  plan;
    slot_entry_t entry;
    copy_t       copy;
    logic        opened_ready;
  } open_req_t;

  typedef struct packed {
    logic    plan_ready;
    logic    entry_ready;
    logic    copied;
    opened_t opened;
    entry_t  trailer;  // Of a short block.
  } open_rsp_t;

  // ---------------------------------------------------------------- one client's whole port

  // A client's own pages of plaintext answer the crypto block's ram_req_t, after four cycles.
  typedef struct packed {
    logic  write_ready;
    logic  read_ready;
    data_t data;
  } pages_rsp_t;

  typedef struct packed {
    seal_req_t  seal;
    open_req_t  open;
    pages_rsp_t pages;
  } crypto_req_t;

  typedef struct packed {
    seal_rsp_t seal;
    open_rsp_t open;
    ram_req_t  pages;
  } crypto_rsp_t;

  // ---------------------------------------------------------------- for secure memory

  typedef enum logic [1:0] {
    Copy,
    Seal,
    Open
  } action_e;

  // Steady from `start` to `done`.
  typedef struct packed {
    action_e  action;
    logic     storage_key;  // The volume's, not secure memory's own.
    logic     is_leaf;
    block_t   position;
    nonce_t   nonce;
    gcm_tag_t tag;
  } page_job_t;

  typedef struct packed {
    logic      start;
    page_job_t job;
    data_t     beat;
    logic      room;
  } cipher_req_t;

  typedef struct packed {
    logic     beat_ready;
    data_t    beat;
    logic     done;
    gcm_tag_t tag;  // XOR the job's.
  } cipher_rsp_t;

  // A block that was opened for secure memory. It stays until all its beats are taken.
  typedef struct packed {
    logic         valid;
    logic         as_is;  // They are ciphertext.
    window_page_t page;
    block_t       block;
    entry_t       entry;
    data_t        beat;
  } load_t;

  // ---------------------------------------------------------------- to and from firmware

  // Protections that a lab build has switched off. All zeros, as constants, on a real card.
  typedef struct packed {
    logic no_cipher;
    logic no_tags;
    logic no_tree;
    logic no_log;
  } lab_t;

  // A store to the `key` or `nonce` registers, which lie in the crypto block and cannot be read.
  typedef struct packed {
    logic [7:0]  key;    // One bit for each word.
    logic [2:0]  nonce;
    logic [31:0] word;
  } key_store_t;

  typedef struct packed {
    logic running;
    logic load;
    logic change;  // The key in use becomes the earlier one.
    logic drop_earlier;
    logic key_bit;  // Of the entries that are sealed now.
    logic load_memory;
    logic memory_open;
    logic hmb_lost;
    lab_t lab;
  } crypto_control_t;

  typedef struct packed {
    logic   keyed;
    nonce_t next_nonce;
  } crypto_status_t;
endpackage

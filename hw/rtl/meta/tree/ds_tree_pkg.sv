// Job: what the parts of the tree say to each other. Only meta/tree may import this.
package ds_tree_pkg;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;

  localparam int ChipLines = ds_params_pkg::CacheKib / 2;

  typedef enum logic [2:0] {
    ByLookup,
    ByFirmware,
    ByRetire,
    ByReplay,
    ByCleaner,
    ByFetch
  } asker_e;

  // These can be told that a node is bad. The others wait until firmware has dealt with it.
  function automatic logic can_fail(asker_e asker);
    return asker inside {ByLookup, ByFirmware, ByFetch};
  endfunction

  // Who asked, and which of its requests this is: a lookup's port and tag, or else a slot or key.
  localparam int PortedTagBits = $bits(lookup_tag_t) + 1;
  typedef logic [(RingBits > PortedTagBits ? RingBits : PortedTagBits)-1:0] request_id_t;

  typedef struct packed {
    asker_e      asker;
    request_id_t id;
  } sender_t;

  function automatic sender_t sender(asker_e asker, request_id_t id);
    return '{asker: asker, id: id};
  endfunction

  // Asks for the entry of an item, or replaces it with the sender's.
  typedef struct packed {
    logic    valid;
    logic    put;
    logic    dirties;  // The node that holds the entry is to be stored again, even after a get.
    sender_t from;
    kind_t   level;
    block_t  index;
  } ticket_t;

  // The walker and the table each have six sources, and serve the lowest first.
  function automatic logic [5:0] lowest(logic [5:0] offered);
    logic [5:0] chosen;
    for (int c = 0; c < 6; c++) chosen[c] = offered[c] && (offered & ~(6'h3F << c)) == '0;
    return chosen;
  endfunction

  typedef enum logic [2:0] {
    AtChip,
    AtTable,
    AtRoot,
    AtAppend,  // That of ring slot `page`.
    AtNowhere
  } place_e;

  typedef struct packed {
    logic       valid;
    logic       put;
    sender_t    from;
    outcome_e   outcome;
    place_e     place;
    logic [6:0] number;
    page_t      page;
  } entry_access_t;

  typedef struct packed {
    logic     valid;
    logic     put;
    sender_t  to;
    outcome_e outcome;
    entry_t   entry;
  } entry_result_t;

  // Tells lines apart well enough to wait for one: those of the table may share a key.
  typedef struct packed {
    logic        in_table;
    logic [10:0] low;
  } line_key_t;

  // A node, and the line that it is moving into or out of.
  typedef struct packed {
    logic        valid;
    line_key_t   line;
    page_t       page;
    kind_t       level;
    node_index_t index;
  } node_move_t;

  typedef struct packed {
    logic       valid;
    logic       good;
    logic [3:0] slot;
  } move_end_t;

  typedef struct packed {
    move_end_t   ended;
    logic        in_table;
    kind_t       level;
    node_index_t index;
  } node_moved_t;

  // What the walker and the table each ask of one direction's slots, and are told.
  localparam int ChipMover = 0, TableMover = 1, Movers = 2;

  typedef struct packed {
    node_move_t start;
    logic       moved_ready;
    line_key_t  awaited;
  } move_req_t;

  typedef struct packed {
    logic        start_ready;  // Always, for the walker.
    logic [3:0]  next;         // The slot that a start takes.
    logic [4:0]  free;
    node_moved_t moved;
    logic        awaited_moving;
  } move_rsp_t;

  // Which of a node's two slots is meant, and whether a spare block stands in for one of them.
  typedef struct packed {
    logic [15:0] spare;
    logic        moved_slot;
    logic        slot;
  } node_place_t;

  function automatic node_place_t place_of(entry_t entry);
    return '{spare: entry.spare, moved_slot: entry.moved_slot, slot: entry.slot};
  endfunction

  // ---------------------------------------------------------------- the table

  // A zero is no state, since that is what a read gives that timed out.
  typedef enum logic [1:0] {
    Broken,
    Absent,
    Clean,
    Dirty
  } line_state_e;

  typedef struct packed {
    logic [4:0]  zeros;
    line_state_e state;
    node_index_t leaf;
  } line_word_t;

  // The first four are firmware's scans, numbered as in the `scan` register.
  typedef enum logic [2:0] {
    ClearLines,
    LoadLine,
    SweepLine,
    DropLine,
    Access
  } table_op_e;
  localparam int LinesCleared = 8;  // By one ClearLines.

  // For a scan, the ticket only names the line, as that of a leaf of the same number.
  typedef struct packed {
    ticket_t   ticket;
    table_op_e op;
    logic      first_look;
  } table_job_t;

  // A job, and where its line and that line's state lie in host memory.
  typedef struct packed {
    table_job_t  job;
    logic [10:0] line;  // The low bits of its number.
    page_t       line_page;
    page_t       state_page;
  } placed_job_t;

  function automatic logic [43:0] state_beat(placed_job_t placed);
    return {placed.state_page, placed.line[9:2]};
  endfunction
endpackage

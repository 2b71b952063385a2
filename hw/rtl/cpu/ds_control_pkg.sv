// Job: what firmware's registers tell the engine and the bridges' buses, and show of them.
// The fields follow the registers of the same names in dshield.rdl.
package ds_control_pkg;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_crypto_pkg::*;
  import ds_memory_pkg::*;
  import ds_meta_pkg::*;
  import ds_write_pkg::*;
  import ds_read_pkg::*;

  typedef struct packed {
    logic      go;
    kind_t     kind;
    logic      seal;
    logic      loopback;
    logic      check_only;
    logic      cached;
    block_t    address;
    position_t position;
    entry_t    entry;
  } block_req_t;

  typedef struct packed {
    logic     idle;
    outcome_e outcome;
    logic     got_entry;
    entry_t   entry;
  } block_rsp_t;

  typedef struct packed {
    logic            running;
    logic            use_dram;
    read_control_t   reads;
    write_control_t  writes;
    meta_control_t   meta;
    checkpoint_req_t checkpoint;
    crypto_control_t crypto;
    memory_control_t memory;
    block_req_t      block;
  } engine_control_t;

  typedef struct packed {
    logic            reads_drained;
    logic            writes_drained;
    logic            queue_spoiled;
    checkpoint_rsp_t checkpoint;
    logic            keyed;
    memory_status_t  memory;
    block_rsp_t      block;
  } engine_status_t;

  typedef struct packed {
    logic        go;
    logic        abort;
    logic [1:0]  target;
    logic        write;
    logic [31:0] address;
    logic [31:0] data;
  } bus_req_t;

  typedef struct packed {
    logic        busy;
    logic        error;
    logic        data_valid;
    logic [31:0] data;
  } bus_rsp_t;

  // What the board and the bridges say of themselves.
  typedef struct packed {
    logic [31:0] entropy;
    logic [63:0] serial;
    logic        host_link_up;
    logic        ssd_link_up;
    logic        dram_ready;
    logic        function_reset;
    logic        typed;
  } board_t;

  typedef struct packed {
    logic       ssd_reset;
    logic [7:0] leds;
    logic       console_valid;
    logic [7:0] console_data;
  } pins_t;

  typedef struct packed {
    logic        valid;
    logic [31:0] word;
  } word_t;
endpackage

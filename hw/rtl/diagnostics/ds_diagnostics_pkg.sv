// Job: what the link history keeps, and how a DRAM test is asked for and ends.
package ds_diagnostics_pkg;
  import ds_dram_pkg::*;

  localparam int HistoryRows = 64;

  typedef struct packed {
    logic       reset;  // PERST is asserted. The other fields are then 0.
    logic       no_clock;
    logic       up;
    logic [5:0] ltssm;
  } link_state_t;

  typedef struct packed {
    link_state_t state;
    logic [47:0] entered;
  } history_row_t;

  typedef struct packed {
    logic        go;
    logic        check;
    logic        invert;
    dram_page_t  first;
    dram_page_t  last;
    logic [31:0] seed;
  } dram_test_t;

  typedef struct packed {
    logic        busy;
    logic [31:0] elapsed;
    logic [25:0] wrong_beats;
    logic [24:0] first_wrong;
    logic [63:0] wrong_bits;
  } dram_result_t;
endpackage

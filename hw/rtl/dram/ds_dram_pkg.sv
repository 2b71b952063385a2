// Job: what lies where in card DRAM, and how its users ask for it. DRAM is off chip, so it holds
// only ciphertext.
package ds_dram_pkg;
  typedef logic [16:0] dram_page_t;

  localparam dram_page_t FirstWindowPage = 17'h00000;
  localparam dram_page_t FirstCounterPage = 17'h10000;
  localparam dram_page_t FirstQueuePage = 17'h11000;
  // The last 256 pages are the self-test's, which may fill them at any time.

  localparam int BurstBeats = 16;
  // A reader keeps this many beats in flight, which covers half a microsecond.
  localparam int DramReadAhead = 128;

  // These are also the AXI IDs.
  typedef enum logic [1:0] {
    DramToStage,
    DramToCopier,
    DramToMemory
  } dram_reader_e;
  localparam int DramReaders = 3;

  typedef enum logic {
    DramFromSealer,
    DramFromMemory
  } dram_writer_e;
  localparam int DramWriters = 2;

  typedef struct packed {
    logic       valid;
    dram_page_t page;
    logic [7:0] beat;
  } dram_read_t;

  // Whole pages, in order.
  typedef struct packed {
    logic              valid;
    dram_page_t        page;
    ds_axi_pkg::beat_t data;
  } dram_write_t;

  typedef struct packed {
    dram_read_t [DramReaders-1:0]  read;
    dram_write_t [DramWriters-1:0] write;
  } dram_requests_t;

  typedef struct packed {
    logic [DramReaders-1:0] read_ready;
    logic [DramReaders-1:0] read_valid;    // Cannot be refused.
    ds_axi_pkg::beat_t      data;
    logic [DramWriters-1:0] write_room;    // For this cycle's beat, and a few more.
    logic [DramWriters-1:0] page_written;  // From now on, a read sees it.
  } dram_answers_t;

  // One more reader and writer, after the engine's: the DRAM test.
  typedef struct packed {
    dram_read_t  read;
    dram_write_t write;
  } dram_lane_req_t;

  typedef struct packed {
    logic              read_ready;
    logic              read_valid;
    ds_axi_pkg::beat_t data;
    logic              write_room;
    logic              page_written;
  } dram_lane_rsp_t;
endpackage

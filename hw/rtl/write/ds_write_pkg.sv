// Job: what the write path offers to reads, and what firmware tells it.
package ds_write_pkg;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
  import ds_buffer_pkg::*;

  // The two streams of ds_write_stage. Each has half of the pages on chip.
  localparam int JournalStream = 0;
  localparam int HomeStream = 1;
  localparam int StageStreams = 2;
  localparam int StageWindow = ChipRingSlots < 256 ? ChipRingSlots / 2 : 128;
  typedef logic [$clog2(StageWindow)-1:0] window_slot_t;

  // Reads look for their block in the ring, and hold it back while they need the old state.
  typedef struct packed {
    logic       find;  // Stays until it is answered.
    block_t     block;
    logic       pinned;
    slot_id_t   pinned_slot;
    logic [1:0] open_reads;  // For each epoch, whether a read that began in it is open.
  } ring_req_t;

  typedef struct packed {
    logic     answered;
    logic     found;
    slot_id_t slot;
    logic     epoch;
  } ring_rsp_t;

  // A block on its way into the ring.
  typedef struct packed {
    host_block_t  block;
    logic         answered;  // It is not to be written, and ends with `status`.
    nvme_status_t status;
  } admission_t;

  typedef struct packed {
    logic         paused;
    logic         fenced;       // Only writes to these blocks are paused.
    block_t       fence_first;
    block_t       fence_count;
    logic         drain;
    logic         frozen;
    logic         use_dram;
    nvme_status_t refusal;
    block_t       data_start;
    logic         key_bit;
    logic         may_tear;
    block_t       journal_start;
    logic [13:0]  journal_blocks;  // A power of two, or 0 for no journal.
  } write_control_t;
endpackage

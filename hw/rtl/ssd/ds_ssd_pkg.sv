// Job: what the engine asks of the SSD, a block at a time, and the commands that this becomes.
package ds_ssd_pkg;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;

  typedef enum logic [1:0] {
    SsdFlush,
    SsdWrite,
    SsdRead
  } ssd_op_e;

  // The ways in, in order of priority. Only neighbours in one lane are merged.
  typedef enum logic [2:0] {
    MetadataLane,
    StoreLane,
    FetchLane,
    ReadLane,
    WriteLane
  } lane_e;
  localparam int SsdLanes = 5;

  typedef struct packed {
    logic    valid;
    ssd_op_e op;
    logic    fua;
    logic    last;  // Do not wait for a neighbour to merge with.
    slot_t   slot;
    block_t  block;
  } ssd_req_t;

  typedef struct packed {
    logic    valid;
    ssd_op_e op;
    logic    failed;
    slot_t   slot;
  } ssd_done_t;

  typedef struct packed {
    logic      ready;
    ssd_done_t done;  // Of any lane.
  } ssd_rsp_t;

  function automatic logic wrote_for(ssd_done_t done, client_e client);
    return done.valid && done.op == SsdWrite && done.slot.client == client;
  endfunction

  // ---------------------------------------------------------------- commands

  typedef logic [7:0] command_tag_t;

  typedef struct packed {
    logic         valid;
    command_tag_t tag;
    ssd_op_e      op;
    logic         fua;
    logic [5:0]   blocks;
    block_t       block;
  } ssd_command_t;

  typedef struct packed {
    logic         valid;
    command_tag_t tag;
    logic [4:0]   index;
    slot_t        slot;
  } ssd_mapping_t;

  typedef struct packed {
    logic         valid;
    command_tag_t tag;
  } command_ref_t;

  typedef struct packed {
    logic         valid;
    logic         given_up;
    logic [31:0]  bad_blocks;  // One bit for each.
    command_tag_t tag;
  } command_end_t;

  typedef struct packed {
    logic        valid;
    logic [7:0]  index;
    logic [14:0] status;
    logic [15:0] command_id;
  } ssd_completion_t;

  // ---------------------------------------------------------------- to and from firmware

  // These follow the `ssd` registers of dshield.rdl.
  typedef struct packed {
    logic         accept;
    logic         submit;
    logic         small_sectors;
    logic [7:0]   last;
    logic [4:0]   merge;
    logic [31:0]  namespace_id;
    logic [31:0]  sq_doorbell;
    logic [31:0]  cq_doorbell;
    logic         next_failure;
    command_tag_t tag;
    logic         resubmit;
    logic         alone;
    logic [4:0]   index;
    logic         finish;
    logic [31:0]  bad_blocks;
    logic         fail;
    logic         age;
  } ssd_control_t;

  typedef struct packed {
    logic            wrote;
    logic            overdue;
    ssd_completion_t failure;
    ssd_command_t    selected;
    logic            selected_overdue;
    logic [15:0]     selected_id;
    logic [255:0]    open;
  } ssd_status_t;
endpackage

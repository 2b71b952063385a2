// Job: the host's commands as the card holds them, one in each row of the Region Table.
package ds_host_pkg;
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;

  localparam int Rows = 256;
  localparam int Queues = 8;

  typedef logic [$clog2(Rows)-1:0] row_t;
  typedef logic [$clog2(Rows):0] row_count_t;
  typedef logic [2:0] queue_t;
  typedef logic [15:0] window_page_t;  // Of secure memory.

  localparam logic [7:0] NvmeFlush = 8'h00;
  localparam logic [7:0] NvmeWrite = 8'h01;
  localparam logic [7:0] NvmeRead = 8'h02;
  localparam logic [7:0] VendorLoad = 8'h80;
  localparam logic [7:0] VendorReseal = 8'h81;
  localparam logic [7:0] VendorStore = 8'h84;

  typedef logic [14:0] nvme_status_t;
  localparam nvme_status_t StatusOk = 15'h0000;
  localparam nvme_status_t StatusInvalidField = 15'h4002;
  localparam nvme_status_t StatusTransferError = 15'h4004;
  localparam nvme_status_t StatusTryAgain = 15'h0006;
  localparam nvme_status_t StatusInvalidNamespace = 15'h400B;
  localparam nvme_status_t StatusPrpOffset = 15'h4013;
  localparam nvme_status_t StatusOutOfRange = 15'h4080;
  localparam nvme_status_t StatusWriteFault = 15'h4280;
  localparam nvme_status_t StatusUnreadable = 15'h4281;
  localparam nvme_status_t StatusForged = 15'h42C0;
  localparam nvme_status_t StatusLostPage = 15'h42C1;

  typedef struct packed {
    logic valid;
    row_t row;
  } row_ref_t;

  typedef struct packed {
    logic        valid;
    row_t        row;
    queue_t      queue;
    logic [15:0] command_id;
    logic [7:0]  opcode;
    logic        fua;
    logic        unread;
    logic [5:0]  blocks;
    page_t       page;
    block_t      block;
  } command_t;

  typedef enum logic [2:0] {
    RowOpened,
    RowForFirmware,
    RowForFlush,
    RowBlockDone,
    RowFinished
  } row_step_e;

  typedef struct packed {
    logic         valid;
    row_step_e    step;
    row_t         row;
    nvme_status_t status;
    block_t       block;  // With RowOpened, the number of blocks.
  } row_update_t;

  typedef struct packed {
    logic         valid;
    logic         silent;
    row_t         row;
    nvme_status_t status;
    logic [31:0]  result;
  } completion_t;

  // A move's `pages.first` is a page of secure memory, not of the host.
  typedef enum logic [1:0] {
    NoMove,
    BasicMove,
    HybMove
  } move_e;

  typedef struct packed {
    logic       valid;
    row_t       row;
    logic       write;
    logic       reseal;  // Writes only the blocks that lie under the earlier key.
    move_e      move;
    logic       listed;  // Pages after the first come from a PRP list, at pages.second.
    logic [8:0] list_index;
    logic [5:0] blocks;
    pages_t     pages;
    block_t     block;
  } transfer_t;

  typedef struct packed {
    logic       valid;
    row_t       row;
    logic [4:0] index;
    page_t      page;
  } listed_page_t;

  // ---------------------------------------------------------------- to the data paths

  typedef struct packed {
    logic       valid;
    row_t       row;
    logic       reseal;
    move_e      move;
    logic [5:0] left;  // This block and the rest of its command.
    pages_t     pages;
    block_t     block;
  } host_block_t;

  // Each block of a read or write gets one update.
  typedef struct packed {
    host_block_t block;
    logic        update_ready;
  } io_req_t;

  typedef struct packed {
    logic        block_ready;
    row_update_t update;
  } io_rsp_t;

  // A Flush, or a FUA write whose blocks are done. It is answered by a row_update_t.
  typedef struct packed {
    row_ref_t row;
    logic     update_ready;
  } sync_req_t;

  // It stays until it is answered by a data_t.
  typedef struct packed {
    logic         valid;
    logic         write;
    window_page_t page;
    logic [7:0]   beat;
    logic [15:0]  strb;
    beat_t        data;
  } window_access_t;

  // ---------------------------------------------------------------- to and from firmware

  // These follow the registers of the same names in dshield.rdl.
  typedef struct packed {
    logic        valid;
    queue_t      id;
    logic        completion;
    logic        enable;
    logic        interrupts;
    logic [2:0]  target;
    logic [11:0] last;
    page_t       base;
  } queue_setup_t;

  typedef struct packed {
    queue_setup_t queue;
    logic         stopped;
    block_t       data_blocks;
    nvme_status_t refusal;
    logic         memory_open;
    logic         next_command;
    completion_t  completion;
  } host_control_t;

  typedef struct packed {
    logic              bad_doorbell;
    logic              unread;
    queue_t            queue;
    logic [Queues-1:0] queues_busy;
    row_update_t       for_firmware;
    logic              completion_ready;
  } host_status_t;

  // What firmware shows in the BARs.
  typedef struct packed {
    logic        halted;
    logic [3:0]  csts;
    logic [31:0] state;
    logic [31:0] host_link;
    logic [31:0] ssd_link;
    block_t      bad_block;
    logic [1:0]  loan_holding;
    logic [7:0]  loan_answered;
  } shown_t;

  // What the host has written to BAR0, and to the loan's registers.
  typedef struct packed {
    logic        stopped;
    logic        configured;
    logic [31:0] cc;
    logic [31:0] aqa;
    logic [63:0] asq;
    logic [63:0] acq;
    logic [63:0] loan_list;
    logic [31:0] loan_request;
  } controller_t;

  // ---------------------------------------------------------------- for those who watch

  typedef struct packed {
    command_t    started;
    completion_t finished;
    command_t    finished_command;
  } command_log_t;

  // BAR4's tables answer with a whole beat within three cycles, so that counters never tear.
  typedef struct packed {
    logic        reading;
    logic [15:4] addr;
  } table_req_t;

  typedef struct packed {
    beat_t       counters;
    beat_t       trace;
    beat_t       tap;
    logic [31:0] trace_count;
  } table_rsp_t;

  // Firmware's read of one register. Its offset is too short to name secure memory.
  typedef struct packed {
    logic        valid;  // Until it is answered.
    logic        management;
    logic [16:2] offset;
  } peek_req_t;

  typedef struct packed {
    logic        valid;
    logic [31:0] word;
  } peek_rsp_t;

  // The `build` register of dshield.rdl.
  localparam logic [31:0] BuildWord = {
    1'(ds_params_pkg::Lab),
    ds_kernel_variant_pkg::Hls,
    6'(ds_params_pkg::DramQueueKib < 16384 ? ds_params_pkg::DramQueueKib / 256 : 63),
    5'(ds_params_pkg::WriteBufferKib / 256),
    2'(ds_params_pkg::CachePolicy),
    5'(ds_params_pkg::CacheWays),
    12'(ds_params_pkg::CacheKib)
  };
endpackage

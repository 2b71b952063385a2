// Job: the slots of the Logic Block Buffer, each of which holds a block of ciphertext.
// A slot's name says whose it is, and so tags every request to the crypto block and the SSD.
package ds_buffer_pkg;
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;

  // In order of priority.
  typedef enum logic [1:0] {
    ForLog,
    ForTree,
    ForFirmware,
    ForHost
  } client_e;
  localparam int Clients = 4;

  // RULE 12: no client borrows another's slots. Firmware has one each way.
  localparam int RingSlots = ds_params_pkg::DramQueueKib / 4;  // The host's, to write.
  // Without DRAM these are the ring. With it, they hold the slots that the SSD is to write.
  localparam int ChipRingSlots = ds_params_pkg::WriteBufferKib / 4;
  localparam int CleanSlots = 16;  // The tree's, to write.
  localparam int FetchSlots = 15;  // The tree's, to read: a power of two, less one.
  localparam int ReadPages = 256;
  localparam int ReadSlots = ReadPages - FetchSlots - 1;  // The host's, to read.
  localparam int LogSlots = 16;

  localparam int RingBits = $clog2(RingSlots);
  typedef logic [RingBits-1:0] slot_id_t;
  typedef logic [RingBits:0] ring_ptr_t;  // A slot of the ring, and one bit for the lap.

  typedef struct packed {
    client_e  client;
    slot_id_t id;
  } slot_t;

  localparam slot_t FirmwareSlot = '{client: ForFirmware, id: '0};

  function automatic logic reached(ring_ptr_t pointer, ring_ptr_t mark);
    ring_ptr_t past = pointer - mark;
    return !past[RingBits];
  endfunction

  // All read slots lie side by side, as pages of one memory.
  typedef logic [$clog2(ReadPages)-1:0] read_page_t;

  function automatic read_page_t read_page(slot_t slot);
    unique case (slot.client)
      ForHost: return read_page_t'(slot.id);
      ForTree: return read_page_t'(ReadSlots) | (read_page_t'(slot.id) & read_page_t'(FetchSlots));
      default: return read_page_t'(ReadPages - 1);
    endcase
  endfunction

  // A beat of a write slot.
  typedef struct packed {
    logic       valid;
    slot_t      slot;
    logic [7:0] beat;
    beat_t      data;
  } slot_write_t;

  typedef struct packed {
    logic       valid;
    slot_t      slot;
    logic [7:0] beat;
  } slot_read_t;

  // A beat for a read slot.
  typedef struct packed {
    logic        valid;
    read_page_t  page;
    logic [7:0]  beat;
    logic [15:0] strb;
    beat_t       data;
  } arrival_t;

  // ---------------------------------------------------------------- for the crypto block

  typedef struct packed {
    slot_write_t write;
    logic        block_taken;
  } sealed_buffer_req_t;

  typedef struct packed {
    logic room;         // For this beat, and a few more.
    logic holds_block;  // The oldest block of the ring that is not yet taken can be read.
  } sealed_buffer_rsp_t;

  typedef struct packed {
    ram_write_t arrived;
    ram_read_t  open_read;
    slot_read_t copy_write_slot;
    ram_read_t  copy_read_slot;
  } open_buffer_req_t;

  typedef struct packed {
    logic  open_ready;
    data_t open_data;
    logic  copy_ready;
    data_t copy_data;
  } open_buffer_rsp_t;

  // ---------------------------------------------------------------- for the write stage

  typedef struct packed {
    slot_read_t  read;   // From DRAM.
    slot_write_t write;  // To the chip.
  } stage_buffer_req_t;

  typedef struct packed {
    slot_write_t sealed;  // What goes to DRAM.
    logic        read_ready;
    data_t       data;
  } stage_buffer_rsp_t;

  // ---------------------------------------------------------------- for the SSD's DMA

  typedef struct packed {
    arrival_t   arrival;
    slot_read_t read;
  } slot_dma_req_t;

  typedef struct packed {
    logic  ready;
    data_t data;
  } slot_answer_t;

  typedef struct packed {
    logic         arrival_ready;
    slot_answer_t answer;
  } slot_dma_rsp_t;
endpackage

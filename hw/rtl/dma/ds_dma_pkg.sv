// Job: how the card's blocks read and write host memory. Each answer names the one that asked.
package ds_dma_pkg;
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;

  // A block in host memory starts `offset` dwords into one page, and may end in a second.
  typedef struct packed {
    logic [9:0] offset;
    page_t      second;
    page_t      first;
  } pages_t;

  // Both in order of priority.
  typedef enum logic [2:0] {
    ReadEntry,
    ReadCommand,
    ReadList,
    ReadFirmware,
    ReadData
  } reader_e;
  localparam int Readers = 5;

  typedef enum logic [1:0] {
    WriteCompletion,
    WriteEntry,
    WriteFirmware,
    WriteData
  } writer_e;
  localparam int SmallWriters = 3;

  typedef struct packed {
    logic        valid;
    logic [10:0] id;  // Comes back with each beat.
    logic [8:0]  beats;
    logic [43:0] beat_addr;
  } dma_read_t;

  typedef struct packed {
    logic       valid;
    reader_e    reader;
    logic [10:0] id;
    logic       last;
    logic       error;
    beat_t      data;
  } dma_beat_t;

  typedef struct packed {
    logic         valid;
    logic         two_beats;
    logic [3:0]   dwords;
    logic [43:0]  beat_addr;
    logic [255:0] data;
  } dma_small_t;

  typedef struct packed {
    logic   valid;
    pages_t pages;
  } dma_block_t;

  typedef struct packed {
    logic    valid;
    writer_e writer;
    logic    error;
  } dma_done_t;

  // A block that moves a beat or two at a time.
  typedef struct packed {
    dma_read_t  read;
    logic       beat_ready;
    dma_small_t write;
  } small_dma_req_t;

  // The block that moves data.
  typedef struct packed {
    dma_read_t  read;
    logic       beat_ready;
    dma_block_t write;
    data_t      data;
  } block_dma_req_t;

  typedef struct packed {
    logic      read_ready;
    dma_beat_t beat;
    logic      write_ready;
    logic      data_ready;
    dma_done_t done;
  } dma_rsp_t;

  function automatic logic [15:0] dword_strobes(logic [3:0] dwords);
    return {{4{dwords[3]}}, {4{dwords[2]}}, {4{dwords[1]}}, {4{dwords[0]}}};
  endfunction
endpackage

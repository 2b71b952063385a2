// Job: find the newest slot of the write ring that holds a block.
// Slots with one hash form a chain from newest to oldest. Nothing is ever removed: a walk ends at a
// slot that has retired, or is not older than the last, so stale or random links are harmless.
// Latency: five cycles, and three for each further slot walked.
module ds_write_index
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
(
    input  logic      clk_i,
    input  logic      rst_ni,
    input  ring_ptr_t sealed_i,
    input  ring_ptr_t retired_i,
    // A finder holds its request until it is answered.
    input  logic      read_find_i,
    input  block_t    read_block_i,
    output logic      read_answered_o,
    input  logic      write_find_i,
    input  block_t    write_block_i,
    output logic      write_answered_o,
    output logic      found_o,
    output slot_id_t  slot_o,
    output ring_ptr_t distance_o,  // What was stored with the slot found.
    output logic      for_read_o,
    // Adds slot sealed_i, for the block that the writer last looked for.
    input  logic      add_i,
    input  logic      add_void_i,
    input  ring_ptr_t add_distance_i
);
  localparam int HashBits = RingBits;

  typedef enum logic [2:0] {
    Idle,
    Hashing,
    Following,
    Matching,
    Comparing,
    Answering
  } state_e;

  typedef struct packed {
    logic        holds;
    ring_ptr_t   distance;
    slot_id_t older;
    block_t      block;
  } link_t;

  function automatic logic [HashBits-1:0] hash(block_t block);
    logic [HashBits-1:0] folded = '0;
    for (int low = 0; low < $bits(block); low += HashBits) folded ^= HashBits'(block >> low);
    return folded;
  endfunction

  state_e state_q;
  block_t block_q;
  link_t link;
  slot_id_t head, write_head_q, candidate;
  ring_ptr_t age_q, least_age_q, live_q;
  logic [3:0] same_bytes_q;
  logic reading_q, first_q;

  assign candidate        = first_q ? head : link.older;
  assign read_answered_o  = state_q == Answering && reading_q;
  assign write_answered_o = state_q == Answering && !reading_q;
  assign for_read_o       = state_q != Idle && reading_q;
  assign distance_o       = link.distance;

  ds_ram #(
      .Width(RingBits),
      .Depth(2 ** HashBits)
  ) u_heads (
      .clk_i,
      .write_i(add_i && !add_void_i),
      .write_addr_i(hash(write_block_i)),
      .write_data_i(sealed_i[RingBits-1:0]),
      .read_i(state_q == Hashing),
      .read_addr_i(hash(block_q)),
      .read_data_o(head)
  );
  ds_ram #(
      .Width($bits(link_t)),
      .Depth(RingSlots),
      .Style("ultra")
  ) u_links (
      .clk_i,
      .write_i(add_i),
      .write_addr_i(sealed_i[RingBits-1:0]),
      .write_data_i({!add_void_i, add_distance_i, write_head_q, write_block_i}),
      .read_i(state_q == Following),
      .read_addr_i(candidate),
      .read_data_o(link)
  );

  always_ff @(posedge clk_i) begin
    unique case (state_q)
      Idle:
      if (read_find_i || write_find_i) begin
        reading_q   <= read_find_i && !(write_find_i && reading_q);
        block_q     <= read_find_i && !(write_find_i && reading_q) ? read_block_i : write_block_i;
        first_q     <= 1'b1;
        least_age_q <= '0;
        state_q     <= Hashing;
      end
      Hashing: if (!add_i) state_q <= Following;
      Following: begin
        if (first_q && !reading_q) write_head_q <= head;
        first_q <= 1'b0;
        slot_o  <= candidate;
        age_q   <= {1'b0, slot_id_t'(sealed_i[RingBits-1:0] - candidate - 1'b1)};
        live_q  <= sealed_i - retired_i;
        state_q <= Matching;
      end
      Matching: begin
        for (int n = 0; n < 4; n++) begin
          same_bytes_q[n] <= link.holds && link.block[8*n+:8] == block_q[8*n+:8];
        end
        state_q <= Comparing;
      end
      Comparing: begin
        automatic logic live = age_q < live_q && age_q >= least_age_q;
        automatic logic same = &same_bytes_q;
        found_o     <= live && same;
        least_age_q <= age_q + 1'b1;
        state_q     <= live && !same ? Following : Answering;
      end
      default: state_q <= Idle;
    endcase
    if (!rst_ni) begin
      state_q   <= Idle;
      reading_q <= 1'b0;
    end
  end
endmodule

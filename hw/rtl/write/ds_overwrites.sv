// Job: on an SSD that can tear a block, find out which slots overwrite anything. One does not if its
// block reads as zeros and no earlier write of it is in the ring.
// Latency: a lookup.
// Backpressure: no write may be admitted while 32 are not yet judged.
module ds_overwrites
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        may_tear_i,
    input  ring_ptr_t   admitted_i,
    input  ring_ptr_t   sealed_i,
    input  logic        add_i,  // Slot sealed_i joins the ring.
    input  block_t      add_block_i,
    input  logic        add_follows_i,  // An earlier write of its block.
    output lookup_req_t lookup_req_o,
    input  lookup_rsp_t lookup_rsp_i,
    output ring_ptr_t   judged_o,
    input  slot_id_t    slot_i,
    output logic        overwrites_o,
    output logic        backed_up_o,
    output logic        moving_o
);
  localparam int WindowBits = 6;

  typedef struct packed {
    logic                  follows;
    logic [WindowBits-1:0] number;
  } purpose_t;

  typedef struct packed {
    logic     valid;
    purpose_t purpose;
    block_t   block;
  } question_t;

  question_t question;
  found_t found;
  purpose_t purpose;
  slot_id_t answered_slot_q;
  logic overwrites[RingSlots];
  logic [2**WindowBits-1:0] answered_q;
  logic answering_q, overwrites_q, passes_q;

  assign found = lookup_rsp_i.found;
  assign purpose = purpose_t'(found.tag);
  assign overwrites_o = overwrites[slot_i];
  assign moving_o = answering_q || passes_q;
  assign lookup_req_o = '{
          valid: question.valid,
          tag: lookup_tag_t'(question.purpose),
          block: question.block,
          appended: 1'b0,
          slot: '0
      };

  ds_fifo #(
      .T(question_t),
      .Depth(2 ** WindowBits),
      .NeverFull(1'b1)
  ) u_questions (
      .clk_i,
      .rst_ni,
      .in_i({add_i && may_tear_i, add_follows_i, sealed_i[WindowBits-1:0], add_block_i}),
      .ready_o(),
      .out_o(question),
      .ready_i(lookup_rsp_i.ready)
  );

  always_ff @(posedge clk_i) begin
    backed_up_o <= may_tear_i && ring_ptr_t'(admitted_i - judged_o) >= ring_ptr_t'(32);

    answering_q <= found.valid;
    if (found.valid) begin
      automatic logic [WindowBits-1:0] ahead = purpose.number - judged_o[WindowBits-1:0];
      answered_slot_q <= slot_id_t'(judged_o) + slot_id_t'(ahead);
      overwrites_q    <= purpose.follows || found.outcome != Good || !found.entry.zeros;
    end
    if (answering_q) begin
      overwrites[answered_slot_q]                 <= overwrites_q;
      answered_q[answered_slot_q[WindowBits-1:0]] <= 1'b1;
    end

    passes_q <= !passes_q && answered_q[judged_o[WindowBits-1:0]];
    if (passes_q) answered_q[judged_o[WindowBits-1:0]] <= 1'b0;
    if (may_tear_i ? passes_q : add_i) judged_o <= judged_o + 1'b1;

    if (!rst_ni) begin
      answering_q <= 1'b0;
      answered_q  <= '0;
      passes_q    <= 1'b0;
      judged_o    <= '0;
    end
  end
endmodule

// Job: copy the slots of each closed batch to the journal on the SSD, or pass them over.
// RULE 14: if the SSD can tear a block, every overwrite is copied. On any SSD so are the few writes
// that a Flush waits for, since one SSD Flush then makes them durable, and not two in a row.
// Latency: two cycles for a slot that is passed over, and three for one that is copied.
// Backpressure: up to 64 slots are on their way.
module ds_write_journal
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_write_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_ni,
    input  write_control_t control_i,
    input  logic           awaited_i,  // By a Flush.
    input  ring_ptr_t      sealed_i,
    input  ring_ptr_t      judged_i,
    input  ring_ptr_t      closed_i,
    input  ring_ptr_t      stored_i,
    input  ring_ptr_t      safe_i,
    output slot_id_t       slot_o,
    input  logic           overwrites_i,  // That slot does.
    output ssd_req_t       request_o,
    input  ssd_rsp_t       ssd_i,
    output ring_ptr_t      journaled_o,
    output logic           exposed_o,
    output logic           moving_o
);
  localparam int WindowBits = 6;
  // With more to write, a second Flush costs less than writing it all twice.
  localparam int MostForAFlush = 32;

  typedef enum logic [1:0] {
    Looking,
    Deciding,
    Sending
  } state_e;

  state_e state_q;
  logic [12:0] position_q;  // As in the header of a log block. The ring's pointer is its low bits.
  ring_ptr_t next, open, unsafe, exposed_until_q;
  logic [2**WindowBits-1:0] done_q;
  logic needed_q, worthwhile_q, free_q, passes_q, copies, failed;

  assign next = ring_ptr_t'(position_q);
  assign slot_o = slot_id_t'(position_q);
  assign open = next - journaled_o;
  assign unsafe = next - safe_i;
  assign copies = free_q && (needed_q || worthwhile_q);
  assign failed = ssd_i.done.valid && ssd_i.done.failed;
  assign moving_o = state_q == Deciding || passes_q;

  always_ff @(posedge clk_i) begin
    if (exposed_o && reached(stored_i, exposed_until_q)) exposed_o <= 1'b0;
    if (failed) {exposed_o, exposed_until_q} <= {1'b1, next};

    unique case (state_q)
      Looking:
      if (next != closed_i && next != judged_i && !open[WindowBits] && !control_i.frozen) begin
        needed_q     <= control_i.may_tear && overwrites_i;
        worthwhile_q <= awaited_i && ring_ptr_t'(sealed_i - stored_i) <= ring_ptr_t'(MostForAFlush);
        // RULE 14: a copy stays until its block is durable in its own place.
        free_q       <= 14'(unsafe) < control_i.journal_blocks;
        state_q      <= Deciding;
      end
      Deciding: begin
        automatic logic [12:0] place = position_q & 13'(control_i.journal_blocks - 1'b1);
        request_o <= '{
            valid: copies,
            op: SsdWrite,
            fua: 1'b0,
            last: next + 1'b1 == closed_i,
            slot: '{client: ForHost, id: slot_o},
            block: control_i.journal_start + block_t'(place)
        };
        if (!copies) begin
          done_q[next[WindowBits-1:0]] <= 1'b1;
          {exposed_o, exposed_until_q} <= {1'b1, next + 1'b1};
        end
        position_q <= position_q + 1'b1;
        state_q    <= copies ? Sending : Looking;
      end
      default:
      if (ssd_i.ready) begin
        request_o.valid <= 1'b0;
        state_q         <= Looking;
      end
    endcase

    passes_q <= !passes_q && done_q[journaled_o[WindowBits-1:0]];
    if (passes_q) begin
      done_q[journaled_o[WindowBits-1:0]] <= 1'b0;
      journaled_o                         <= journaled_o + 1'b1;
    end
    if (ssd_i.done.valid) done_q[ssd_i.done.slot.id[WindowBits-1:0]] <= 1'b1;
`ifndef SYNTHESIS
    // Two commits' worth of a ring that is half as long as the journal.
    if (rst_ni && state_q == Deciding && needed_q) the_journal_has_room : assert (free_q);
`endif

    if (!rst_ni) begin
      state_q         <= Looking;
      request_o.valid <= 1'b0;
      position_q      <= '0;
      journaled_o     <= '0;
      done_q          <= '0;
      passes_q        <= 1'b0;
      exposed_o       <= 1'b0;
    end
  end

  ds_stream_rules #(ssd_req_t) u_request_rules (
      .clk_i,
      .rst_ni,
      .stream_i(request_o),
      .ready_i(ssd_i.ready)
  );
endmodule

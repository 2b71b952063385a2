// Job: put arriving ciphertext in its read slot, and hash it on the way.
// RULE 2: a sum is given out only for a slot that the SSD can no longer write, and covers exactly
// what the slot holds. A block that did not come once, whole and in order is hashed again.
// Latency: two cycles to the buffer; the sum about twelve after the block ends.
// Backpressure: plans go first, then ends, then copies, then the SSD.
module ds_arrivals
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_gcm_pkg::*;
  import ds_gcm_kernel_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  read_plan_t plan_i,
    input  arrival_t   ssd_i,
    output logic       ssd_ready_o,
    input  arrival_t   copy_i,
    output logic       copy_ready_o,
    input  ssd_done_t  ssd_done_i,
    input  logic [ReadPages-1:0] earlier_i,  // Slots that are hashed again, under the earlier key.
    output ram_write_t buffer_o,
    output logic       rehash_o,
    output read_page_t rehash_page_o,
    output entry_t     trailer_o,  // The last two beats of a short block.
    output logic       term_valid_o,
    output mac_term_t  term_o,
    input  logic       term_ready_i,
    input  read_page_t asked_page_i,
    output logic       unreadable_o,
    output logic       busy_o
);
  localparam logic [8:0] Spoiled = '1;

  typedef enum logic [1:0] {
    SsdBeat,
    CopyBeat,
    Ending,
    Summing
  } step_e;

  typedef struct packed {
    logic       valid;
    logic       failed;
    read_page_t page;
  } end_t;

  typedef struct packed {
    kind_t     kind;
    position_t position;
  } identity_t;

  typedef struct packed {
    logic       unreadable;
    logic       closed;    // To the SSD.
    logic [8:0] expected;  // The next beat, if all so far came in order.
  } progress_t;

  identity_t identities[ReadPages];
  progress_t progresses[ReadPages], progress;
  end_t next_end;
  arrival_t current_q;
  step_e step_q;
  read_page_t planned;
  logic failed_q, moving, free, short_block;
  logic continues_q;  // The current step is followed by another for the same slot.

  ds_fifo #(
      .T(end_t),
      .Depth(ReadPages),
      .NeverFull(1'b1)
  ) u_ends (
      .clk_i,
      .rst_ni,
      .in_i({
        ssd_done_i.valid && ssd_done_i.op == SsdRead,
        ssd_done_i.failed,
        read_page(ssd_done_i.slot)
      }),
      .ready_o(),
      .out_o(next_end),
      .ready_i(free)
  );

  assign moving = (!term_valid_o || term_ready_i) && !plan_i.valid;
  assign free = moving && !continues_q;
  assign copy_ready_o = free && !next_end.valid;
  assign ssd_ready_o = copy_ready_o && !copy_i.valid;
  assign progress = progresses[current_q.page];
  assign short_block = is_short(identities[current_q.page].kind);
  assign planned = read_page(plan_i.slot);
  assign unreadable_o = progresses[asked_page_i].unreadable;
  assign busy_o = current_q.valid;

  always_ff @(posedge clk_i) begin
    automatic progress_t updated = progress;

    buffer_o.valid <= 1'b0;
    rehash_o       <= 1'b0;
    if (term_ready_i) term_valid_o <= 1'b0;

    if (moving && current_q.valid) begin
      automatic read_page_t page = current_q.page;
      term_o.pad   <= '0;
      term_o.earlier <= earlier_i[page];
      term_o.slot  <= page;
      term_o.first <= 1'b0;
      term_o.last  <= 1'b0;
      unique case (step_q)
        SsdBeat, CopyBeat: begin
          automatic logic taken = step_q == CopyBeat || !progress.closed;
          automatic logic in_order = progress.expected == 9'(current_q.beat) && &current_q.strb;
          automatic logic in_trailer = short_block && current_q.beat[7:1] == '1;
          buffer_o <= '{
              valid: taken,
              addr: 20'({page, current_q.beat}),
              strb: current_q.strb,
              data: current_q.data
          };
          if (taken) begin
            updated.expected = in_order ? 9'(current_q.beat) + 1'b1 : Spoiled;
            if (in_trailer) trailer_o[128*current_q.beat[0]+:128] <= current_q.data;
          end
          term_valid_o    <= taken && !in_trailer;
          term_o.first    <= current_q.beat == '0;
          term_o.exponent <= beat_exponent(short_block, current_q.beat);
          term_o.data     <= current_q.data;
          if (continues_q) begin
            step_q   <= Ending;
            failed_q <= 1'b0;
          end
        end
        Ending: begin
          automatic logic whole = failed_q || progress.expected == 9'(BlockBeats);
          updated = '{unreadable: failed_q || progress.unreadable, closed: 1'b1, expected: '0};
          rehash_o           <= !whole;
          rehash_page_o      <= page;
          term_valid_o       <= whole;
          term_o.exponent    <= associated_exponent(short_block);
          term_o.data        <= associated_data(identities[page].kind, identities[page].position);
          current_q.valid    <= whole;
          continues_q        <= 1'b0;
          step_q             <= Summing;
        end
        default: begin
          term_valid_o    <= 1'b1;
          term_o.last     <= 1'b1;
          term_o.exponent <= 9'd1;
          term_o.data     <= gcm_lengths(short_block);
        end
      endcase
    end

    if (free) begin
      current_q.valid <= 1'b0;
      if (next_end.valid) begin
        current_q.valid <= 1'b1;
        current_q.page  <= next_end.page;
        failed_q        <= next_end.failed;
        continues_q     <= 1'b1;
        step_q          <= Ending;
      end else if (copy_i.valid) begin
        current_q   <= copy_i;
        continues_q <= copy_i.beat == '1;
        step_q      <= CopyBeat;
      end else if (ssd_i.valid) begin
        current_q <= ssd_i;
        step_q    <= SsdBeat;
      end
    end

    if (plan_i.valid || (moving && current_q.valid)) begin
      progresses[plan_i.valid ? planned : current_q.page] <= plan_i.valid ? '0 : updated;
    end
    if (plan_i.valid) identities[planned] <= '{kind: plan_i.kind, position: plan_i.position};
    if (!rst_ni) begin
      current_q.valid <= 1'b0;
      continues_q     <= 1'b0;
      term_valid_o    <= 1'b0;
      buffer_o.valid  <= 1'b0;
      rehash_o       <= 1'b0;
    end
  end
endmodule

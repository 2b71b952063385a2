// Job: send the ring's slots to the SSD in order, each once it is safe to overwrite its block, and
// follow the unbroken run of them that the SSD has completed.
// Latency: six cycles a block.
// Backpressure: keeps only so many blocks at the SSD that a commit never waits long behind them.
// Among reads it sends fewer still, unless someone waits: a whole commit's worth at once would
// stall every read, and then leave the SSD half idle until the next.
module ds_write_issue
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_write_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic       frozen_i,
    input  logic       urgent_i,
    input  logic       add_i,
    input  block_t     add_block_i,
    input  ring_ptr_t  add_distance_i,
    input  logic       mark_i,
    input  slot_id_t   mark_slot_i,
    input  logic       mark_skip_i,
    input  ring_ptr_t  sealed_i,
    input  ring_ptr_t  committed_i,
    input  ring_ptr_t  retired_i,
    input  logic [1:0] reads_i,
    output logic       epoch_o,
    output ssd_req_t   request_o,
    input  logic       request_ready_i,
    input  ssd_done_t  done_i,
    output ring_ptr_t  stored_o,
    output logic       gave_up_o,
    output logic       awaits_commit_o,
    output logic       moving_o
);
  localparam int MostAtSsd = 88;
  localparam int ResumeAt = 56;
  localparam int PacedBacklog = 160;

  typedef enum logic [1:0] {
    Looking,
    Comparing,
    Checking,
    Sending
  } state_e;

  state_e state_q;
  logic skips[RingSlots], skipped[StageWindow];
  logic [StageWindow-1:0] done_q;
  ring_ptr_t issued_q, unread_q, unread_next_q, distance, unretired_q, backlog_q, unstored;
  block_t block;
  logic [6:0] at_ssd_q;
  logic skip_q, interlocked_q, throttled_q, pacing_q, paced_q, passes_q, committed, sent, completed;

  // RULE 3: a block is overwritten only once its append, and all before it, are durable.
  assign committed = issued_q != committed_i;
  assign unstored = issued_q - stored_o;
  assign sent = request_o.valid && request_ready_i;
  assign completed = wrote_for(done_i, ForHost);
  assign gave_up_o = completed && done_i.failed;
  assign moving_o = request_o.valid || passes_q;

  ds_ram #(
      .Width($bits(ring_ptr_t) + $bits(block_t)),
      .Depth(RingSlots),
      .Style("ultra")
  ) u_slots (
      .clk_i,
      .write_i(add_i),
      .write_addr_i(sealed_i[RingBits-1:0]),
      .write_data_i({add_distance_i, add_block_i}),
      .read_i(state_q == Looking),
      .read_addr_i(issued_q[RingBits-1:0]),
      .read_data_o({distance, block})
  );

  always_ff @(posedge clk_i) begin
    // A read that began before a write was indexed expects the old block on the SSD and the old
    // entry. So slots go out only after all reads that were open back then have ended.
    if (unread_q != sealed_i) begin
      if (unread_q == unread_next_q) begin
        unread_next_q <= sealed_i;
        epoch_o       <= !epoch_o;
      end else if (!reads_i[!epoch_o]) unread_q <= unread_next_q;
    end

    awaits_commit_o <= !committed && issued_q != sealed_i && at_ssd_q == '0;
    unretired_q <= issued_q - retired_i;
    // RULE 4: a block stays interlocked until its last write has retired.
    interlocked_q <= distance != '0 && distance <= unretired_q;
    unique case (state_q)
      Looking: begin
        skip_q <= skips[issued_q[RingBits-1:0]];
        if (committed && issued_q != unread_q && !unstored[$bits(window_slot_t)] && !frozen_i) begin
          state_q <= Comparing;
        end
      end
      Comparing: state_q <= Checking;
      Checking: begin
        skipped[window_slot_t'(issued_q)] <= skip_q;
        if (skip_q) begin
          issued_q <= issued_q + 1'b1;
          state_q  <= Looking;
        end else if (!interlocked_q && !throttled_q && !paced_q) begin
          request_o <= '{
              valid: 1'b1,
              op: SsdWrite,
              fua: 1'b0,
              last: issued_q + 1'b1 == committed_i,
              slot: '{client: ForHost, id: slot_id_t'(issued_q)},
              block: block
          };
          state_q <= Sending;
        end
      end
      default:
      if (request_ready_i) begin
        request_o.valid <= 1'b0;
        issued_q        <= issued_q + 1'b1;
        state_q         <= Looking;
      end
    endcase

    if (sent != completed) at_ssd_q <= sent ? at_ssd_q + 1'b1 : at_ssd_q - 1'b1;
    if (at_ssd_q >= 7'(MostAtSsd)) throttled_q <= 1'b1;
    else if (at_ssd_q <= 7'(ResumeAt)) throttled_q <= 1'b0;
    backlog_q <= committed_i - issued_q;
    pacing_q  <= reads_i != '0 && !urgent_i && backlog_q < ring_ptr_t'(PacedBacklog);
    paced_q   <= pacing_q && at_ssd_q > 7'(backlog_q >> 4);

    if (passes_q) begin
      done_q[window_slot_t'(stored_o)] <= 1'b0;
      stored_o                         <= stored_o + 1'b1;
      passes_q                         <= 1'b0;
    end else if (stored_o != issued_q) begin
      passes_q <= done_q[window_slot_t'(stored_o)] || skipped[window_slot_t'(stored_o)];
    end
    if (completed) done_q[window_slot_t'(done_i.slot.id)] <= 1'b1;
    if (mark_i) skips[mark_slot_i] <= mark_skip_i;

    if (!rst_ni) begin
      state_q         <= Looking;
      request_o.valid <= 1'b0;
      done_q          <= '0;
      issued_q        <= '0;
      stored_o        <= '0;
      unread_q        <= '0;
      unread_next_q   <= '0;
      epoch_o         <= 1'b0;
      at_ssd_q        <= '0;
      passes_q        <= 1'b0;
    end
  end

  ds_stream_rules #(ssd_req_t) u_request_rules (
      .clk_i,
      .rst_ni,
      .stream_i(request_o),
      .ready_i(request_ready_i)
  );
  ds_owner_rules #(
      .Size(StageWindow)
  ) u_slot_rules (
      .clk_i,
      .rst_ni,
      .lend_i(sent),
      .lent_i(window_slot_t'(request_o.slot.id)),
      .return_i(completed),
      .returned_i(window_slot_t'(done_i.slot.id))
  );
endmodule

// Job: turn each block of a Store into an ordinary write from a staging page. Host writes pass by.
// With Hyb, a page that is still its block's ciphertext is not written if the block's entry is the
// one that was loaded. Every write draws a new nonce, so then nothing has touched the block since.
// Latency: a page's move, or one lookup.
// Backpressure: one block at a time, while the sealer reads the other staging page.
module ds_store_stage
  import ds_format_pkg::*;
  import ds_counters_pkg::*;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
  import ds_crypto_pkg::*;
  import ds_memory_pkg::*;
  import ds_write_pkg::*;
  import ds_read_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_ni,
    input  nvme_status_t refusal_i,
    output activity_t    activity_o,
    input  host_block_t  block_i,
    output admission_t   admission_o,
    input  logic         block_ready_i,  // In the cycle after it was taken.
    output store_req_t   store_req_o,
    input  store_rsp_t   store_rsp_i,
    output probe_req_t   probe_req_o,
    input  probe_rsp_t   probe_rsp_i
);
  typedef enum logic [3:0] {
    Idle,
    Describing,
    Matching,
    Probing,
    Awaiting,
    Comparing,
    Reserving,
    Staging,
    Passing
  } state_e;

  state_e state_q;
  entry_t difference_q;
  host_block_t block;
  events_t events_q;
  nvme_status_t refusal_q, status;
  logic [1:0] staged_q;
  logic page_q, in_place_q, unchanged_q, lost_q, refused_q, passed, written, answered;
  logic was_refused_q;

  assign answered = refused_q || unchanged_q || lost_q;
  assign status = refused_q ? refusal_q : lost_q ? StatusLostPage : StatusOk;
  assign passed = state_q == Passing && block_ready_i;
  assign written = passed && !was_refused_q && !unchanged_q && !lost_q;
  assign admission_o = '{block: block, answered: answered, status: status};
  assign probe_req_o = '{valid: state_q == Probing, block: block_i.block};
  assign activity_o = '{
          events: events_q,
          moving: 1'b0,
          busy: !(state_q inside {Idle, Probing, Passing})
      };
  assign store_req_o = '{
          valid: state_q inside {Describing, Staging},
          describe: state_q == Describing,
          hyb: block_i.move == HybMove,
          staging_page: page_q,
          page: window_page_t'(block_i.pages.first)
      };

  always_comb begin
    block = block_i;
    if (block_i.move != NoMove) begin
      block.valid = block_i.valid && (state_q == Passing || (state_q == Idle && refused_q));
      block.pages.first = page_t'(page_q);
    end
  end

  always_ff @(posedge clk_i) begin
    refusal_q <= refusal_i;
    {was_refused_q, refused_q} <= {refused_q, refusal_i != StatusOk};
    unique case (state_q)
      Idle:
      if (block_i.valid && block_i.move != NoMove && !refused_q && !block_ready_i) begin
        state_q <= block_i.move == HybMove ? Describing : Reserving;
      end
      Describing:
      if (store_rsp_i.done) begin
        difference_q <= store_rsp_i.counter.entry;
        in_place_q   <= store_rsp_i.counter.storage_owns &&
            store_rsp_i.counter.block == block_i.block;
        state_q      <= Matching;
      end
      Matching: state_q <= in_place_q ? Probing : Reserving;
      Probing:
      if (probe_rsp_i.ready) state_q <= Awaiting;
      else if (refused_q) state_q <= Idle;
      Awaiting:
      if (probe_rsp_i.answered) begin
        difference_q <= difference_q ^ probe_rsp_i.entry;
        state_q      <= probe_rsp_i.outcome == Good ? Comparing : Reserving;
      end
      Comparing: begin
        unchanged_q <= difference_q == '0;
        state_q     <= difference_q == '0 ? Passing : Reserving;
      end
      Reserving: if (!staged_q[1]) state_q <= Staging;
      Staging:
      if (store_rsp_i.done) begin
        lost_q  <= store_rsp_i.counter.entry.lost;
        state_q <= Passing;
      end
      default:
      if (block_ready_i) begin
        unchanged_q <= 1'b0;
        lost_q      <= 1'b0;
        state_q     <= Idle;
      end
    endcase
    if (written) page_q <= !page_q;
    staged_q <= staged_q + 2'(written) - 2'(store_rsp_i.staging_freed);

    events_q                  <= '0;
    events_q[StoredBlocks]    <= passed && !was_refused_q && !lost_q;
    events_q[UnchangedBlocks] <= passed && !was_refused_q && unchanged_q;
    if (!rst_ni) begin
      state_q     <= Idle;
      staged_q    <= '0;
      page_q      <= 1'b0;
      unchanged_q <= 1'b0;
      lost_q      <= 1'b0;
    end
  end
endmodule

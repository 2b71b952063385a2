// Job: give each block of a host write the next slot of the ring. Once it is sealed, index it,
// append it, and count it as done for the host (RULE 4: the card reports a volatile write cache).
// Latency: two cycles before sealing and about twelve after.
// Backpressure: waits for a slot and for the append.
module ds_write_admission
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_write_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        paused_i,
    input  ring_ptr_t   limit_i,  // Slots that may be in use.
    input  admission_t  admission_i,
    output logic        block_ready_o,  // Only in the cycle after it was taken.
    output seal_job_t   job_o,
    input  logic        job_ready_i,
    input  sealed_t     sealed_i,
    output logic        sealed_ready_o,
    output logic        find_o,
    input  logic        answered_i,
    input  logic        found_i,
    input  slot_id_t    found_slot_i,
    input  ring_ptr_t   found_distance_i,
    output append_t     append_o,
    input  append_rsp_t append_rsp_i,
    output logic        add_o,  // Slot sealed_o joins the ring.
    output ring_ptr_t   distance_o,  // Back to a write that must retire first, or 0.
    output logic        mark_o,
    output slot_id_t    mark_slot_o,
    output logic        mark_skip_o,
    input  ring_ptr_t   retired_i,
    output ring_ptr_t   admitted_o,
    output ring_ptr_t   sealed_o,
    output row_update_t update_o,
    input  logic        update_ready_i,
    output logic        superseded_o,
    output logic        starved_o,
    output logic        busy_o
);
  typedef enum logic [1:0] {
    Finding,
    Appending,
    Adding,
    Finishing
  } state_e;

  state_e state_q;
  host_block_t block;
  slot_id_t older_q, age_q;
  ring_ptr_t older_distance_q;
  logic found_q, supersedes_q, full_q, offered, taking, answering, took_q, answered_q;

  assign block = admission_i.block;
  assign block_ready_o = took_q || answered_q;
  assign offered = block.valid && !block_ready_o;
  assign taking = offered && !admission_i.answered && !paused_i && !full_q && !job_o.valid;
  assign answering = offered && admission_i.answered && !update_o.valid && state_q == Finding;
  assign busy_o = sealed_i.valid || update_o.valid;

  assign find_o = state_q == Finding && sealed_i.valid;
  assign append_o = '{
          valid: state_q == Appending,
          slot: slot_id_t'(sealed_o),
          voided: sealed_i.error,
          replaces: found_q,
          age: age_q,
          block: sealed_i.block,
          entry: sealed_i.entry
      };
  assign add_o = state_q == Adding;
  assign sealed_ready_o = state_q == Finishing && !update_o.valid;

  assign superseded_o = state_q == Adding && supersedes_q;
  assign mark_o = state_q == Appending || superseded_o;
  assign mark_slot_o = state_q == Appending ? sealed_o[RingBits-1:0] : older_q;
  assign mark_skip_o = state_q != Appending || sealed_i.error;

  always_ff @(posedge clk_i) begin
    // It is a cycle old, and no block is taken in the cycle after another.
    full_q <= admitted_o - retired_i == limit_i;
    {took_q, answered_q} <= {taking, answering};
    if (job_ready_i) job_o.valid <= 1'b0;
    if (!job_o.valid) begin
      job_o <= '{
          valid: taking,
          from_host: block.move == NoMove,
          filled: 9'(BlockBeats),
          store: 1'b0,
          fua: 1'b0,
          row: block.row,
          slot: '{client: ForHost, id: slot_id_t'(admitted_o)},
          kind: KindData,
          position: 40'(block.block),
          pages: block.pages,
          block: block.block
      };
    end
    if (taking) admitted_o <= admitted_o + 1'b1;
    starved_o <= block.valid && !paused_i && full_q;

    if (update_ready_i) update_o.valid <= 1'b0;
    if (answering) begin
      update_o <= '{
          valid: 1'b1,
          step: RowBlockDone,
          row: block.row,
          status: admission_i.status,
          block: block.block
      };
    end

    unique case (state_q)
      Finding:
      if (answered_i) begin
        found_q          <= found_i && !sealed_i.error;
        older_q          <= found_slot_i;
        older_distance_q <= found_distance_i;
        age_q            <= sealed_o[RingBits-1:0] - found_slot_i;
        state_q          <= Appending;
      end
      Appending: begin
        automatic logic supersedes = append_rsp_i.absorbs;
        supersedes_q <= supersedes;
        if (!found_q || (supersedes && older_distance_q == '0)) distance_o <= '0;
        else distance_o <= ring_ptr_t'(age_q) + (supersedes ? older_distance_q : '0);
        if (append_rsp_i.ready) state_q <= Adding;
      end
      Adding: begin
        sealed_o <= sealed_o + 1'b1;
        state_q  <= Finishing;
      end
      default:
      if (sealed_ready_o) begin
        update_o <= '{
            valid: 1'b1,
            step: RowBlockDone,
            row: sealed_i.row,
            status: sealed_i.error ? StatusTransferError : StatusOk,
            block: sealed_i.block
        };
        state_q <= Finding;
      end
    endcase
    if (!rst_ni) begin
      state_q        <= Finding;
      took_q         <= 1'b0;
      answered_q     <= 1'b0;
      admitted_o     <= '0;
      sealed_o       <= '0;
      job_o.valid    <= 1'b0;
      update_o.valid <= 1'b0;
    end
  end
endmodule

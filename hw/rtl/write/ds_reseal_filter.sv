// Job: let a block of a Reseal be written only if it still lies under the earlier key. Every write
// uses the key in use, so then the host's copy of it is current. All other blocks pass by.
// Latency: for such a block, that of the writes before it in the sealer, and one lookup.
// Backpressure: one block at a time, so that nothing comes between its lookup and its slot.
module ds_reseal_filter
  import ds_host_pkg::*;
  import ds_crypto_pkg::*;
  import ds_write_pkg::*;
  import ds_read_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_ni,
    input  write_control_t control_i,
    input  logic           all_sealed_i,  // Until then a lookup could miss a write.
    input  admission_t     admission_i,
    output admission_t     admission_o,
    input  logic           block_ready_i,  // In the cycle after it was taken.
    output probe_req_t     probe_req_o,
    input  probe_rsp_t     probe_rsp_i
);
  typedef enum logic [1:0] {
    Idle,
    Probing,
    Awaiting,
    Passing
  } state_e;

  state_e state_q;
  logic skips_q, outdated_q, filters, paused;

  assign filters = admission_i.block.reseal && !admission_i.answered;
  assign paused = control_i.paused || control_i.fenced;
  assign probe_req_o = '{valid: state_q == Probing, block: admission_i.block.block};

  always_comb begin
    admission_o = admission_i;
    if (filters) begin
      admission_o.block.valid = admission_i.block.valid && state_q == Passing && !outdated_q;
      admission_o.answered    = skips_q;
    end
  end

  always_ff @(posedge clk_i) begin
    // Firmware trims only while writes are paused, and the block must not come back after that.
    // So too if the block was refused meanwhile, and another has taken its place.
    outdated_q <= state_q != Idle && (outdated_q || paused || block_ready_i);
    unique case (state_q)
      Idle:
      if (admission_i.block.valid && !block_ready_i && filters && all_sealed_i && !paused) begin
        state_q <= Probing;
      end
      Probing:
      if (probe_rsp_i.ready) state_q <= Awaiting;
      else if (outdated_q) state_q <= Idle;
      Awaiting:
      if (probe_rsp_i.answered) begin
        skips_q <= probe_rsp_i.outcome != Good || !is_earlier(probe_rsp_i.entry, control_i.key_bit);
        state_q <= Passing;
      end
      default: if (block_ready_i || outdated_q) state_q <= Idle;
    endcase
    if (!rst_ni) state_q <= Idle;
  end
endmodule

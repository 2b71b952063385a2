// Job: decide when the SSD is flushed. One Flush commits every log block that has been written, so
// it is put off until someone waits, or the SSD is running out of committed writes.
// Latency: the SSD's, and three cycles.
module ds_committer
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_meta_pkg::*;
  import ds_log_pkg::*;
(
    input  logic          clk_i,
    input  logic          rst_ni,
    input  meta_control_t control_i,
    input  log_step_t     step_i,
    input  progress_t     written_i,
    input  ring_ptr_t     stored_i,
    input  logic          urgent_i,  // Commit whatever has been written.
    input  logic          wanted_i,  // Flush, even if that commits nothing.
    output logic          flush_o,
    input  logic          flush_ready_i,
    input  ssd_done_t     done_i,
    output logic          sent_o,
    output logic          ended_o,
    output progress_t     durable_o,
    output ring_ptr_t     safe_o,
    output logic          settled_o,  // All that was written is durable.
    output logic          busy_o
);
  // A Flush queues behind the data at the SSD, so it must leave while this much is left.
  localparam int RunningDry = 112;

  typedef enum logic [1:0] {
    Idle,
    Asking,
    Flushing,
    Resting  // Until those who ask have seen the outcome.
  } state_e;

  state_e state_q;
  progress_t sent_q;
  ring_ptr_t stored_q, backlog_q;
  logic uncommitted_q;
  logic [1:0] rest_q;

  assign flush_o = state_q == Asking;
  assign sent_o = flush_o && flush_ready_i;
  assign ended_o = state_q == Flushing && done_i.valid && done_i.op == SsdFlush && !done_i.failed;
  assign settled_o = state_q == Idle && written_i.number[7:0] == durable_o.number[7:0];
  assign busy_o = state_q != Idle && !control_i.frozen;

  always_ff @(posedge clk_i) begin
    uncommitted_q <= written_i.number[7:0] != durable_o.number[7:0];
    backlog_q     <= durable_o.slots - stored_i;
    unique case (state_q)
      Idle: begin
        automatic logic dry = backlog_q <= ring_ptr_t'(RunningDry);
        automatic logic commits = uncommitted_q && (dry || urgent_i || control_i.drain);
        if ((commits || wanted_i) && !control_i.frozen) state_q <= Asking;
      end
      Asking: begin
        // RULE 5: a Flush covers what had completed when it was sent, not when it ends.
        sent_q   <= written_i;
        stored_q <= stored_i;
        if (flush_ready_i) state_q <= Flushing;
      end
      Flushing:
      if (ended_o) begin
        durable_o <= sent_q;
        safe_o    <= stored_q;
        rest_q    <= '1;
        state_q   <= Resting;
      end
      default: begin
        rest_q <= rest_q - 1'b1;
        if (rest_q == '0) state_q <= Idle;
      end
    endcase
    if (step_i.restart) begin
      {durable_o.number, durable_o.horizon, durable_o.stated} <= {3{step_i.number}};
      rest_q                                                  <= '1;
      state_q                                                 <= Resting;
    end
    if (!rst_ni) begin
      state_q       <= Idle;
      uncommitted_q <= 1'b0;
      durable_o     <= '0;
      safe_o        <= '0;
    end
  end
endmodule

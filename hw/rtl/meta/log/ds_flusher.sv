// Job: make all appends so far durable, and soon after have the log say so.
// Latency: a log block and one SSD Flush if the journal has all the data; else also the data, and
// a second Flush.
module ds_flusher
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_log_pkg::*;
(
    input  logic          clk_i,
    input  logic          rst_ni,
    input  logic [47:0]   time_i,
    input  meta_control_t control_i,
    input  log_step_t     step_i,
    input  flush_req_t    req_i,
    output flush_rsp_t    rsp_o,
    input  retire_req_t   ring_i,
    input  ring_ptr_t     closed_i,
    // The builder.
    input  logic          log_empty_i,
    input  logic          log_idle_i,
    input  position_t     head_i,
    input  position_t     needed_i,
    input  position_t     last_stated_i,
    output logic          hurry_o,
    output logic          even_empty_o,
    // The committer.
    input  progress_t     written_i,
    input  progress_t     durable_i,
    output logic          urgent_o,
    output logic          wanted_o,
    input  logic          sent_i,
    input  logic          ended_i,
    output position_t     flushed_o,  // The host was told that all before this is durable.
    output position_t     owed_o,  // The log is to state this horizon.
    output logic          owing_o,
    output logic          syncing_o,
    output logic          busy_o
);
  // RULE 15: the wait is 1 to 2 ms, so that with two slow Flushes it stays under 10.
  localparam int QuietBit = 18;

  typedef enum logic [2:0] {
    Idle,
    Closing,
    Marking,
    Storing,
    Flushing,
    Answering
  } state_e;

  state_e state_q;
  position_t mark_q;
  ring_ptr_t slot_mark_q;
  logic [3:0] head_q;
  logic [1:0] quiet_q;
  logic asked_q, failed_q, spoiled_q, hopeless, tick_q, forced_q, serving_q, settling;
  logic logged_q, covered_q, horizon_stored_q, horizon_durable_q, horizon_said_q;

  assign hopeless = control_i.frozen || !control_i.running;
  assign settling = owing_o && (quiet_q[1] || forced_q);
  assign hurry_o = state_q == Closing;
  assign urgent_o = logged_q || settling;
  assign wanted_o = (state_q == Storing && covered_q) ||
      (settling && horizon_stored_q && !horizon_durable_q);
  assign busy_o = state_q != Idle || (settling && !hopeless);
  assign rsp_o = '{
          ready: state_q == Idle && !syncing_o,
          awaits_blocks: state_q inside {Closing, Marking, Storing, Flushing} || settling,
          done: state_q == Answering,
          failed: failed_q
      };

  always_ff @(posedge clk_i) begin : serve
    logged_q  <= 1'b0;
    covered_q <= 1'b0;
    unique case (state_q)
      Idle: begin
        asked_q <= !syncing_o;
        head_q  <= head_i[3:0];
        if (req_i.valid || syncing_o) state_q <= Closing;
      end
      Closing: if (log_empty_i || head_q != head_i[3:0]) state_q <= Marking;
      Marking: begin
        mark_q      <= needed_i;
        slot_mark_q <= closed_i;
        if (!asked_q) syncing_o <= 1'b0;
        state_q <= asked_q ? Storing : Idle;
      end
      Storing: begin
        automatic logic logged = written_i.number >= mark_q;
        automatic logic stored = control_i.lab.no_log ? reached(ring_i.stored, slot_mark_q) :
            written_i.horizon >= mark_q;
        logged_q  <= logged;
        covered_q <= stored || (logged && !ring_i.exposed && !control_i.lab.no_log);
        if (sent_i && covered_q) state_q <= Flushing;
      end
      Flushing:
      if (ended_i) begin
        // RULE 6: a block that could not be written fails the next Flush.
        failed_q  <= spoiled_q;
        spoiled_q <= 1'b0;
        flushed_o <= mark_q;
        state_q   <= Answering;
      end
      default: if (req_i.done_ready) state_q <= Idle;
    endcase
    if (ring_i.gave_up) spoiled_q <= 1'b1;
    if (step_i.sync) syncing_o <= 1'b1;
    // RULE 6: on a read-only volume no Flush succeeds.
    if (hopeless && !(state_q inside {Idle, Answering})) begin
      failed_q  <= 1'b1;
      syncing_o <= 1'b0;
      state_q   <= asked_q ? Answering : Idle;
    end
    if (step_i.restart) {flushed_o, spoiled_q} <= {step_i.number, 1'b0};
    if (!rst_ni) begin
      state_q   <= Idle;
      syncing_o <= 1'b0;
    end
  end

  // More writes would state the horizon by the way, so the log waits a moment for them, from the
  // end of the last Flush that had any.
  always_ff @(posedge clk_i) begin : settle
    tick_q <= time_i[QuietBit];
    if (tick_q != time_i[QuietBit] && !quiet_q[1] && !serving_q) quiet_q <= quiet_q + 1'b1;
    owing_o           <= durable_i.stated < owed_o;
    horizon_stored_q  <= written_i.horizon >= owed_o;
    horizon_durable_q <= durable_i.horizon >= owed_o;
    horizon_said_q    <= last_stated_i >= owed_o;
    even_empty_o      <= settling && horizon_durable_q && !horizon_said_q && log_idle_i;
    if (state_q == Idle) serving_q <= 1'b0;
    if (!owing_o) forced_q <= 1'b0;
    if (state_q == Marking || (control_i.drain && state_q == Idle)) begin
      owed_o <= needed_i;
      if (owed_o[7:0] != needed_i[7:0]) {quiet_q, serving_q} <= {2'b00, 1'b1};
    end
    if (state_q == Marking && !asked_q) begin
      {forced_q, owing_o}                    <= '1;
      {horizon_stored_q, horizon_durable_q} <= '0;
    end
    if (step_i.restart) owed_o <= step_i.number;
    if (!control_i.running || !rst_ni) {owed_o, owing_o, forced_q, quiet_q, even_empty_o} <= '0;
  end
endmodule

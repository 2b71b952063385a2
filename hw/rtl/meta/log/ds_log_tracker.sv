// Job: follow log blocks on their way to the SSD: which have been written, with their part of the
// journal, and which have had all their data stored.
// Latency: three cycles.
module ds_log_tracker
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_log_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  log_step_t   step_i,
    input  logic        sent_i,  // The block that ends at closed_i went to the sealer.
    input  ring_ptr_t   closed_i,
    input  position_t   stated_i,
    input  copied_t     copied_i,
    input  retire_req_t ring_i,
    output logic        slot_available_o,
    output slot_id_t    slot_o,
    output progress_t   written_o,
    output logic        moving_o
);
  localparam int Bits = $clog2(LogSlots);

  typedef struct packed {
    ring_ptr_t slots;
    position_t stated;
  } sent_t;

  sent_t blocks[LogSlots], oldest;
  ring_ptr_t unstored_end, span_q, journaled_q;
  logic [LogSlots-1:0] copied_q;
  logic [Bits:0] sent_q, written_q;
  logic room, unstored, passed, looked_q, advancing;

  assign oldest = blocks[written_q[Bits-1:0]];
  assign slot_available_o = sent_q != (written_q ^ (Bits + 1)'(LogSlots));
  assign slot_o = slot_id_t'(sent_q[Bits-1:0]);
  assign passed = unstored && reached(ring_i.stored, unstored_end);
  // RULE 14: a block is overwritten only once its copy in the journal is as durable as its record.
  assign advancing = looked_q && journaled_q >= span_q && room;
  assign moving_o = advancing || passed;

  ds_fifo #(
      .T(logic [RingBits+1:0]),
      .Depth(64)
  ) u_unstored (
      .clk_i,
      .rst_ni,
      .in_i({advancing, oldest.slots}),
      .ready_o(room),
      .out_o({unstored, unstored_end}),
      .ready_i(passed)
  );

  always_ff @(posedge clk_i) begin
    // RULE 3: blocks count as written in order, however the SSD completes them.
    looked_q <= copied_q[written_q[Bits-1:0]] && !advancing;
    if (copied_q != '0) begin
      span_q      <= oldest.slots - written_o.slots;
      journaled_q <= ring_i.journaled - written_o.slots;
    end
    if (advancing) begin
      copied_q[written_q[Bits-1:0]] <= 1'b0;
      written_q                     <= written_q + 1'b1;
      written_o.number              <= written_o.number + 1'b1;
      written_o.slots               <= oldest.slots;
      written_o.stated              <= oldest.stated;
    end
    if (copied_i.valid && !copied_i.failed) copied_q[copied_i.id] <= 1'b1;
    if (sent_i) begin
      blocks[sent_q[Bits-1:0]] <= '{slots: closed_i, stated: stated_i};
      sent_q                   <= sent_q + 1'b1;
    end
    if (passed) written_o.horizon <= written_o.horizon + 1'b1;
    if (step_i.restart) begin
      {written_o.number, written_o.horizon, written_o.stated} <= {3{step_i.number}};
    end
    if (!rst_ni) begin
      copied_q  <= '0;
      looked_q  <= 1'b0;
      sent_q    <= '0;
      written_q <= '0;
      written_o <= '0;
    end
  end

  ds_owner_rules #(
      .Size(LogSlots)
  ) u_slot_rules (
      .clk_i,
      .rst_ni,
      .lend_i(sent_i),
      .lent_i(sent_q[Bits-1:0]),
      .return_i(copied_i.valid),
      .returned_i(copied_i.id)
  );
endmodule

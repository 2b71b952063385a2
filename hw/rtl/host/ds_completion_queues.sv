// Job: post completion entries; once the bridge has one, ask for its interrupt and free its row.
// Latency: four cycles to the DMA request.
// Backpressure: an entry for a full queue goes to the back of the line, and holds up no other.
module ds_completion_queues
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_host_pkg::*;
(
    input  logic              clk_i,
    input  logic              rst_ni,
    input  queue_setup_t      setup_i,
    input  logic              stopped_i,
    input  word_access_t      doorbell_i,
    output logic              bad_doorbell_o,
    input  completion_t       completion_i,
    output logic              completion_ready_o,
    // Looks up the row, then its submission queue.
    output row_t              row_o,
    input  queue_t            row_queue_i,
    input  logic [15:0]       row_command_id_i,
    output queue_t            queue_o,
    input  logic [11:0]       queue_head_i,
    input  queue_t            queue_target_i,
    output dma_small_t        write_o,
    input  logic              write_ready_i,
    input  logic              written_i,
    output completion_t       finished_o,
    output row_ref_t          freed_o,
    output queue_t            freed_queue_o,
    output logic [Queues-1:0] interrupt_o,
    output logic              busy_o
);
  typedef enum logic [2:0] {
    Idle,
    FindingRow,
    FindingQueue,
    Addressing,
    Posting,
    Deferring
  } state_e;

  typedef struct packed {
    logic   valid;
    logic   posted;
    logic   interrupts;
    queue_t vector;
    queue_t queue;
    row_t   row;
  } sent_t;

  state_e state_q;
  completion_t line_in, next, current_q;
  sent_t sent_q, sent;
  page_t base_q[Queues];
  queue_t vector_q[Queues];
  logic [11:0] last_q[Queues], head_q[Queues], tail_q[Queues], after_q[Queues], sq_head_q;
  logic [Queues-1:0] enabled_q, phase_q, interrupts_q;
  logic [15:0] command_id_q;
  row_count_t written_q;
  queue_t cq_q, rung;
  logic retire;

  assign completion_ready_o = state_q != Deferring;
  assign line_in            = state_q == Deferring ? current_q : completion_i;
  assign row_o              = current_q.row;
  assign rung               = doorbell_i.addr[5:3];
  assign retire             = sent.valid && (!sent.posted || written_q != '0);
  assign busy_o             = state_q != Idle;

  ds_fifo #(
      .T(completion_t),
      .Depth(Rows),
      .NeverFull(1'b1)
  ) u_line (
      .clk_i,
      .rst_ni,
      .in_i(line_in),
      .ready_o(),
      .out_o(next),
      .ready_i(state_q == Idle)
  );
  ds_fifo #(
      .T(sent_t),
      .Depth(Rows),
      .NeverFull(1'b1)
  ) u_sent (
      .clk_i,
      .rst_ni,
      .in_i(sent_q),
      .ready_o(),
      .out_o(sent),
      .ready_i(retire)
  );

  always_ff @(posedge clk_i) begin
    bad_doorbell_o <= 1'b0;
    if (doorbell_i.valid && doorbell_i.addr[2]) begin
      if (doorbell_i.addr[11:6] == '0 && enabled_q[rung] &&
          doorbell_i.data[15:0] <= 16'(last_q[rung])) begin
        head_q[rung] <= doorbell_i.data[11:0];
      end else bad_doorbell_o <= 1'b1;
    end

    sent_q.valid     <= 1'b0;
    finished_o.valid <= 1'b0;
    unique case (state_q)
      Idle:
      if (next.valid) begin
        current_q <= next;
        state_q   <= FindingRow;
      end
      FindingRow: begin
        queue_o      <= row_queue_i;
        command_id_q <= row_command_id_i;
        state_q      <= FindingQueue;
      end
      FindingQueue: begin
        cq_q      <= queue_target_i;
        sq_head_q <= queue_head_i;
        state_q   <= Addressing;
      end
      Addressing: begin
        automatic logic posts = enabled_q[cq_q] && !current_q.silent;
        automatic logic full = after_q[cq_q] == head_q[cq_q];
        write_o <= '{
            valid: posts && !full,
            two_beats: 1'b0,
            dwords: '1,
            beat_addr: {base_q[cq_q], 8'd0} + 44'(tail_q[cq_q]),
            data: 256'({
              current_q.status,
              phase_q[cq_q],
              command_id_q,
              16'(queue_o),
              16'(sq_head_q),
              32'd0,
              current_q.result
            })
        };
        sent_q <= '{
            valid: !(posts && full),
            posted: posts,
            interrupts: posts && interrupts_q[cq_q],
            vector: vector_q[cq_q],
            queue: queue_o,
            row: current_q.row
        };
        finished_o <= current_q;
        finished_o.valid <= !(posts && full);
        state_q <= !posts ? Idle : full ? Deferring : Posting;
      end
      Posting:
      if (write_ready_i) begin
        write_o.valid <= 1'b0;
        tail_q[cq_q]  <= after_q[cq_q];
        after_q[cq_q] <= after_q[cq_q] == last_q[cq_q] ? '0 : after_q[cq_q] + 1'b1;
        if (after_q[cq_q] == '0) phase_q[cq_q] <= !phase_q[cq_q];
        state_q <= Idle;
      end
      default: state_q <= Idle;
    endcase

    written_q     <= written_q + row_count_t'(written_i) - row_count_t'(retire && sent.posted);
    freed_o       <= '{valid: retire, row: sent.row};
    freed_queue_o <= sent.queue;
    interrupt_o   <= Queues'(retire && sent.interrupts) << sent.vector;

    if (setup_i.valid && setup_i.completion) begin
      automatic queue_t id = setup_i.id;
      enabled_q[id] <= setup_i.enable;
      base_q[id] <= setup_i.base;
      last_q[id] <= setup_i.last;
      vector_q[id] <= setup_i.target;
      interrupts_q[id] <= setup_i.interrupts;
      head_q[id] <= '0;
      tail_q[id] <= '0;
      after_q[id] <= 12'd1;
      phase_q[id] <= 1'b1;
    end
    if (!rst_ni || stopped_i) enabled_q <= '0;
    if (!rst_ni) begin
      state_q          <= Idle;
      write_o.valid    <= 1'b0;
      sent_q.valid     <= 1'b0;
      finished_o.valid <= 1'b0;
      freed_o.valid    <= 1'b0;
      interrupt_o      <= '0;
      written_q        <= '0;
    end
  end
endmodule

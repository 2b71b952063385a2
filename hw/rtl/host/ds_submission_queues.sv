// Job: follow the host's submission queues, and fetch each new command into a free row.
// Latency: three cycles from doorbell to DMA request; queues take turns.
// Backpressure: I/O queues leave a few rows free, so that admin commands always get through.
module ds_submission_queues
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
    output dma_read_t         fetch_o,
    input  logic              fetch_ready_i,
    input  command_t          command_i,
    input  row_ref_t          freed_i,
    input  queue_t            freed_queue_i,
    output logic [Queues-1:0] busy_o,
    // What a completion entry needs to know about a queue.
    input  queue_t            ask_i,
    output logic [11:0]       head_o,
    output queue_t            completion_queue_o
);
  localparam int AdminRows = 4;

  typedef enum logic [1:0] {
    Choosing,
    Addressing,
    Fetching,
    Settling
  } state_e;

  state_e state_q;
  page_t base_q[Queues];
  queue_t target_q[Queues];
  logic [11:0] last_q[Queues], tail_q[Queues], next_q[Queues], head_q[Queues];
  row_count_t rows_q[Queues];
  logic [Queues-1:0] enabled_q, waiting_q;
  queue_t queue_q;
  row_t row;
  row_count_t free_rows;
  logic row_available, take_row, rows_for_io_q;

  assign take_row           = state_q == Addressing && enabled_q[queue_q];
  assign head_o             = head_q[ask_i];
  assign completion_queue_o = target_q[ask_i];

  ds_pool #(
      .Size(Rows)
  ) u_rows (
      .clk_i,
      .rst_ni,
      .available_o(row_available),
      .next_o(row),
      .free_o(free_rows),
      .take_i(take_row),
      .give_i(freed_i.valid),
      .given_i(freed_i.row)
  );

  always_ff @(posedge clk_i) begin
    rows_for_io_q  <= free_rows > row_count_t'(AdminRows);
    bad_doorbell_o <= 1'b0;
    if (doorbell_i.valid && !doorbell_i.addr[2]) begin
      bad_doorbell_o <= 1'b1;
      // Each queue compares for itself, which is shallower than choosing one first.
      for (int q = 0; q < Queues; q++) begin
        if (doorbell_i.addr[11:3] == 9'(q) && enabled_q[q] &&
            doorbell_i.data[15:0] <= 16'(last_q[q])) begin
          tail_q[q]      <= doorbell_i.data[11:0];
          waiting_q[q]   <= doorbell_i.data[11:0] != next_q[q];
          bad_doorbell_o <= 1'b0;
        end
      end
    end

    unique case (state_q)
      Choosing:
      if (waiting_q != '0 && row_available) begin
        automatic logic [Queues-1:0] allowed = rows_for_io_q ? '1 : Queues'(1);
        for (int step = Queues; step > 0; step--) begin
          automatic queue_t candidate = queue_q + queue_t'(step);
          if (waiting_q[candidate] && allowed[candidate]) begin
            queue_q <= candidate;
            state_q <= Addressing;
          end
        end
      end
      Addressing: begin
        fetch_o <= '{
            valid: take_row,
            id: {queue_q, row},
            beats: 9'd4,
            beat_addr: {base_q[queue_q], 8'd0} + 44'({next_q[queue_q], 2'b00})
        };
        next_q[queue_q] <= next_q[queue_q] == last_q[queue_q] ? '0 : next_q[queue_q] + 1'b1;
        state_q <= take_row ? Fetching : Choosing;
      end
      Fetching:
      if (fetch_ready_i) begin
        fetch_o.valid <= 1'b0;
        state_q       <= Settling;
      end
      default:
      if (!doorbell_i.valid) begin
        waiting_q[queue_q] <= enabled_q[queue_q] && next_q[queue_q] != tail_q[queue_q];
        state_q            <= Choosing;
      end
    endcase

    // The host may reuse an entry once the head has passed it, so only after it was read.
    if (command_i.valid) begin
      head_q[command_i.queue] <=
          head_q[command_i.queue] == last_q[command_i.queue] ? '0 : head_q[command_i.queue] + 1'b1;
    end

    if (take_row || freed_i.valid) begin
      for (int q = 0; q < Queues; q++) begin
        automatic logic taken = take_row && queue_q == queue_t'(q);
        automatic logic freed = freed_i.valid && freed_queue_i == queue_t'(q);
        if (taken != freed) begin
          rows_q[q] <= taken ? rows_q[q] + 1'b1 : rows_q[q] - 1'b1;
          busy_o[q] <= taken || rows_q[q] != row_count_t'(1);
        end
      end
    end

    if (setup_i.valid && !setup_i.completion) begin
      automatic queue_t id = setup_i.id;
      enabled_q[id] <= setup_i.enable;
      waiting_q[id] <= 1'b0;
      if (setup_i.enable) begin
        base_q[id] <= setup_i.base;
        last_q[id] <= setup_i.last;
        target_q[id] <= setup_i.target;
        tail_q[id] <= '0;
        next_q[id] <= '0;
        head_q[id] <= '0;
      end
    end
    if (!rst_ni || stopped_i) begin
      enabled_q <= '0;
      waiting_q <= '0;
    end
    if (!rst_ni) begin
      state_q       <= Choosing;
      queue_q       <= '0;
      fetch_o.valid <= 1'b0;
      busy_o        <= '0;
      for (int q = 0; q < Queues; q++) rows_q[q] <= '0;
    end
  end
endmodule

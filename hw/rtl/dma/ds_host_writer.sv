// Job: write host memory: blocks at any dword offset, and small items between their bursts.
// Latency: three cycles, at one beat a cycle. done_o follows the bridge's B, after which nothing
// sent later can overtake the write.
// Backpressure: a block's data must be on its way once the block is offered.
module ds_host_writer
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
(
    input  logic                    clk_i,
    input  logic                    rst_ni,
    input  logic                    link_up_i,
    input  dma_small_t              small_i[SmallWriters],
    output logic [SmallWriters-1:0] small_ready_o,
    input  dma_block_t              block_i,
    output logic                    block_ready_o,
    input  data_t                   data_i,
    output logic                    data_ready_o,
    output dma_done_t               done_o,
    output logic                    aw_valid_o,
    output ds_axi_pkg::address_t    aw_o,
    output logic                    w_valid_o,
    output logic                    w_last_o,
    output logic [15:0]             w_strb_o,
    output beat_t                   w_data_o,
    input  ds_axi_pkg::rsp_t        rsp_i,
    output logic                    idle_o
);
  typedef struct packed {
    logic         valid;
    writer_e      writer;
    logic         first;
    logic         last;
    logic [1:0]   shift;
    logic [3:0]   dwords;
    logic [3:0]   length;
    logic [255:0] data;
  } burst_t;

  typedef struct packed {
    logic    valid;
    writer_e writer;
    logic    last;
  } owed_t;

  typedef struct packed {
    logic       valid;
    logic       last;
    logic [3:0] dwords;
    beat_t      data;
  } sent_t;

  dma_block_t block_q;
  sent_t to_send, sent;
  burst_t asked_q, burst;
  owed_t owed;
  beat_t previous_q;
  // Beats of the block's two pages, counted from the start of the first.
  logic [8:0] next_q, final_q;
  logic [3:0] beat_q;
  logic first_q, failed_q, burst_room, owed_room, free, asking;
  logic is_data, burst_ends, spills, beat_room, can_send, sending;

  assign free = !aw_valid_o && burst_room && owed_room && link_up_i;
  assign block_ready_o = !block_q.valid;
  assign idle_o = !block_q.valid && !aw_valid_o && !owed.valid;

  always_comb begin
    automatic logic untaken = free;
    for (int w = 0; w < SmallWriters; w++) begin
      small_ready_o[w] = untaken;
      untaken &= !small_i[w].valid;
    end
    asking = free && (!untaken || block_q.valid);
  end

  ds_fifo #(
      .T(burst_t),
      .NeverFull(1'b1)
  ) u_bursts (
      .clk_i,
      .rst_ni,
      .in_i(asked_q),
      .ready_o(burst_room),
      .out_o(burst),
      .ready_i(sending && burst_ends)
  );
  ds_fifo #(
      .T(owed_t),
      .Depth(32),
      .NeverFull(1'b1)
  ) u_owed (
      .clk_i,
      .rst_ni,
      .in_i({asked_q.valid, asked_q.writer, asked_q.last}),
      .ready_o(owed_room),
      .out_o(owed),
      .ready_i(rsp_i.b_valid)
  );

  // A block that starts inside a beat spills into one more, which needs no new data.
  assign is_data      = burst.writer == WriteData;
  assign burst_ends   = beat_q == burst.length;
  assign spills       = is_data && burst.last && burst_ends && burst.shift != '0;
  assign can_send     = burst.valid && beat_room;
  assign data_ready_o = can_send && is_data && !spills;
  assign sending      = can_send && (!is_data || spills || data_i.valid);
  assign w_valid_o    = sent.valid;
  assign w_last_o     = sent.last;
  assign w_strb_o     = dword_strobes(sent.dwords);
  assign w_data_o     = sent.data;

  always_comb begin
    automatic logic [3:0] from_shift = 4'hF << burst.shift;
    to_send = '{
        valid: sending,
        last: burst_ends,
        dwords: burst.dwords,
        data: burst.data[128*beat_q[0]+:128]
    };
    if (is_data) begin
      unique case (burst.shift)
        2'd0: to_send.data = data_i.data;
        2'd1: to_send.data = {data_i.data[95:0], previous_q[127:96]};
        2'd2: to_send.data = {data_i.data[63:0], previous_q[127:64]};
        default: to_send.data = {data_i.data[31:0], previous_q[127:32]};
      endcase
      to_send.dwords = spills ? ~from_shift : burst.first && beat_q == '0 ? from_shift : '1;
    end
  end

  ds_fifo #(
      .T(sent_t)
  ) u_beats (
      .clk_i,
      .rst_ni,
      .in_i(to_send),
      .ready_o(beat_room),
      .out_o(sent),
      .ready_i(rsp_i.w_ready)
  );

  always_ff @(posedge clk_i) begin
    asked_q.valid <= 1'b0;
    if (rsp_i.aw_ready) aw_valid_o <= 1'b0;
    if (asking) begin
      automatic logic ends = next_q[8:4] == final_q[8:4];
      automatic logic [43:0] beat_addr = {
        next_q[8] ? block_q.pages.second : block_q.pages.first, next_q[7:0]
      };
      automatic burst_t chosen = '{
          valid: 1'b1,
          writer: WriteData,
          first: first_q,
          last: ends,
          shift: block_q.pages.offset[1:0],
          dwords: '1,
          length: (ends ? final_q[3:0] : 4'd15) - next_q[3:0],
          data: small_i[WriteEntry].data
      };
      for (int w = SmallWriters - 1; w >= 0; w--) begin
        if (small_i[w].valid) begin
          beat_addr          = small_i[w].beat_addr;
          chosen.writer      = writer_e'(w);
          chosen.last        = 1'b1;
          chosen.dwords      = small_i[w].dwords;
          chosen.length      = 4'(small_i[w].two_beats);
          chosen.data[127:0] = small_i[w].data[127:0];
        end
      end
      aw_valid_o <= 1'b1;
      aw_o       <= '{id: '0, addr: {beat_addr, 4'd0}, len: 8'(chosen.length), size: 3'd4};
      asked_q    <= chosen;
      if (chosen.writer == WriteData) begin
        block_q.valid <= !ends;
        first_q       <= 1'b0;
        next_q        <= {next_q[8:4] + 1'b1, 4'd0};
      end
    end
    if (block_i.valid && !block_q.valid) begin
      block_q <= block_i;
      first_q <= 1'b1;
      next_q  <= 9'(block_i.pages.offset[9:2]);
      final_q <= 9'((11'(block_i.pages.offset) + 11'd1023) >> 2);
    end

    if (sending) begin
      beat_q <= burst_ends ? '0 : beat_q + 1'b1;
      if (is_data) previous_q <= data_i.data;
    end

    done_o.valid <= 1'b0;
    if (rsp_i.b_valid) begin
      automatic logic failed = rsp_i.b_resp != ds_axi_pkg::RespOkay;
      if (owed.writer == WriteData) begin
        failed |= failed_q;
        failed_q <= failed && !owed.last;
      end
      done_o <= '{valid: owed.last, writer: owed.writer, error: failed};
    end
    if (!rst_ni) begin
      aw_valid_o    <= 1'b0;
      asked_q.valid <= 1'b0;
      block_q.valid <= 1'b0;
      done_o.valid  <= 1'b0;
      failed_q      <= 1'b0;
      beat_q        <= '0;
    end
  end
endmodule

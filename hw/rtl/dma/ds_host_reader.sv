// Job: read host memory for every part of the card, with up to 32 bursts in flight.
// Latency: two cycles each way. Answers come in the order asked. Data is asked for 1 KiB at a time,
// which keeps the link busy through a bridge that takes only 8 bursts. The small reads of the other
// readers slip in between, and wait behind at most 8 KiB of it.
// Backpressure: a reader that does not take its beat holds up all of them.
module ds_host_reader
  import ds_dma_pkg::*;
(
    input  logic                 clk_i,
    input  logic                 rst_ni,
    input  logic [47:0]          time_i,
    input  logic                 link_up_i,
    input  dma_read_t            read_i[Readers],
    output logic [Readers-1:0]   read_ready_o,
    output dma_beat_t            beat_o,
    input  logic [Readers-1:0]   beat_ready_i,
    output logic                 ar_valid_o,
    output ds_axi_pkg::address_t ar_o,
    output logic                 r_ready_o,
    input  ds_axi_pkg::rsp_t     rsp_i,
    output logic                 idle_o
);
  // SEC_CM: TIMEOUT_ZEROS. The bridge answers a read that timed out with OKAY and zeros, so an
  // answer after 2 to 4 ms of silence, far less than the bridge's limit, counts as an error.
  localparam int SilenceBit = 19;

  typedef struct packed {
    logic       valid;
    reader_e    reader;
    logic [10:0] id;
    logic       last;
  } burst_t;

  dma_read_t data_q;
  burst_t asked_q, burst;
  dma_beat_t answer;
  logic [5:0] open_q;
  logic [3:0] open_data_q;
  logic [1:0] silent_q;
  logic tick_q, free, asking, asking_data, answered, answered_data;

  assign free = !ar_valid_o && !open_q[5] && !silent_q[1] && link_up_i;
  assign answered = rsp_i.r_valid && r_ready_o && rsp_i.r_last;
  assign answered_data = answered && burst.reader == ReadData;
  assign idle_o = open_q == '0 && !data_q.valid && !beat_o.valid;
  assign answer = '{
          valid: rsp_i.r_valid,
          reader: burst.reader,
          id: burst.id,
          last: burst.last && rsp_i.r_last,
          error: rsp_i.r_resp != ds_axi_pkg::RespOkay || silent_q[1],
          data: rsp_i.r_data
      };

  always_comb begin
    automatic logic untaken = free;
    for (int r = 0; r < ReadData; r++) begin
      read_ready_o[r] = untaken;
      untaken &= !read_i[r].valid;
    end
    read_ready_o[ReadData] = !data_q.valid;
    asking_data = untaken && data_q.valid && !open_data_q[3];
    asking = (free && !untaken) || asking_data;
  end

  ds_fifo #(
      .T(burst_t),
      .Depth(32),
      .NeverFull(1'b1)
  ) u_bursts (
      .clk_i,
      .rst_ni,
      .in_i(asked_q),
      .ready_o(),
      .out_o(burst),
      .ready_i(answered)
  );
  ds_fifo #(
      .T(dma_beat_t)
  ) u_answers (
      .clk_i,
      .rst_ni,
      .in_i(answer),
      .ready_o(r_ready_o),
      .out_o(beat_o),
      .ready_i(beat_ready_i[beat_o.reader])
  );

  always_ff @(posedge clk_i) begin
    asked_q.valid <= 1'b0;
    if (rsp_i.ar_ready) ar_valid_o <= 1'b0;
    if (asking) begin
      automatic logic [6:0] fit = 7'd64 - 7'(data_q.beat_addr[5:0]);
      automatic logic ends = data_q.beats + 9'(data_q.beat_addr[5:0]) <= 9'd64;
      automatic logic [7:0] len = ends ? 8'(data_q.beats - 1'b1) : {2'b00, ~data_q.beat_addr[5:0]};
      automatic dma_read_t chosen = data_q;
      automatic reader_e reader = ReadData;
      for (int r = int'(ReadData) - 1; r >= 0; r--) begin
        if (read_i[r].valid) begin
          chosen = read_i[r];
          len    = 8'(read_i[r].beats - 1'b1);
          reader = reader_e'(r);
        end
      end
      ar_valid_o <= 1'b1;
      ar_o <= '{id: '0, addr: {chosen.beat_addr, 4'd0}, len: len, size: 3'd4};
      asked_q <= '{valid: 1'b1, reader: reader, id: chosen.id, last: ends || reader != ReadData};
      if (reader == ReadData) begin
        data_q.valid          <= !ends;
        data_q.beats          <= data_q.beats - 9'(fit);
        data_q.beat_addr[7:0] <= {data_q.beat_addr[7:6] + 1'b1, 6'd0};
      end
    end
    if (!data_q.valid && read_i[ReadData].valid) data_q <= read_i[ReadData];
    if (asking != answered) open_q <= asking ? open_q + 1'b1 : open_q - 1'b1;
    if (asking_data != answered_data) begin
      open_data_q <= asking_data ? open_data_q + 1'b1 : open_data_q - 1'b1;
    end

    tick_q <= time_i[SilenceBit];
    if (open_q == '0) silent_q <= '0;
    else if (!silent_q[1]) begin
      if (rsp_i.r_valid) silent_q <= '0;
      else if (tick_q != time_i[SilenceBit]) silent_q <= silent_q + 1'b1;
    end
    if (!rst_ni) begin
      ar_valid_o    <= 1'b0;
      asked_q.valid <= 1'b0;
      data_q.valid  <= 1'b0;
      open_q        <= '0;
      open_data_q   <= '0;
    end
  end
endmodule

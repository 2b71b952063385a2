// Job: make a block that is already on chip arrive in a read slot: from the write buffer, for a
// read of a block that has not reached the SSD, or from that same slot, to hash it again.
// Latency: one block at a time, in about 265 cycles.
// Backpressure: a copy from the write buffer is acknowledged once all of it has been read.
module ds_copier
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic       rehash_i,
    input  read_page_t rehash_page_i,
    input  copy_t      forward_i,
    output logic       forwarded_o,
    output client_e    forwarded_client_o,
    output slot_read_t write_buffer_read_o,
    input  logic       write_buffer_ready_i,
    output ram_read_t  read_buffer_read_o,
    input  data_t      data_i,
    output arrival_t   arrival_o,
    input  logic       arrival_ready_i
);
  slot_t from_q;
  ram_read_t read;
  data_t beat;
  read_page_t rehash_page, to_q;
  logic [7:0] beat_q;
  logic rehash, copying_q, forwarding_q, starting, ending;

  assign starting = !copying_q && (rehash || (forward_i.valid && !forwarded_o));
  assign ending = beat.valid && arrival_ready_i && beat_q == '1;
  assign write_buffer_read_o = '{
          valid: read.valid && forwarding_q,
          slot: from_q,
          beat: read.addr[7:0]
      };
  assign forwarded_client_o = from_q.client;
  assign read_buffer_read_o = '{valid: read.valid && !forwarding_q, addr: read.addr};
  assign arrival_o = '{valid: beat.valid, page: to_q, beat: beat_q, strb: '1, data: beat.data};

  ds_fifo #(
      .T(logic [$bits(read_page_t):0]),
      .Depth(ReadPages),
      .NeverFull(1'b1)
  ) u_rehashes (
      .clk_i,
      .rst_ni,
      .in_i({rehash_i, rehash_page_i}),
      .ready_o(),
      .out_o({rehash, rehash_page}),
      .ready_i(!copying_q)
  );
  ds_page_reader #(
      .ReadAhead(ds_dram_pkg::DramReadAhead)
  ) u_reader (
      .clk_i,
      .rst_ni,
      .start_i(starting),
      .page_i(12'(rehash_page)),
      .beats_i(9'(BlockBeats)),
      .idle_o(),
      .read_o(read),
      .read_ready_i(write_buffer_ready_i || !forwarding_q),
      .read_data_i(data_i),
      .data_o(beat),
      .data_ready_i(arrival_ready_i)
  );

  always_ff @(posedge clk_i) begin
    if (beat.valid && arrival_ready_i) beat_q <= beat_q + 1'b1;
    forwarded_o <= ending && forwarding_q;
    if (ending) copying_q <= 1'b0;
    if (starting) begin
      copying_q    <= 1'b1;
      forwarding_q <= !rehash;
      to_q         <= rehash ? rehash_page : read_page(forward_i.to);
      from_q       <= forward_i.from;
    end
    if (!rst_ni) begin
      copying_q <= 1'b0;
      beat_q    <= '0;
    end
  end
endmodule

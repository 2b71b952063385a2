// Job: bring each ring slot that is to be written back from DRAM, which has no ECC, into a page on
// chip, and pass its request on only if it still is what was sealed. After one that is not, nothing
// more is passed on. Without DRAM the slots lie in those pages already.
// Latency: 258 cycles a block, back to back. Neighbours wait for each other, to be merged.
// Backpressure: a run of neighbours is not broken. Between runs, stream 0 goes first.
module ds_write_stage
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_write_pkg::*;
(
    input  logic              clk_i,
    input  logic              rst_ni,
    input  logic              use_dram_i,
    // A stream's slots in flight lie within StageWindow. Its `done` names them modulo that.
    input  ssd_req_t          req_i[StageStreams],
    output ssd_rsp_t          rsp_o[StageStreams],
    output stage_buffer_req_t buffer_req_o,
    input  stage_buffer_rsp_t buffer_rsp_i,
    output ssd_req_t          ssd_req_o,
    input  ssd_rsp_t          ssd_rsp_i,
    output logic              spoiled_o,
    output logic              moving_o
);
  localparam int LongestRun = 16;
  localparam int MostHeld = 2 * LongestRun;
  // Without DRAM, time enough for a stream to offer its next request.
  localparam int PauseCycles = 8;

  typedef enum logic [1:0] {
    Choosing,
    Taking,
    Asking
  } state_e;

  // A slot on its way from DRAM. There are two at most, as a block is longer than the read-ahead.
  typedef struct packed {
    logic     valid;
    slot_id_t id;
    slot_id_t staged_id;
  } copy_t;

  state_e state_q;
  ssd_req_t request_q, asked_q, checked_q, waiting;
  copy_t copy;
  slot_write_t staged_q;
  slot_id_t sealing_q;
  block_t next_block_q;
  logic [31:0] sealed_crc, expected_crc, expected_q, copied_crc;
  logic [7:0] beat_q, copied_beats;
  logic [$clog2(ds_dram_pkg::DramReadAhead):0] owed_q;
  logic [$clog2(MostHeld):0] held_q, runs_q;
  logic [$clog2(LongestRun)-1:0] run_q;
  logic stream_q, continues_q, in_run_q, asked, arrived, sealed, copied, sent, stopped_q;

  // The SSD knows a block by its stream and its page.
  function automatic slot_id_t staged_id(logic stream, slot_id_t id);
    slot_id_t page = use_dram_i ? slot_id_t'({stream, window_slot_t'(id)}) : id;
    return {stream, page[RingBits-2:0]};
  endfunction

  for (genvar s = 0; s < StageStreams; s++) begin : g_stream
    assign rsp_o[s] = '{
            ready: state_q == Taking && stream_q == s,
            done: '{
                valid: wrote_for(ssd_rsp_i.done, ForHost) &&
                    ssd_rsp_i.done.slot.id[RingBits-1] == s,
                op: SsdWrite,
                failed: ssd_rsp_i.done.failed,
                slot: ssd_rsp_i.done.slot
            }
        };
  end

  assign buffer_req_o.write = staged_q;
  assign buffer_req_o.read = '{
          valid: state_q == Asking && use_dram_i && !owed_q[$high(owed_q)],
          slot: request_q.slot,
          beat: beat_q
      };
  assign asked = buffer_req_o.read.valid && buffer_rsp_i.read_ready;
  // Answers to an engine that has since been reset are owed to no one.
  assign arrived = buffer_rsp_i.data.valid && owed_q != '0;
  assign ssd_req_o = {waiting.valid && runs_q != '0, waiting[$bits(waiting)-2:0]};
  assign sent = ssd_req_o.valid && ssd_rsp_i.ready;
  assign moving_o = state_q != Choosing || copy.valid || ssd_req_o.valid;

  ds_block_crc u_sealed_crc (
      .clk_i,
      .rst_ni,
      .beat_i({buffer_rsp_i.sealed.valid, buffer_rsp_i.sealed.data}),
      .beats_o(),
      .ended_o(sealed),
      .crc_o(sealed_crc)
  );
  ds_ram #(
      .Width(32),
      .Depth(RingSlots),
      .Style("ultra")
  ) u_crcs (
      .clk_i,
      .write_i(sealed),
      .write_addr_i(sealing_q),
      .write_data_i(sealed_crc),
      .read_i(arrived),
      .read_addr_i(copy.id),
      .read_data_o(expected_crc)
  );
  ds_block_crc u_copied_crc (
      .clk_i,
      .rst_ni,
      .beat_i({arrived, buffer_rsp_i.data.data}),
      .beats_o(copied_beats),
      .ended_o(copied),
      .crc_o(copied_crc)
  );
  ds_fifo #(
      .T(copy_t),
      .NeverFull(1'b1)
  ) u_copies (
      .clk_i,
      .rst_ni,
      .in_i({
        state_q == Taking && use_dram_i, request_q.slot.id, staged_id(stream_q, request_q.slot.id)
      }),
      .ready_o(),
      .out_o(copy),
      .ready_i(arrived && copied_beats == '1)
  );
  ds_fifo #(
      .T(ssd_req_t),
      .Depth(MostHeld),
      .NeverFull(1'b1)
  ) u_checked (
      .clk_i,
      .rst_ni,
      .in_i(checked_q),
      .ready_o(),
      .out_o(waiting),
      .ready_i(sent)
  );

  always_ff @(posedge clk_i) begin
    if (buffer_rsp_i.sealed.valid) sealing_q <= buffer_rsp_i.sealed.slot.id;

    staged_q.valid <= arrived;
    if (arrived) begin
      staged_q.slot <= '{client: ForHost, id: copy.staged_id};
      staged_q.beat <= copied_beats;
      staged_q.data <= buffer_rsp_i.data.data;
      expected_q    <= expected_crc;
    end

    checked_q.valid <= 1'b0;
    spoiled_o       <= 1'b0;
    if (asked_q.valid && (copied || !use_dram_i)) begin
      // RULE 3: what overwrites a block is what its record describes.
      automatic logic intact = !use_dram_i || copied_crc == expected_q;
      asked_q.valid   <= 1'b0;
      checked_q       <= asked_q;
      checked_q.valid <= intact && !stopped_q;
      spoiled_o       <= !intact;
    end
    if (spoiled_o) stopped_q <= 1'b1;

    unique case (state_q)
      Choosing:
      if ((req_i[0].valid || req_i[1].valid) && !held_q[$high(held_q)] && !stopped_q) begin
        automatic logic stream = in_run_q ? stream_q : !req_i[0].valid;
        stream_q  <= stream;
        request_q <= req_i[stream];
        state_q   <= Taking;
      end
      Taking: begin
        beat_q       <= use_dram_i ? '0 : 8'(BlockBeats - PauseCycles);
        next_block_q <= request_q.block + 1'b1;
        state_q      <= Asking;
      end
      default: begin
        continues_q <= req_i[stream_q].valid && req_i[stream_q].block == next_block_q &&
            !request_q.last && run_q != '1;
        if (asked || !use_dram_i) begin
          beat_q <= beat_q + 1'b1;
          if (beat_q == '1) begin
            asked_q         <= request_q;
            asked_q.last    <= !continues_q;
            asked_q.slot.id <= staged_id(stream_q, request_q.slot.id);
            in_run_q        <= continues_q;
            run_q           <= continues_q ? run_q + 1'b1 : '0;
            state_q         <= Choosing;
          end
        end
      end
    endcase

    if (asked != arrived) owed_q <= asked ? owed_q + 1'b1 : owed_q - 1'b1;
    if ((state_q == Taking) != sent) held_q <= sent ? held_q - 1'b1 : held_q + 1'b1;
    if ((checked_q.valid && checked_q.last) != (sent && waiting.last)) begin
      runs_q <= sent && waiting.last ? runs_q - 1'b1 : runs_q + 1'b1;
    end
    if (!rst_ni) begin
      state_q         <= Choosing;
      asked_q.valid   <= 1'b0;
      checked_q.valid <= 1'b0;
      staged_q.valid  <= 1'b0;
      owed_q          <= '0;
      held_q          <= '0;
      runs_q          <= '0;
      run_q           <= '0;
      in_run_q        <= 1'b0;
      spoiled_o       <= 1'b0;
      stopped_q       <= 1'b0;
    end
  end

  ds_stream_rules #(ssd_req_t) u_request_rules (
      .clk_i,
      .rst_ni,
      .stream_i(ssd_req_o),
      .ready_i(ssd_rsp_i.ready)
  );
endmodule

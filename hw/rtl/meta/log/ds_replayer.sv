// Job: put the writes of the log block in firmware's scratch page into the tree, if they lie in a
// range of the volume. It stops at a trim, which firmware applies.
// Latency: about twelve cycles a record, with up to 64 on their way.
// Backpressure: a record waits for an earlier one of its block, so the last one always wins.
module ds_replayer
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_log_pkg::*;
(
    input  logic            clk_i,
    input  logic            rst_ni,
    input  logic            key_bit_i,
    input  checkpoint_req_t step_i,
    output replay_status_t  status_o,
    output ram_read_t       page_read_o,
    input  pages_rsp_t      page_i,
    output replayed_t       record_o,
    input  replayed_rsp_t   record_rsp_i,
    output logic            moving_o
);
  localparam logic [7:0] BaseBeat = 8'd2;

  typedef enum logic [2:0] {
    Idle,
    ReadingBase,
    Advancing,
    ReadingHead,
    Placing,
    Judging,
    ReadingTag,
    Offering
  } state_e;

  state_e state_q;
  record_head_t head_q;
  nonce_t base_q;
  block_t offset_q;
  replay_key_t key_q;
  logic [2**ReplayKeyBits-1:0] open_keys_q;
  logic [7:0] next_q, pair_beat_q;
  logic [6:0] open_q;
  logic carries_q, key_open_q, taken;

  assign taken = record_o.valid && record_rsp_i.ready;
  assign moving_o = state_q != Idle && state_q != Offering;
  assign status_o = '{idle: state_q == Idle, applied: state_q == Idle && open_q == '0, next: next_q};

  function automatic ram_read_t read(logic [7:0] beat);
    return '{valid: 1'b1, addr: 20'(beat)};
  endfunction

  always_ff @(posedge clk_i) begin
    if (page_i.read_ready) page_read_o.valid <= 1'b0;
    if (state_q != Idle) key_open_q <= open_keys_q[key_q];
    unique case (state_q)
      Idle:
      if (step_i.replay.go) begin
        next_q      <= step_i.replay.first;
        page_read_o <= read(BaseBeat);
        state_q     <= ReadingBase;
      end
      ReadingBase:
      if (page_i.data.valid) begin
        base_q  <= nonce_t'(page_i.data.data);
        state_q <= Advancing;
      end
      Advancing: begin
        automatic logic [7:0] pair_beat = 8'(HeaderBeats) + 8'(next_q[7:1]) * 8'(PairBeats);
        pair_beat_q <= pair_beat;
        if (next_q == step_i.replay.count) state_q <= Idle;
        else begin
          page_read_o <= read(pair_beat);
          state_q     <= ReadingHead;
        end
      end
      ReadingHead:
      if (page_i.data.valid) begin
        head_q  <= page_i.data.data[64*next_q[0]+:64];
        state_q <= Placing;
      end
      Placing: begin
        offset_q  <= head_q.block - step_i.range_first;
        carries_q <= head_q.nonce_low < base_q[NonceLowBits-1:0];
        key_q     <= replay_key_t'(head_q.block ^ (head_q.block >> ReplayKeyBits));
        state_q   <= Judging;
      end
      Judging:
      if (head_q.kind == RecordTrim) state_q <= Idle;
      else if (head_q.kind == RecordWrite && offset_q < step_i.range_count) begin
        page_read_o <= read(pair_beat_q + 8'd1 + 8'(next_q[0]));
        state_q     <= ReadingTag;
      end else begin
        next_q  <= next_q + 1'b1;
        state_q <= Advancing;
      end
      ReadingTag:
      if (page_i.data.valid) begin
        automatic nonce_t nonce = {base_q[95:NonceLowBits] + 72'(carries_q), head_q.nonce_low};
        record_o <= '{
            valid: 1'b0,
            key: key_q,
            block: head_q.block,
            entry: '{tag: page_i.data.data, key: key_bit_i, stored: 1'b1, nonce: nonce, default: '0}
        };
        state_q <= Offering;
      end
      default:
      if (taken) begin
        record_o.valid     <= 1'b0;
        open_keys_q[key_q] <= 1'b1;
        next_q             <= next_q + 1'b1;
        state_q            <= Advancing;
      end else if (!key_open_q && !open_q[6]) record_o.valid <= 1'b1;
    endcase
    if (record_rsp_i.applied) open_keys_q[record_rsp_i.key] <= 1'b0;
    if (taken != record_rsp_i.applied) open_q <= taken ? open_q + 1'b1 : open_q - 1'b1;
    if (!rst_ni) begin
      state_q           <= Idle;
      page_read_o.valid <= 1'b0;
      record_o.valid    <= 1'b0;
      open_keys_q       <= '0;
      open_q            <= '0;
    end
  end
endmodule

// Job: check a read slot's tag, and decrypt the slot.
// The first beat through the cipher is sum ^ tag under counter 1: zeros only if the tag is right.
// Latency: about 265 cycles a block, whatever the key, the data and the verdict.
// Backpressure: stalls with the stream that it feeds.
module ds_opener
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_gcm_pkg::*;
  import ds_gcm_kernel_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  lab_t       lab_i,
    input  key_state_t keys_i,
    input  logic       key_valid_i,
    input  key_t       key_i,
    input  logic       slot_valid_i,
    input  read_plan_t plan_i,
    input  outcome_e   outcome_i,
    input  entry_t     entry_i,
    input  ghash_t     sum_i,
    input  logic       unreadable_i,
    input  entry_t     trailer_i,
    output logic       slot_taken_o,
    output ram_read_t  buffer_read_o,
    input  logic       buffer_read_ready_i,
    input  data_t      buffer_data_i,
    // For each plan: the check beat, then the plaintext if the outcome so far is good.
    output read_plan_t plan_o,
    output outcome_e   outcome_o,
    output entry_t     entry_o,
    input  logic       plan_ready_i,
    output data_t      beat_o,
    input  logic       beat_ready_i,
    output logic       decrypts_o,
    output logic       moving_o
);
  typedef enum logic [1:0] {
    Idle,
    Judging,
    Checking,
    Streaming
  } state_e;

  typedef struct packed {
    read_plan_t plan;
    outcome_e   outcome;
  } opening_t;

  state_e state_q;
  opening_t opening_q;
  entry_t entry_q;
  aes_request_t request_q;
  aes_response_t response;
  data_t stored;
  ghash_t sum_q;
  key_t key;
  logic [7:0] beat_q;
  logic key_valid, key_ready, keyed, earlier_q, earlier;
  logic request_valid_q, request_ready, response_valid, can_request, room;
  logic unreadable_q, unchecked_q, bypass_q, short_block, fetching;

  assign slot_taken_o = state_q == Idle && slot_valid_i && room;
  assign can_request  = !request_valid_q || request_ready;
  assign short_block  = is_short(opening_q.plan.kind);
  assign beat_o       = '{valid: response_valid, data: response.data};
  assign fetching     = opening_q.plan.valid && opening_q.outcome == Good && entry_q.stored;
  assign decrypts_o   = fetching && !bypass_q;
  assign earlier      = !is_short(plan_i.kind) && is_earlier(entry_i, keys_i.key_bit);
  assign moving_o     = state_q != Idle || slot_valid_i || plan_o.valid;

  ds_opener_keys u_keys (
      .clk_i,
      .rst_ni,
      .new_key_valid_i(key_valid_i),
      .new_key_i(key_i),
      .has_earlier_i(keys_i.has_earlier),
      .wants_earlier_i(earlier_q),
      .cipher_empty_i(state_q inside {Idle, Judging} && !request_valid_q && !plan_o.valid),
      .key_valid_o(key_valid),
      .key_o(key),
      .key_ready_i(key_ready),
      .in_cipher_o(keyed)
  );
  aes_ctr u_cipher (
      .ap_clk(clk_i),
      .ap_rst_n(rst_ni),
      .key_TDATA(key),
      .key_TVALID(key_valid),
      .key_TREADY(key_ready),
      .request_TDATA(request_q),
      .request_TVALID(request_valid_q),
      .request_TREADY(request_ready),
      .response_TDATA(response),
      .response_TVALID(response_valid),
      .response_TREADY(beat_ready_i)
  );
  ds_page_reader u_reader (
      .clk_i,
      .rst_ni,
      .start_i(fetching),
      .page_i(12'(read_page(opening_q.plan.slot))),
      .beats_i(short_block ? 9'(ShortBeats) : 9'(BlockBeats)),
      .idle_o(),
      .read_o(buffer_read_o),
      .read_ready_i(buffer_read_ready_i),
      .read_data_i(buffer_data_i),
      .data_o(stored),
      .data_ready_i(state_q == Streaming && can_request)
  );
  ds_fifo #(
      .T(logic [$bits(opening_t)+$bits(entry_t)-1:0]),
      .NeverFull(1'b1)
  ) u_openings (
      .clk_i,
      .rst_ni,
      .in_i({opening_q, entry_q}),
      .ready_o(room),
      .out_o({plan_o, outcome_o, entry_o}),
      .ready_i(plan_ready_i)
  );

  always_ff @(posedge clk_i) begin
    opening_q.plan.valid <= 1'b0;
    if (request_ready) request_valid_q <= 1'b0;
    unique case (state_q)
      Idle:
      if (slot_taken_o) begin
        automatic logic is_data = plan_i.kind == KindData;
        automatic logic plain_node = lab_i.no_tree && !is_data && !is_short(plan_i.kind);
        automatic logic as_is = plan_i.to == ToMemoryAsIs && keys_i.shared_with_memory && !earlier;
        opening_q            <= '{plan: plan_i, outcome: outcome_i};
        opening_q.plan.valid <= 1'b0;
        if (plan_i.to == ToMemoryAsIs && !as_is) opening_q.plan.to <= ToMemory;
        earlier_q            <= earlier;
        entry_q              <= is_short(plan_i.kind) ? trailer_i : entry_i;
        if (lab_i.no_tags && is_data) begin
          entry_q <= '{stored: 1'b1, nonce: 96'(plan_i.position), default: '0};
        end
        if (lab_i.no_tree && is_data && !entry_i.stored) entry_q <= '{zeros: 1'b1, default: '0};
        sum_q        <= sum_i;
        unreadable_q <= unreadable_i;
        unchecked_q  <= plain_node || (lab_i.no_tags && is_data);
        bypass_q     <= plain_node || (lab_i.no_cipher && is_data) || as_is;
        beat_q       <= '0;
        state_q      <= Judging;
      end
      Judging:
      if (keyed) begin
        opening_q.plan.valid <= 1'b1;
        if (opening_q.outcome == Good) begin
          // No tag covers a trailer's flags, so they must not be believed.
          automatic entry_t bare = '{tag: entry_q.tag, stored: 1'b1, nonce: entry_q.nonce, default: '0};
          if (short_block ? entry_q != bare : !is_entry(entry_q)) opening_q.outcome <= Forged;
          if (entry_q.lost && opening_q.plan.kind == KindData) opening_q.outcome <= Forged;
          if (earlier_q && !keys_i.has_earlier) opening_q.outcome <= Forged;
          if (unreadable_q && (entry_q.stored || short_block)) opening_q.outcome <= Unreadable;
        end
        state_q <= Checking;
      end
      Checking:
      if (can_request) begin
        automatic logic checked = entry_q.stored && !unchecked_q;
        request_valid_q <= 1'b1;
        request_q <= '{
            bypass: !checked,
            user: '0,
            counter: 16'd1,
            nonce: entry_q.nonce,
            data: checked ? sum_q ^ entry_q.tag : '0
        };
        state_q <= opening_q.outcome == Good ? Streaming : Idle;
      end
      default:
      if (can_request && (stored.valid || !entry_q.stored)) begin
        // A node with nothing on the SSD is 128 entries that are zeros, or lost, like its own.
        automatic entry_t heir = '{lost: entry_q.lost, zeros: entry_q.zeros, default: '0};
        automatic logic has_flags = opening_q.plan.kind != KindData && !beat_q[0];
        request_valid_q   <= 1'b1;
        request_q.bypass  <= bypass_q || !entry_q.stored;
        request_q.counter <= 16'(beat_q) + 16'd2;
        request_q.data    <= entry_q.stored ? stored.data : has_flags ? heir[127:0] : '0;
        beat_q            <= beat_q + 1'b1;
        if (beat_q == 8'((short_block ? ShortBeats : BlockBeats) - 1)) state_q <= Idle;
      end
    endcase
    if (!rst_ni) begin
      state_q              <= Idle;
      earlier_q            <= 1'b0;
      request_valid_q      <= 1'b0;
      opening_q.plan.valid <= 1'b0;
    end
  end
endmodule

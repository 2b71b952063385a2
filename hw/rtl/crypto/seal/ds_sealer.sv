// Job: encrypt a block under a fresh nonce into its write slot, and compute its entry.
// Latency: 260 cycles a block, back to back, whatever the key and data.
// Backpressure: everything stalls behind a result that is not taken.
module ds_sealer
  import ds_axi_pkg::beat_t;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_host_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_gcm_pkg::*;
  import ds_gcm_kernel_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  lab_t        lab_i,
    input  key_req_t    key_req_i,
    output key_rsp_t    key_rsp_o,
    input  logic        derive_i,
    output logic        derive_ready_o,
    output data_t       derived_o,
    input  logic        keyed_i,
    input  logic        key_bit_i,
    input  nonce_t      nonce_i,
    output logic        take_nonce_o,
    input  seal_job_t   job_i,
    output logic        job_ready_o,
    input  dma_beat_t   host_beat_i,
    output logic        host_beat_ready_o,
    input  data_t       chip_beat_i,
    output logic        chip_beat_ready_o,
    output slot_write_t buffer_o,
    input  logic        buffer_room_i,  // For this beat, and a few more.
    output sealed_t     sealed_o,
    output ssd_req_t    store_o,  // Goes with sealed_o.
    input  logic        sealed_ready_i,
    output logic        moving_o,
    output logic        busy_o
);
  // What a beat in the cipher is. In GCM the mask E(J0) is one more term of the tag, times H^0.
  typedef enum logic [2:0] {
    Idle,
    Mask,
    Priming,
    Data,
    Associated,
    Lengths,
    HashKey
  } phase_e;

  typedef struct packed {
    logic [1:0] unused;
    logic       error;
    logic       short_block;
    phase_e     phase;
    logic [7:0] beat;
  } note_t;

  typedef struct packed {
    logic        valid;
    logic        error;
    logic        from_host;
    logic        short_block;
    logic        store;
    logic        fua;
    row_t        row;
    slot_t       slot;
    block_t      block;
    nonce_t      nonce;
  } summary_t;

  phase_e phase_q;
  seal_job_t job_q;
  aes_request_t request_q;
  aes_response_t response;
  mac_term_t term_q;
  mac_sum_t sum;
  note_t note;
  summary_t started_q, ciphering, hashing_q, hashing;
  beat_t previous_q;
  nonce_t nonce_q;
  logic [7:0] beat_q;
  logic [1:0] trailer_q;
  logic request_valid_q, request_ready, response_valid, response_ready, term_valid_q, sum_valid;
  logic can_request, wants_beat, has_beat, error_q, padding_q, bypass_q, responded, sum_ready;
  logic ciphering_room, hashing_room, mac_ready;

  aes_ctr u_cipher (
      .ap_clk(clk_i),
      .ap_rst_n(rst_ni),
      .key_TDATA(key_req_i.key),
      .key_TVALID(key_req_i.key_valid),
      .key_TREADY(key_rsp_o.key_ready),
      .request_TDATA(request_q),
      .request_TVALID(request_valid_q),
      .request_TREADY(request_ready),
      .response_TDATA(response),
      .response_TVALID(response_valid),
      .response_TREADY(response_ready)
  );
  mac u_mac (
      .ap_clk(clk_i),
      .ap_rst_n(rst_ni),
      .hash_key_TDATA(key_req_i.hash_key),
      .hash_key_TVALID(key_req_i.hash_key_valid),
      .hash_key_TREADY(key_rsp_o.hash_key_ready),
      .term_TDATA(term_q),
      .term_TVALID(term_valid_q),
      .term_TREADY(mac_ready),
      .sum_TDATA(sum),
      .sum_TVALID(sum_valid),
      .sum_TREADY(sum_ready)
  );
  ds_fifo #(
      .T(summary_t)
  ) u_ciphering (
      .clk_i,
      .rst_ni,
      .in_i(started_q),
      .ready_o(ciphering_room),
      .out_o(ciphering),
      .ready_i(responded && note.phase == Lengths)
  );
  ds_fifo #(
      .T(summary_t)
  ) u_hashing (
      .clk_i,
      .rst_ni,
      .in_i(hashing_q),
      .ready_o(hashing_room),
      .out_o(hashing),
      .ready_i(sum_valid && sum_ready)
  );

  assign key_rsp_o.mac_ready = mac_ready;
  assign can_request = !request_valid_q || request_ready;
  assign derive_ready_o = phase_q == Idle;
  assign job_ready_o = phase_q == Idle && keyed_i && ciphering_room;
  assign take_nonce_o = job_i.valid && job_ready_o;
  assign wants_beat = can_request && phase_q inside {Priming, Data} && !padding_q;
  assign host_beat_ready_o = wants_beat && job_q.from_host;
  assign chip_beat_ready_o = wants_beat && !job_q.from_host;
  assign has_beat = padding_q ||
      (job_q.from_host ? host_beat_i.valid && host_beat_i.reader == ReadData : chip_beat_i.valid);

  assign note = response.user;
  assign response_ready = (!term_valid_q || mac_ready) && hashing_room && trailer_q == '0 &&
      buffer_room_i;
  assign responded = response_valid && response_ready;
  assign derived_o = '{valid: responded && note.phase == HashKey, data: response.data};
  assign sum_ready = !sealed_o.valid && trailer_q == '0;
  assign moving_o = request_valid_q || response_valid || term_valid_q || sealed_o.valid;
  assign busy_o = phase_q != Idle || ciphering.valid || hashing_q.valid || hashing.valid ||
      moving_o;

  function automatic aes_request_t request(beat_t data, logic [8:0] counter, logic bypass);
    note_t beat_note = '{
        unused: '0,
        error: error_q,
        short_block: is_short(job_q.kind),
        phase: phase_q,
        beat: beat_q
    };
    return '{bypass: bypass, user: beat_note, counter: 16'(counter), nonce: nonce_q, data: data};
  endfunction

  always_ff @(posedge clk_i) begin : feed
    started_q.valid <= 1'b0;
    if (request_ready) request_valid_q <= 1'b0;
    unique case (phase_q)
      Idle:
      if (take_nonce_o) begin
        automatic logic is_data = job_i.kind == KindData;
        job_q <= job_i;
        nonce_q <= lab_i.no_tags && is_data ? 96'(job_i.position) : nonce_i;
        bypass_q <= is_data ? lab_i.no_cipher : lab_i.no_tree && !is_short(job_i.kind);
        beat_q <= '0;
        error_q <= 1'b0;
        padding_q <= 1'b0;
        started_q <= '{
            valid: 1'b1,
            error: 1'b0,
            from_host: job_i.from_host,
            short_block: is_short(job_i.kind),
            store: job_i.store,
            fua: job_i.fua,
            row: job_i.row,
            slot: job_i.slot,
            block: job_i.block,
            nonce: nonce_i
        };
        phase_q <= Mask;
      end else if (derive_i) begin
        nonce_q <= '0;
        phase_q <= HashKey;
      end
      Priming, Data:
      if (can_request && has_beat) begin
        automatic beat_t beat = job_q.from_host ? host_beat_i.data : chip_beat_i.data;
        automatic beat_t aligned;
        unique case (job_q.pages.offset[1:0])
          2'd0: aligned = padding_q ? '0 : beat;
          2'd1: aligned = {beat[31:0], previous_q[127:32]};
          2'd2: aligned = {beat[63:0], previous_q[127:64]};
          default: aligned = {beat[95:0], previous_q[127:96]};
        endcase
        previous_q <= beat;
        if (job_q.from_host && host_beat_i.error) error_q <= 1'b1;
        phase_q <= Data;
        if (phase_q == Data) begin
          request_q       <= request(aligned, 9'(beat_q) + 9'd2, bypass_q);
          request_valid_q <= 1'b1;
          beat_q          <= beat_q + 1'b1;
          if (9'(beat_q) + 1'b1 == job_q.filled) padding_q <= 1'b1;
          if (beat_q == 8'((is_short(job_q.kind) ? ShortBeats : BlockBeats) - 1)) begin
            phase_q <= Associated;
          end
        end
      end
      default:
      if (can_request) begin
        request_valid_q <= 1'b1;
        phase_q         <= Idle;
        if (phase_q == Mask) begin
          request_q <= request('0, 9'd1, 1'b0);
          phase_q   <= job_q.pages.offset[1:0] == '0 ? Data : Priming;
        end else if (phase_q == Associated) begin
          request_q <= request(associated_data(job_q.kind, job_q.position), '0, 1'b1);
          phase_q   <= Lengths;
        end else if (phase_q == Lengths) begin
          request_q <= request(gcm_lengths(is_short(job_q.kind)), '0, 1'b1);
        end else request_q <= request('0, '0, 1'b0);
      end
    endcase
    if (!rst_ni) begin
      phase_q         <= Idle;
      request_valid_q <= 1'b0;
      started_q.valid <= 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin : collect
    buffer_o.valid <= 1'b0;
    if (mac_ready) term_valid_q <= 1'b0;
    if (hashing_room) hashing_q.valid <= 1'b0;
    if (responded && note.phase != HashKey) begin
      automatic logic [8:0] exponent;
      unique case (note.phase)
        Data: exponent = beat_exponent(note.short_block, note.beat);
        Associated: exponent = associated_exponent(note.short_block);
        Lengths: exponent = 9'd1;
        default: exponent = 9'd0;
      endcase
      term_valid_q <= 1'b1;
      term_q <= '{
          pad: '0,
          earlier: 1'b0,
          last: note.phase == Lengths,
          first: note.phase == Mask,
          slot: '0,
          exponent: exponent,
          data: response.data
      };
      if (note.phase == Data) begin
        buffer_o <= '{valid: 1'b1, slot: ciphering.slot, beat: note.beat, data: response.data};
      end
      if (note.phase == Lengths) begin
        hashing_q       <= ciphering;
        hashing_q.error <= note.error;
      end
    end

    if (sealed_ready_i) sealed_o.valid <= 1'b0;
    if (trailer_q != '0) begin
      buffer_o <= '{
          valid: 1'b1,
          slot: sealed_o.slot,
          beat: {7'h7F, trailer_q[0]},
          data: trailer_q[0] ? sealed_o.entry[255:128] : sealed_o.entry[127:0]
      };
      trailer_q <= trailer_q >> 1;
      sealed_o.valid <= trailer_q[0];
    end
    if (sum_valid && sum_ready) begin
      trailer_q <= {hashing.short_block, 1'b0};
      sealed_o <= '{
          valid: !hashing.short_block,
          error: hashing.error,
          from_host: hashing.from_host,
          row: hashing.row,
          slot: hashing.slot,
          block: hashing.block,
          entry: '{
              tag: sum.sum,
              key: key_bit_i && !hashing.short_block,
              stored: 1'b1,
              nonce: hashing.nonce,
              default: '0
          }
      };
      store_o <= '{
          valid: hashing.store,
          op: SsdWrite,
          fua: hashing.fua,
          last: 1'b1,
          slot: hashing.slot,
          block: hashing.block
      };
    end
    if (!rst_ni) begin
      buffer_o.valid  <= 1'b0;
      term_valid_q    <= 1'b0;
      term_q          <= '0;
      hashing_q.valid <= 1'b0;
      sealed_o.valid  <= 1'b0;
      trailer_q       <= '0;
    end
  end
endmodule

// Job: AES-256-GCM of one page, under the memory key or the volume's. Both keys mask sums of the
// volume's GHASH key, so a change of key needs no new table. Reset erases both.
// Latency: about 285 cycles, and 16 more after a change of key, whatever the key and data.
// Backpressure: stalls with its input, and while there is no room for its output.
module ds_page_cipher
  import ds_axi_pkg::beat_t;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_crypto_pkg::*;
  import ds_gcm_pkg::*;
  import ds_gcm_kernel_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  key_req_t    key_req_i,  // key_valid is for the volume's key.
    output key_rsp_t    key_rsp_o,
    input  logic        take_memory_key_i,
    input  cipher_req_t req_i,
    output cipher_rsp_t rsp_o
);
  typedef enum logic [2:0] {
    Idle,
    Keying,
    Associated,
    Lengths,
    Masking,
    Streaming,
    Draining
  } state_e;

  typedef struct packed {
    logic [12:0] unused;
    logic        is_mask;
    logic        last;
  } note_t;

  state_e state_q;
  aes_request_t request_q;
  aes_response_t response;
  mac_term_t term_q;
  mac_sum_t sum;
  note_t note;
  key_t storage_key, memory_key;
  page_job_t job;
  data_t beat_out_q;
  gcm_tag_t tag_q;
  logic [7:0] beat_q, hashed_q;
  logic [1:0] loaded_q;  // Bit 1 for the volume's key.
  logic key_ready, request_valid_q, request_ready, response_valid, response_ready;
  logic term_valid_q, sum_valid, summed_q, emptied_q, can_request, can_hash, taking, responding;
  logic beat_ready, done_q, mac_ready;

  aes_ctr u_cipher (
      .ap_clk(clk_i),
      .ap_rst_n(rst_ni),
      .key_TDATA(job.storage_key ? storage_key : memory_key),
      .key_TVALID(state_q == Keying),
      .key_TREADY(key_ready),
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
      .sum_TREADY(1'b1)
  );

  assign key_rsp_o.key_ready = 1'b1;
  assign key_rsp_o.mac_ready = mac_ready;
  assign job = req_i.job;
  assign rsp_o = '{beat_ready: beat_ready, beat: beat_out_q, done: done_q, tag: tag_q};
  assign note = response.user;
  assign can_request = !request_valid_q || request_ready;
  assign can_hash = !term_valid_q || mac_ready;
  assign beat_ready = state_q == Streaming && can_request && can_hash;
  assign taking = req_i.beat.valid && beat_ready;
  assign response_ready = req_i.room && can_hash;
  assign responding = response_valid && response_ready;

  function automatic mac_term_t term(beat_t data, logic [8:0] exponent, logic last);
    return '{first: state_q == Associated, last: last, exponent: exponent, data: data, default: '0};
  endfunction

  function automatic aes_request_t request(beat_t data, logic [8:0] counter);
    note_t beat_note = '{unused: '0, is_mask: state_q == Masking, last: beat_q == '1};
    return '{
        bypass: job.action == Copy,
        user: beat_note,
        counter: 16'(counter),
        nonce: job.nonce,
        data: data
    };
  endfunction

  always_ff @(posedge clk_i) begin
    done_q       <= 1'b0;
    beat_out_q.valid <= 1'b0;
    if (request_ready) request_valid_q <= 1'b0;
    if (mac_ready) term_valid_q <= 1'b0;
    if (key_req_i.key_valid) {storage_key, loaded_q} <= {key_req_i.key, 2'b00};
    if (take_memory_key_i) memory_key <= key_req_i.key;

    unique case (state_q)
      Idle:
      if (req_i.start) begin
        tag_q     <= job.tag;
        summed_q  <= job.action == Copy;
        emptied_q <= 1'b0;
        if (job.action == Copy) state_q <= Streaming;
        else state_q <= loaded_q[job.storage_key] ? Associated : Keying;
      end
      Keying:
      if (key_ready) begin
        loaded_q <= 2'b01 << job.storage_key;
        state_q  <= Associated;
      end
      Associated:
      if (can_hash) begin
        automatic beat_t data = associated_data(kind_t'(job.is_leaf), 40'(job.position));
        term_q       <= term(data, associated_exponent(1'b0), 1'b0);
        term_valid_q <= 1'b1;
        state_q      <= Lengths;
      end
      Lengths:
      if (can_hash) begin
        term_q       <= term(gcm_lengths(1'b0), 9'd1, 1'b0);
        term_valid_q <= 1'b1;
        state_q      <= Masking;
      end
      Masking: begin
        request_q       <= request('0, 9'd1);
        request_valid_q <= 1'b1;
        state_q         <= Streaming;
      end
      Streaming:
      if (taking) begin
        request_q       <= request(req_i.beat.data, 9'(beat_q) + 9'd2);
        request_valid_q <= 1'b1;
        beat_q          <= beat_q + 1'b1;
        if (beat_q == '1) state_q <= Draining;
      end
      default:
      if (summed_q && emptied_q) begin
        done_q  <= 1'b1;
        state_q <= Idle;
      end
    endcase

    // The ciphertext is what comes in to be opened, and what goes out sealed.
    if (job.action == Open ? taking : job.action == Seal && responding && !note.is_mask) begin
      automatic beat_t ciphertext = job.action == Open ? req_i.beat.data : response.data;
      term_q       <= term(ciphertext, beat_exponent(1'b0, hashed_q), hashed_q == '1);
      term_valid_q <= 1'b1;
      hashed_q     <= hashed_q + 1'b1;
    end
    if (responding) begin
      beat_out_q <= '{valid: !note.is_mask, data: response.data};
      if (note.last) emptied_q <= 1'b1;
    end
    if (sum_valid || (responding && note.is_mask)) begin
      tag_q    <= tag_q ^ (sum_valid ? sum.sum : response.data);
      summed_q <= sum_valid;
    end

    if (!rst_ni) begin
      state_q         <= Idle;
      storage_key     <= '0;
      memory_key      <= '0;
      loaded_q        <= '0;
      beat_q          <= '0;
      hashed_q        <= '0;
      request_valid_q <= 1'b0;
      term_valid_q    <= 1'b0;
      term_q          <= '0;
      tag_q           <= '0;
    end
  end
endmodule

// Job: seal and open the blocks of its four clients, and the pages of secure memory.
// It is the only block that holds a key: firmware's stores put one in, and nothing leads out.
module ds_crypto
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_gcm_pkg::*;
(
    input  logic               clk_i,
    input  logic               rst_ni,
    input  crypto_control_t    control_i,
    input  key_store_t         key_store_i,
    output crypto_status_t     status_o,
    output activity_t          activity_o,
    input  crypto_req_t        req_i[Clients],
    output crypto_rsp_t        rsp_o[Clients],
    input  cipher_req_t        cipher_req_i,
    output cipher_rsp_t        cipher_rsp_o,
    // Where plaintext lies.
    output block_dma_req_t     host_req_o,
    input  dma_rsp_t           host_rsp_i,
    output load_t              load_o,
    input  logic               load_ready_i,
    // Where ciphertext lies.
    output sealed_buffer_req_t sealed_req_o,
    input  sealed_buffer_rsp_t sealed_rsp_i,
    output open_buffer_req_t   buffer_req_o,
    input  open_buffer_rsp_t   buffer_rsp_i,
    output ssd_req_t           store_req_o,
    input  ssd_rsp_t           store_rsp_i,
    output ssd_req_t           fetch_req_o,
    input  ssd_rsp_t           fetch_rsp_i,
    input  arrival_t           arrival_i,
    output logic               arrival_ready_o
);
  key_req_t key_req[Ciphers];
  key_rsp_t key_rsp[Ciphers];
  key_state_t key_state;
  seal_req_t seal_req[Clients];
  seal_rsp_t seal_rsp[Clients];
  open_req_t open_req[Clients];
  open_rsp_t open_rsp[Clients];
  activity_t sealing, opening;
  ram_write_t fill;
  ram_read_t page_read;
  client_e fill_client, page_client;
  data_t derived, page_data;
  logic [Clients-1:0] fill_ready, page_read_ready, page_valid;
  logic derive, derive_ready, take_nonce, keying;

  assign activity_o = sealing | opening | activity_t'{moving: keying, default: '0};

  for (genvar c = 0; c < Clients; c++) begin : g_client
    assign seal_req[c] = req_i[c].seal;
    assign open_req[c] = req_i[c].open;
    assign rsp_o[c].seal = seal_rsp[c];
    assign rsp_o[c].open = open_rsp[c];
    assign rsp_o[c].pages = '{
            write: {fill.valid && &fill_ready && fill_client == c, fill[$bits(fill)-2:0]},
            read: {page_read.valid && &page_read_ready && page_client == c, page_read.addr}
        };
    assign fill_ready[c] = req_i[c].pages.write_ready;
    assign page_read_ready[c] = req_i[c].pages.read_ready;
    assign page_valid[c] = req_i[c].pages.data.valid;
  end
  // All clients' pages answer after the same delay, so their data never meets.
  assign page_data = page_valid[ForLog] ? req_i[ForLog].pages.data :
      page_valid[ForTree] ? req_i[ForTree].pages.data :
      page_valid[ForFirmware] ? req_i[ForFirmware].pages.data : req_i[ForHost].pages.data;

  ds_keys u_keys (
      .clk_i,
      .rst_ni,
      .control_i,
      .key_store_i,
      .key_req_o(key_req),
      .key_rsp_i(key_rsp),
      .state_o(key_state),
      .derive_o(derive),
      .derive_ready_i(derive_ready),
      .derived_i(derived),
      .ready_o(status_o.keyed),
      .busy_o(keying),
      .take_nonce_i(take_nonce),
      .nonce_o(status_o.next_nonce)
  );
  ds_seal_path u_seal (
      .clk_i,
      .rst_ni,
      .lab_i(control_i.lab),
      .activity_o(sealing),
      .key_req_i(key_req[SealCipher]),
      .key_rsp_o(key_rsp[SealCipher]),
      .derive_i(derive),
      .derive_ready_o(derive_ready),
      .derived_o(derived),
      .keys_i(status_o),
      .key_bit_i(key_state.key_bit),
      .take_nonce_o(take_nonce),
      .req_i(seal_req),
      .rsp_o(seal_rsp),
      .host_read_o(host_req_o.read),
      .host_beat_ready_o(host_req_o.beat_ready),
      .host_rsp_i,
      .page_read_o(page_read),
      .page_client_o(page_client),
      .page_read_ready_i(&page_read_ready),
      .page_data_i(page_data),
      .buffer_req_o(sealed_req_o),
      .buffer_rsp_i(sealed_rsp_i),
      .store_req_o,
      .store_rsp_i
  );
  ds_open_path u_open (
      .clk_i,
      .rst_ni,
      .lab_i(control_i.lab),
      .hmb_lost_i(control_i.hmb_lost),
      .activity_o(opening),
      .keys_i(key_state),
      .key_req_i(key_req[OpenCipher]),
      .key_rsp_o(key_rsp[OpenCipher]),
      .req_i(open_req),
      .rsp_o(open_rsp),
      .fetch_req_o,
      .fetch_rsp_i,
      .arrival_i,
      .arrival_ready_o,
      .buffer_req_o,
      .buffer_rsp_i,
      .host_block_o(host_req_o.write),
      .host_data_o(host_req_o.data),
      .host_rsp_i,
      .fill_o(fill),
      .fill_client_o(fill_client),
      .fill_ready_i(&fill_ready),
      .load_o,
      .load_ready_i
  );
  ds_page_cipher u_page_cipher (
      .clk_i,
      .rst_ni,
      .key_req_i(key_req[MemoryCipher]),
      .key_rsp_o(key_rsp[MemoryCipher]),
      .take_memory_key_i(control_i.load_memory),
      .req_i(cipher_req_i),
      .rsp_o(cipher_rsp_o)
  );

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (rst_ni) one_page_answers : assert ($onehot0(page_valid));
`endif
endmodule

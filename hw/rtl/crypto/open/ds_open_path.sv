// Job: take a block from the SSD to its destination: hash it as it arrives, check it against its
// entry, decrypt it and let it out. Host reads, nodes and firmware's blocks all go this way.
// Backpressure: clients are served lowest first.
module ds_open_path
  import ds_format_pkg::*;
  import ds_counters_pkg::*;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_host_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_gcm_pkg::*;
  import ds_gcm_kernel_pkg::*;
(
    input  logic             clk_i,
    input  logic             rst_ni,
    input  lab_t             lab_i,
    input  logic             hmb_lost_i,
    output activity_t        activity_o,
    input  key_state_t       keys_i,
    input  key_req_t         key_req_i,
    output key_rsp_t         key_rsp_o,
    input  open_req_t        req_i[Clients],
    output open_rsp_t        rsp_o[Clients],
    output ssd_req_t         fetch_req_o,
    input  ssd_rsp_t         fetch_rsp_i,
    input  arrival_t         arrival_i,
    output logic             arrival_ready_o,
    output open_buffer_req_t buffer_req_o,
    input  open_buffer_rsp_t buffer_rsp_i,
    // The three destinations.
    output dma_block_t       host_block_o,
    output data_t            host_data_o,
    input  dma_rsp_t         host_rsp_i,
    output ram_write_t       fill_o,
    output client_e          fill_client_o,
    input  logic             fill_ready_i,
    output load_t            load_o,
    input  logic             load_ready_i
);
  read_plan_t plan_q, ready_plan, opening_plan;
  slot_entry_t host_entry_q, entry_q;
  copy_t copy;
  arrival_t copied;
  mac_term_t term;
  mac_sum_t sum;
  outcome_e ready_outcome, opening_outcome;
  entry_t ready_entry, trailer;
  ghash_t ready_sum;
  data_t beat;
  opened_t opened;
  client_e copied_client;
  read_page_t rehash_page;
  events_t events;
  logic [ReadPages-1:0] earlier;
  logic unreadable, other_key, stalled_q;
  logic [Clients-1:0] plans, entries, opened_ready;
  logic rehash, forwarded, copied_ready, term_valid, sum_valid, sum_ready, slot_ready, slot_taken;
  logic opening_done, beat_ready, arriving, opening, decrypts;

  for (genvar c = 0; c < Clients; c++) begin : g_client
    localparam logic [Clients-1:0] Ahead = Clients'(2 ** c - 1);

    assign plans[c] = req_i[c].plan.valid;
    assign entries[c] = c == ForHost ? host_entry_q.valid : req_i[c].entry.valid;
    assign opened_ready[c] = req_i[c].opened_ready;
    assign rsp_o[c] = '{
            plan_ready: (plans & Ahead) == '0,
            entry_ready: c == ForHost || (!entries[ForHost] && (entries & Ahead) == '0),
            copied: forwarded && copied_client == c,
            opened: {opened.valid && opened.slot.client == c, opened[$bits(opened)-2:0]},
            trailer: trailer
        };
  end

  assign copy = req_i[ForFirmware].copy.valid ? req_i[ForFirmware].copy : req_i[ForHost].copy;

  always_ff @(posedge clk_i) begin
    stalled_q    <= host_data_o.valid && !host_rsp_i.data_ready;
    plan_q.valid <= 1'b0;
    if (plans != '0) begin
      for (int c = Clients - 1; c >= 0; c--) if (plans[c]) plan_q <= req_i[c].plan;
    end
    // The host's entries come straight from the metadata block, and cannot wait.
    host_entry_q  <= req_i[ForHost].entry;
    entry_q.valid <= 1'b0;
    if (entries[ForHost]) entry_q <= host_entry_q;
    else if (entries[ForTree]) entry_q <= req_i[ForTree].entry;
    else if (entries[ForFirmware]) entry_q <= req_i[ForFirmware].entry;
  end

  assign key_rsp_o.key_ready = 1'b1;
  assign fill_client_o = opening_plan.slot.client;
  assign load_o.as_is = opening_plan.to == ToMemoryAsIs;
  assign load_o.page = window_page_t'(opening_plan.pages.first);
  assign load_o.block = block_t'(opening_plan.position);
  assign activity_o = '{
          events: events,
          moving: arriving || opening || other_key || sum_valid || host_data_o.valid || opened.valid,
          busy: 1'b0
      };

  ds_arrivals u_arrivals (
      .clk_i,
      .rst_ni,
      .plan_i(plan_q),
      .ssd_i(arrival_i),
      .ssd_ready_o(arrival_ready_o),
      .copy_i(copied),
      .copy_ready_o(copied_ready),
      .ssd_done_i(fetch_rsp_i.done),
      .earlier_i(earlier),
      .buffer_o(buffer_req_o.arrived),
      .rehash_o(rehash),
      .rehash_page_o(rehash_page),
      .trailer_o(trailer),
      .term_valid_o(term_valid),
      .term_o(term),
      .term_ready_i(key_rsp_o.mac_ready),
      .asked_page_i(read_page(ready_plan.slot)),
      .unreadable_o(unreadable),
      .busy_o(arriving)
  );
  ds_copier u_copier (
      .clk_i,
      .rst_ni,
      .rehash_i(rehash || other_key),
      .rehash_page_i(rehash ? rehash_page : read_page(ready_plan.slot)),
      .forward_i(copy),
      .forwarded_o(forwarded),
      .forwarded_client_o(copied_client),
      .write_buffer_read_o(buffer_req_o.copy_write_slot),
      .write_buffer_ready_i(buffer_rsp_i.copy_ready),
      .read_buffer_read_o(buffer_req_o.copy_read_slot),
      .data_i(buffer_rsp_i.copy_data),
      .arrival_o(copied),
      .arrival_ready_i(copied_ready)
  );
  mac u_mac (
      .ap_clk(clk_i),
      .ap_rst_n(rst_ni),
      .hash_key_TDATA(key_req_i.hash_key),
      .hash_key_TVALID(key_req_i.hash_key_valid),
      .hash_key_TREADY(key_rsp_o.hash_key_ready),
      .term_TDATA(term),
      .term_TVALID(term_valid),
      .term_TREADY(key_rsp_o.mac_ready),
      .sum_TDATA(sum),
      .sum_TVALID(sum_valid),
      .sum_TREADY(sum_ready)
  );
  ds_read_slots u_slots (
      .clk_i,
      .rst_ni,
      .keys_i,
      .plan_i(plan_q),
      .entry_i(entry_q),
      .sum_valid_i(sum_valid),
      .sum_i(sum),
      .sum_ready_o(sum_ready),
      .fetch_o(fetch_req_o),
      .fetch_ready_i(fetch_rsp_i.ready),
      .rehash_o(other_key),
      .rehash_ready_i(!rehash),
      .earlier_o(earlier),
      .ready_valid_o(slot_ready),
      .ready_plan_o(ready_plan),
      .ready_outcome_o(ready_outcome),
      .ready_entry_o(ready_entry),
      .ready_sum_o(ready_sum),
      .ready_taken_i(slot_taken)
  );
  ds_opener u_opener (
      .clk_i,
      .rst_ni,
      .lab_i,
      .keys_i,
      .key_valid_i(key_req_i.key_valid),
      .key_i(key_req_i.key),
      .slot_valid_i(slot_ready),
      .plan_i(ready_plan),
      .outcome_i(ready_outcome),
      .entry_i(ready_entry),
      .sum_i(ready_sum),
      .unreadable_i(unreadable),
      .trailer_i(trailer),
      .slot_taken_o(slot_taken),
      .buffer_read_o(buffer_req_o.open_read),
      .buffer_read_ready_i(buffer_rsp_i.open_ready),
      .buffer_data_i(buffer_rsp_i.open_data),
      .plan_o(opening_plan),
      .outcome_o(opening_outcome),
      .entry_o(load_o.entry),
      .plan_ready_i(opening_done),
      .beat_o(beat),
      .beat_ready_i(beat_ready),
      .decrypts_o(decrypts),
      .moving_o(opening)
  );
  ds_release_gate u_gate (
      .clk_i,
      .rst_ni,
      .hmb_lost_i,
      .plan_i(opening_plan),
      .outcome_i(opening_outcome),
      .plan_ready_o(opening_done),
      .beat_i(beat),
      .beat_ready_o(beat_ready),
      .host_block_o,
      .host_block_ready_i(host_rsp_i.write_ready),
      .host_data_o,
      .host_data_ready_i(host_rsp_i.data_ready),
      .host_done_i(host_rsp_i.done),
      .chip_write_o(fill_o),
      .chip_write_ready_i(fill_ready_i),
      .loading_o(load_o.valid),
      .load_beat_o(load_o.beat),
      .load_beat_ready_i(load_ready_i),
      .opened_o(opened),
      .opened_ready_i(opened_ready[opened.slot.client])
  );

  always_comb begin
    events = '0;
    events[RehashedBlocks] = rehash;
    events[DecryptedBlocks] = decrypts;
    events[MetadataReads] = fetch_rsp_i.ready && fetch_req_o.slot.client == ForTree;
    events[StallHostLink] = stalled_q;
  end

  ds_owner_rules #(
      .Size(ReadPages)
  ) u_slot_rules (
      .clk_i,
      .rst_ni,
      .lend_i(plan_q.valid),
      .lent_i(read_page(plan_q.slot)),
      .return_i(opened.valid && opened_ready[opened.slot.client]),
      .returned_i(read_page(opened.slot))
  );
`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      // There is one trailer, and firmware opens one block at a time.
      if (plan_q.valid && is_short(plan_q.kind)) assert (plan_q.slot.client == ForFirmware);
    end
  end
`endif
endmodule

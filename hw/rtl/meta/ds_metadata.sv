// Job: keep every block's entry, authentic and through a power cut, behind the five requests of
// ds_meta_pkg. A log makes each append durable; a Merkle tree holds the entries that retired.
// Latency: about 20 cycles for a lookup that hits on chip, and four for an append.
module ds_metadata
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
(
    input  logic            clk_i,
    input  logic            rst_ni,
    input  logic            card_rst_ni,  // A flush is answered even through a lock.
    input  logic [47:0]     time_i,
    input  meta_control_t   control_i,
    output activity_t       activity_o,
    // The five requests.
    input  lookup_req_t     lookup_req_i[LookupPorts],
    output lookup_rsp_t     lookup_rsp_o[LookupPorts],
    input  append_req_t     append_req_i,
    output append_rsp_t     append_rsp_o,
    input  retire_req_t     retire_req_i,
    output retire_rsp_t     retire_rsp_o,
    input  flush_req_t      flush_req_i,
    output flush_rsp_t      flush_rsp_o,
    input  checkpoint_req_t checkpoint_req_i,
    output checkpoint_rsp_t checkpoint_rsp_o,
    // What it needs to serve them.
    input  crypto_status_t  keys_i,
    output ram_read_t       scratch_read_o,  // Firmware's page, with a log block to replay.
    input  pages_rsp_t      scratch_rsp_i,
    output crypto_req_t     log_req_o,
    input  crypto_rsp_t     log_rsp_i,
    output crypto_req_t     tree_req_o,
    input  crypto_rsp_t     tree_rsp_i,
    output ssd_req_t        ssd_req_o,
    input  ssd_rsp_t        ssd_rsp_i,
    output small_dma_req_t  host_req_o,
    input  dma_rsp_t        host_rsp_i
);
  activity_t logging, walking;
  append_t appended_q;
  copies_t log_copies, tree_copies;
  copied_t log_copied, tree_copied;
  replayed_t replayed;
  replayed_rsp_t replayed_rsp;
  logic ssd_flush, ssd_flush_ready, replaying, node_unwritable, log_unwritable_q, absorbs_q;

  assign activity_o = logging | walking | activity_t'{moving: replaying, default: '0};
  assign checkpoint_rsp_o.unwritable = node_unwritable || log_unwritable_q;

  ds_log u_log (
      .clk_i,
      .rst_ni,
      .card_rst_ni,
      .time_i,
      .control_i,
      .activity_o(logging),
      .append_req_i,
      .append_rsp_o,
      .ring_i(retire_req_i),
      .retired_i(retire_rsp_o.retired),
      .safe_o(retire_rsp_o.safe),
      .flush_req_i,
      .flush_rsp_o,
      .step_i(checkpoint_req_i),
      .status_o(checkpoint_rsp_o.log),
      .crypto_req_o(log_req_o),
      .crypto_rsp_i(log_rsp_i),
      .copies_o(log_copies),
      .copied_i(log_copied),
      .ssd_flush_o(ssd_flush),
      .ssd_flush_ready_i(ssd_flush_ready),
      .ssd_done_i(ssd_rsp_i.done)
  );
  ds_replayer u_replayer (
      .clk_i,
      .rst_ni,
      .key_bit_i(control_i.key_bit),
      .step_i(checkpoint_req_i),
      .status_o(checkpoint_rsp_o.replay),
      .page_read_o(scratch_read_o),
      .page_i(scratch_rsp_i),
      .record_o(replayed),
      .record_rsp_i(replayed_rsp),
      .moving_o(replaying)
  );
  ds_tree u_tree (
      .clk_i,
      .rst_ni,
      .control_i,
      .activity_o(walking),
      .lookup_req_i,
      .lookup_rsp_o,
      .appended_i(appended_q),
      .absorbs_i(absorbs_q),
      .retire_req_i,
      .retired_o(retire_rsp_o.retired),
      .replayed_i(replayed),
      .replayed_rsp_o(replayed_rsp),
      .step_i(checkpoint_req_i),
      .status_o(checkpoint_rsp_o.tree),
      .unwritable_o(node_unwritable),
      .keys_i,
      .crypto_req_o(tree_req_o),
      .crypto_rsp_i(tree_rsp_i),
      .copies_o(tree_copies),
      .copied_i(tree_copied),
      .host_req_o,
      .host_rsp_i
  );
  ds_copy_writer u_copies (
      .clk_i,
      .rst_ni,
      .copies_i(log_copies.valid ? log_copies : tree_copies),
      .log_o(log_copied),
      .tree_o(tree_copied),
      .flush_i(ssd_flush),
      .flush_ready_o(ssd_flush_ready),
      .ssd_req_o,
      .ssd_rsp_i
  );

  always_ff @(posedge clk_i) begin
    log_unwritable_q <= rst_ni && (log_unwritable_q || (log_copied.valid && log_copied.failed));
    if (append_req_i.append.valid) begin
      {appended_q, absorbs_q} <= {append_req_i.append, append_rsp_o.absorbs};
    end
    appended_q.valid <= append_req_i.append.valid && append_rsp_o.ready;
  end

  // What the data paths owe to the five requests, and what they are owed.
  for (genvar p = 0; p < LookupPorts; p++) begin : g_lookup_rules
    ds_stream_rules #(lookup_req_t) u_stream (
        .clk_i,
        .rst_ni,
        .stream_i(lookup_req_i[p]),
        .ready_i(lookup_rsp_o[p].ready)
    );
    ds_owner_rules #(
        .Size(2 ** $bits(lookup_tag_t))
    ) u_tags (
        .clk_i,
        .rst_ni,
        .lend_i(lookup_req_i[p].valid && lookup_rsp_o[p].ready),
        .lent_i(lookup_req_i[p].tag),
        .return_i(lookup_rsp_o[p].found.valid),
        .returned_i(lookup_rsp_o[p].found.tag)
    );
  end
  ds_stream_rules #(append_t) u_append_rules (
      .clk_i,
      .rst_ni,
      .stream_i(append_req_i.append),
      .ready_i(append_rsp_o.ready)
  );
`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      stored_only_if_committed :
      assert (ring_ptr_t'(append_rsp_o.committed - retire_req_i.stored) <= ring_ptr_t'(RingSlots));
      retired_only_if_stored :
      assert (ring_ptr_t'(retire_req_i.stored - retire_rsp_o.retired) <= ring_ptr_t'(RingSlots));
    end
  end
`endif
endmodule

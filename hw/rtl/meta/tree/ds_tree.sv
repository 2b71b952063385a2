// Job: the Merkle tree: its root, its caches, and the nodes on their way to and from the SSD.
// A node is verified once, on its way into a cache. Its parent learns of a change only when it is
// written back. Leaves lie in the table if there is one, and all else on chip.
module ds_tree
  import ds_axi_pkg::beat_t;
  import ds_format_pkg::*;
  import ds_counters_pkg::*;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
  import ds_cache_kernel_pkg::*;
(
    input  logic            clk_i,
    input  logic            rst_ni,
    input  meta_control_t   control_i,
    output activity_t       activity_o,
    input  lookup_req_t     lookup_req_i[LookupPorts],
    output lookup_rsp_t     lookup_rsp_o[LookupPorts],
    input  append_t         appended_i,
    input  logic            absorbs_i,
    input  retire_req_t     retire_req_i,
    output ring_ptr_t       retired_o,
    input  replayed_t       replayed_i,
    output replayed_rsp_t   replayed_rsp_o,
    input  checkpoint_req_t step_i,
    output tree_status_t    status_o,
    output logic            unwritable_o,
    input  crypto_status_t  keys_i,
    output crypto_req_t     crypto_req_o,
    input  crypto_rsp_t     crypto_rsp_i,
    output copies_t         copies_o,
    input  copied_t         copied_i,
    output small_dma_req_t  host_req_o,
    input  dma_rsp_t        host_rsp_i
);
  // Tickets, in order of priority. Those from Firmware on may be for a data block.
  localparam int Cleaner = 0, Fetcher = 1, Firmware = 2, Lookup = 3, Retire = 4, Replay = 5;
  localparam int Tickets = 6;
  localparam int AppendAccess = 0, WalkerAccess = 1, TableAccess = 2;
  localparam int EntryUser = 0, StateUser = 1;

  ticket_t tickets[Tickets], walker_tickets[Tickets], table_tickets[Tickets-Firmware];
  entry_access_t accesses[3];
  entry_result_t result;
  append_t kept;
  sealed_t sealed;
  ram_req_t entry_req;
  beat_t line_data;
  events_t events;
  cache_command_t command, upkeep, firmware_command;
  cache_reply_t reply;
  move_req_t fetch_req[Movers], clean_req[Movers];
  move_rsp_t fetch_rsp[Movers], clean_rsp[Movers];
  node_move_t place_q, fetch, clean;
  node_moved_t fetched, cleaned;
  move_end_t fetch_end, clean_end;
  node_name_t bad_leaf, bad_q;
  outcome_e fetch_outcome;
  small_dma_req_t host_req[2];
  dma_rsp_t host_rsp[2];
  line_key_t awaited_line;
  logic [Tickets-1:0] ticket_ready, walker_ready;
  logic [Tickets-1:Firmware] table_ready;
  logic [3:0] fetch_slot, clean_slot;
  logic [2:0] access_ready, mode_q;
  logic entry_valid, line_valid, updating, port_failed, table_broken, walker_fetches, moved;
  logic command_valid, command_ready, reply_valid, firmware_command_valid, upkeep_done;
  logic chip_fetches_idle, fetches_idle, cleans_idle, evicted_q, fetching, cleaning;
  logic off_q, frozen, hit, miss, table_hit, table_miss, bad, fault, leaf_fault, fault_q;
  logic unreadable_q, waiting, table_waiting, walking, tabling, table_busy, porting, port_busy;

  assign frozen = control_i.frozen;
  assign fetched = fetch_rsp[ChipMover].moved;
  assign cleaned = clean_rsp[ChipMover].moved;

  for (genvar t = 0; t < Tickets; t++) begin : g_ticket
    localparam int Top = $bits(ticket_t) - 1;
    if (t < Firmware) begin : g_node
      assign walker_tickets[t] = tickets[t];
      assign ticket_ready[t]   = walker_ready[t];
    end else begin : g_any
      logic tabled_q, offered;
      // Firmware's ticket has its level a cycle before it is valid.
      always_ff @(posedge clk_i) begin
        tabled_q <= control_i.lines.in_use && (t != Firmware || tickets[t].level == KindData);
      end
      // Each says that it took a ticket a cycle later, and the other must not take it then.
      assign ticket_ready[t] = table_ready[t] || walker_ready[t];
      assign offered = tickets[t].valid && !ticket_ready[t];
      assign walker_tickets[t] = {offered && !tabled_q, tickets[t][Top-1:0]};
      assign table_tickets[t-Firmware] = {offered && tabled_q, tickets[t][Top-1:0]};
    end
  end

  // The directory hears of finished moves before it is asked anything else.
  always_comb begin
    upkeep = firmware_command;
    if (fetched.ended.valid || cleaned.ended.valid) begin
      upkeep.op    = fetched.ended.valid ? OpFilled : OpCleaned;
      upkeep.flag  = fetched.ended.good;
      upkeep.level = fetched.ended.valid ? fetched.level : cleaned.level;
      upkeep.index = fetched.ended.valid ? fetched.index : cleaned.index;
    end
  end

  assign fetch_req[ChipMover] = '{
          start: {walker_fetches, place_q[$bits(place_q)-2:0]},
          moved_ready: upkeep_done && command.op == OpFilled,
          awaited: awaited_line
      };
  assign clean_req[ChipMover] = '{
          start: {evicted_q, place_q[$bits(place_q)-2:0]},
          moved_ready: upkeep_done && command.op == OpCleaned,
          awaited: awaited_line
      };
  assign moved = fetch_req[ChipMover].moved_ready || fetch_req[TableMover].moved_ready ||
      clean_req[ChipMover].moved_ready || clean_req[TableMover].moved_ready ||
      step_i.tree.resume || mode_q != {off_q, frozen, control_i.hold_tree};
  assign crypto_req_o.seal.sealed_ready = 1'b1;
  assign crypto_req_o.pages = '{
          write_ready: !entry_req.write.valid,
          read_ready: !entry_req.read.valid,
          data: '{valid: line_valid, data: line_data}
      };

  ds_ticket_sources u_sources (
      .clk_i,
      .rst_ni,
      .paused_i(control_i.hmb_lost),
      .lookup_req_i,
      .lookup_rsp_o,
      .lookup_o(tickets[Lookup]),
      .lookup_ready_i(ticket_ready[Lookup]),
      .access_o(accesses[AppendAccess]),
      .access_ready_i(access_ready[AppendAccess]),
      .replayed_i,
      .replayed_rsp_o,
      .replay_o(tickets[Replay]),
      .replay_ready_i(ticket_ready[Replay]),
      .appended_i,
      .kept_o(kept),
      .result_i(result)
  );
  ds_tree_updates u_updates (
      .clk_i,
      .rst_ni,
      .appended_i,
      .absorbs_i,
      .hold_i(control_i.hold_tree),
      .req_i(retire_req_i),
      .ticket_o(tickets[Retire]),
      .ticket_ready_i(ticket_ready[Retire]),
      .result_i(result),
      .retired_o,
      .held_o(status_o.held),
      .moving_o(updating)
  );
  ds_page_ram #(
      .Pages(ChipLines),
      .Style("ultra")
  ) u_lines (
      .clk_i,
      .rst_ni,
      .first_write_i(entry_req.write),
      .second_write_i(crypto_rsp_i.pages.write),
      .first_read_i(entry_req.read),
      .second_read_i(crypto_rsp_i.pages.read),
      .first_valid_o(entry_valid),
      .second_valid_o(line_valid),
      .data_o(line_data)
  );
  meta_cache u_directory (
      .ap_clk(clk_i),
      .ap_rst_n(rst_ni),
      .command_TDATA(command),
      .command_TVALID(command_valid),
      .command_TREADY(command_ready),
      .reply_TDATA(reply),
      .reply_TVALID(reply_valid),
      .reply_TREADY(1'b1)
  );
  ds_walker u_walker (
      .clk_i,
      .rst_ni,
      .top_level_i(control_i.tree.top_level),
      .off_i(off_q),
      .frozen_i(frozen),
      .no_tags_i(control_i.lab.no_tags),
      .ticket_i(walker_tickets),
      .ticket_ready_o(walker_ready),
      .upkeep_valid_i(fetched.ended.valid || cleaned.ended.valid || firmware_command_valid),
      .upkeep_i(upkeep),
      .upkeep_done_o(upkeep_done),
      .moved_i(moved),
      .command_valid_o(command_valid),
      .command_o(command),
      .command_ready_i(command_ready),
      .reply_valid_i(reply_valid),
      .reply_i(reply),
      .place_i(place_q),
      .can_fetch_i(fetch_rsp[ChipMover].free != '0),
      .fetches_idle_i(chip_fetches_idle),
      .fetch_slot_i(fetch_slot),
      .fetched_slot_i(fetched.ended.slot),
      .free_cleans_i(clean_rsp[ChipMover].free),
      .fetch_o(walker_fetches),
      .awaited_line_o(awaited_line),
      .line_moving_i(fetch_rsp[ChipMover].awaited_moving || clean_rsp[ChipMover].awaited_moving),
      .unreadable_i(unreadable_q),
      .access_o(accesses[WalkerAccess]),
      .access_ready_i(access_ready[WalkerAccess]),
      .bad_o(bad),
      .fault_o(fault),
      .faulted_i(fault_q),
      .hit_o(hit),
      .miss_o(miss),
      .waiting_o(waiting),
      .busy_o(walking)
  );
  ds_table u_table (
      .clk_i,
      .rst_ni,
      .control_i,
      .step_i,
      .off_i(off_q),
      .ticket_i(table_tickets),
      .ticket_ready_o(table_ready),
      .fetch_req_o(fetch_req[TableMover]),
      .fetch_rsp_i(fetch_rsp[TableMover]),
      .clean_req_o(clean_req[TableMover]),
      .clean_rsp_i(clean_rsp[TableMover]),
      .moved_i(moved),
      .unreadable_i(unreadable_q),
      .access_o(accesses[TableAccess]),
      .access_ready_i(access_ready[TableAccess]),
      .host_req_o(host_req[StateUser]),
      .host_rsp_i(host_rsp[StateUser]),
      .bad_o(bad_leaf),
      .fault_o(leaf_fault),
      .faulted_i(fault_q),
      .broken_o(table_broken),
      .hit_o(table_hit),
      .miss_o(table_miss),
      .scan_idle_o(status_o.scan_idle),
      .waiting_o(table_waiting),
      .moving_o(tabling),
      .busy_o(table_busy)
  );
  ds_move_slots #(
      .Slots(FetchSlots)
  ) u_fetches (
      .clk_i,
      .rst_ni,
      .req_i(fetch_req),
      .rsp_o(fetch_rsp),
      .started_o(fetch),
      .started_slot_o(fetch_slot),
      .ended_i(fetch_end),
      .chip_idle_o(chip_fetches_idle),
      .idle_o(fetches_idle)
  );
  ds_move_slots #(
      .Slots(CleanSlots)
  ) u_cleans (
      .clk_i,
      .rst_ni,
      .req_i(clean_req),
      .rsp_o(clean_rsp),
      .started_o(clean),
      .started_slot_o(clean_slot),
      .ended_i(clean_end),
      .chip_idle_o(),
      .idle_o(cleans_idle)
  );
  ds_node_fetcher u_fetcher (
      .clk_i,
      .rst_ni,
      .layout_i(control_i.tree),
      .start_i(fetch),
      .start_slot_i(fetch_slot),
      .ticket_o(tickets[Fetcher]),
      .ticket_ready_i(ticket_ready[Fetcher]),
      .result_i(result),
      .open_req_o(crypto_req_o.open),
      .open_rsp_i(crypto_rsp_i.open),
      .ended_o(fetch_end),
      .outcome_o(fetch_outcome),
      .from_mirror_o(status_o.from_mirror),
      .moving_o(fetching)
  );
  ds_node_cleaner u_cleaner (
      .clk_i,
      .rst_ni,
      .control_i,
      .step_i(step_i.tree),
      .keys_i,
      .start_i(clean),
      .start_slot_i(clean_slot),
      .ticket_o(tickets[Cleaner]),
      .ticket_ready_i(ticket_ready[Cleaner]),
      .result_i(result),
      .job_o(crypto_req_o.seal.job),
      .seal_rsp_i(crypto_rsp_i.seal),
      .sealed_o(sealed),
      .copies_o,
      .copied_i,
      .ended_o(clean_end),
      .spares_o(status_o.spares),
      .unwritable_o,
      .moving_o(cleaning)
  );
  ds_tree_upkeep u_upkeep (
      .clk_i,
      .rst_ni,
      .control_i,
      .step_i(step_i.tree),
      .off_i(off_q),
      .ticket_o(tickets[Firmware]),
      .ticket_ready_i(ticket_ready[Firmware]),
      .result_i(result),
      .command_valid_o(firmware_command_valid),
      .command_o(firmware_command),
      .command_done_i(upkeep_done && !(command.op inside {OpFilled, OpCleaned})),
      .asked_i(command),
      .reply_valid_i(reply_valid),
      .reply_i(reply),
      .free_cleans_i(clean_rsp[ChipMover].free),
      .cleans_idle_i(cleans_idle && !evicted_q),
      .still_i(cleans_idle && fetches_idle && !waiting && !walking && !port_busy && !table_busy),
      .got_o(status_o.got_entry),
      .failed_o(status_o.op_failed),
      .idle_o(status_o.op_idle)
  );
  ds_entry_port u_entries (
      .clk_i,
      .rst_ni,
      .hmb_lost_i(control_i.hmb_lost),
      .no_tree_i(control_i.lab.no_tree),
      .access_i(accesses),
      .access_ready_o(access_ready),
      .appended_i(kept),
      .sealed_node_i(sealed),
      .firmware_entry_i(step_i.tree.entry),
      .chip_write_o(entry_req.write),
      .chip_read_o(entry_req.read),
      .chip_data_i({entry_valid, line_data}),
      .host_req_o(host_req[EntryUser]),
      .host_rsp_i(host_rsp[EntryUser]),
      .result_o(result),
      .hmb_failed_o(port_failed),
      .moving_o(porting),
      .busy_o(port_busy)
  );
  ds_host_share u_host (
      .clk_i,
      .rst_ni,
      .req_i(host_req),
      .rsp_o(host_rsp),
      .host_req_o,
      .host_rsp_i
  );

  assign status_o.fault = fault_q;
  assign status_o.unreadable = unreadable_q;
  assign status_o.bad = bad_q;
  assign status_o.entry = result.entry;
  // A node moves by DMA only to and from the table.
  assign status_o.hmb_failed = port_failed || table_broken || (sealed.valid && sealed.error) ||
      (fetch_end.valid && fetch_outcome == DmaFailed);
  assign activity_o = '{
          events: events,
          moving: walking || tabling || porting || updating || fetching || cleaning,
          busy: walking || table_busy || port_busy || updating || crypto_req_o.seal.job.valid ||
              !fetches_idle || (!cleans_idle && !frozen)
      };

  always_comb begin
    automatic logic is_leaf = command.level == 3'd1;
    events                   = '0;
    events[LeafCacheHits]    = hit && is_leaf;
    events[InnerCacheHits]   = hit && !is_leaf;
    events[HmbHits]          = table_hit;
    events[LeafCacheMisses]  = (miss && is_leaf) || table_miss;
    events[InnerCacheMisses] = miss && !is_leaf;
    events[MetadataWrites]   = crypto_req_o.seal.job.valid && crypto_rsp_i.seal.job_ready;
    events[StallMetadata]    = waiting || table_waiting || !fetches_idle;
  end

  always_ff @(posedge clk_i) begin
    evicted_q <= reply_valid && reply.result == ResEvict;
    if (reply_valid) begin
      place_q <= '{
          valid: 1'b0,
          line: '{in_table: 1'b0, low: reply.line[10:0]},
          page: page_t'(reply.line),
          level: reply.level,
          index: reply.index
      };
    end
    off_q <= control_i.tree_off || control_i.hmb_lost;
    mode_q <= {off_q, frozen, control_i.hold_tree};
    if (fetch_end.valid && !fetch_end.good) unreadable_q <= fetch_outcome != Forged;
    if (bad_leaf.valid && !fault_q) bad_q <= bad_leaf;
    if (bad && !fault_q && (fault || !leaf_fault)) bad_q <= {1'b1, command.level, command.index};
    if (step_i.tree.resume || off_q) fault_q <= 1'b0;
    if (fault || leaf_fault) fault_q <= 1'b1;
    if (!rst_ni) begin
      evicted_q    <= 1'b0;
      fault_q      <= 1'b0;
      unreadable_q <= 1'b0;
    end
  end
endmodule

// The metadata block alone, through its five requests: random appends, lookups and flushes over
// more leaves than it can cache, with checkpoints meanwhile. After each round it forgets all but the
// last root, and replays the log. Some blocks cannot be written, and some inner nodes lose a copy.
// +lines=N gives it a table. It prints PASS, or fails an assertion.
module metadata_bench
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
;
  localparam int Rounds = 3, AppendsPerRound = 600, Appends = Rounds * AppendsPerRound;
  localparam int Top = 3, Get = 0, Put = 1, WriteBack = 3, Forget = 4, Clear = 0, Load = 1, Sweep = 2;
  localparam int InnerNodes = 20, Leaves = InnerNodes * EntriesPerNode, ChunkShift = 8;
  localparam block_t LogBlocks = 1000, FirstLogBlock = 990;
  localparam block_t [1:0] LogStart = {32'd70000, 32'd100};
  localparam tree_layout_t Layout = '{
      top_level: kind_t'(Top),
      interleaved: 1'b0,
      level_start: {32'd0, 32'd0, 32'd9000, 32'd8000, 32'd2000},
      mirror_start: {32'd0, 32'd0, 32'd69000, 32'd68000, 32'd0},
      slot_distance: {32'd0, 32'd0, 32'd1, 32'(InnerNodes), 32'(Leaves)},
      spare_start: 1500,
      spare_blocks: 64
  };
  localparam entry_t Zeros = '{zeros: 1'b1, default: '0};

  logic clk = 1'b0, rst_n = 1'b0, keyed = 1'b0, busy = 1'b0, paused = 1'b0;
  meta_control_t control = '{
      running: 1'b1,
      tree: Layout,
      unlock_id: 128'h1D,
      log_start: LogStart,
      log_blocks: LogBlocks,
      log_limit: FirstLogBlock + LogBlocks,
      default: '0
  };
  lookup_req_t lookup_req[LookupPorts] = '{default: '0};
  lookup_rsp_t lookup_rsp[LookupPorts];
  append_req_t append_req = '{append: '0, batch: 40};
  append_rsp_t append_rsp;
  retire_rsp_t retire_rsp;
  flush_req_t flush_req = '{valid: 1'b0, done_ready: 1'b1};
  flush_rsp_t flush_rsp;
  checkpoint_req_t step = '{range_count: '1, default: '0};
  checkpoint_rsp_t status;
  crypto_req_t crypto_req[2];
  crypto_rsp_t crypto_rsp[2];
  ssd_req_t ssd_req;
  ssd_rsp_t ssd_rsp;
  small_dma_req_t host_req;
  dma_rsp_t host_rsp;
  ram_read_t scratch_read;
  pages_rsp_t scratch_rsp;
  nonce_t next_nonce;

  append_t appends[Appends];
  int older[Appends], journaled_at[Appends], stored_at[Appends];
  int newest[block_t], lookups_of[block_t], first_append_of[int];
  bit passed_over[Appends];
  entry_t expected[int];
  block_t looked_up[int], to_look_up[$];
  int cycle = 0, wanted = 0, appended = 0, logged = 0, journaled = 0, stored = 0, retired = 0;
  int exposed_until = 0, log_number = FirstLogBlock, stated = FirstLogBlock, flush_covers = -1;
  int flushes = 0, early_flushes = 0, hits_in_ring = 0, mirror_reads = 0, replayed = 0;

  ds_metadata u_metadata (
      .clk_i(clk),
      .rst_ni(rst_n),
      .card_rst_ni(rst_n),
      .time_i(48'(cycle) << 6),
      .control_i(control),
      .activity_o(),
      .lookup_req_i(lookup_req),
      .lookup_rsp_o(lookup_rsp),
      .append_req_i(append_req),
      .append_rsp_o(append_rsp),
      .retire_req_i('{
          journaled: ring_ptr_t'(journaled),
          exposed: exposed_until > stored,
          stored: ring_ptr_t'(stored),
          gave_up: 1'b0,
          hold: lookup_req[ReadLookups].valid && lookup_req[ReadLookups].appended
      }),
      .retire_rsp_o(retire_rsp),
      .flush_req_i(flush_req),
      .flush_rsp_o(flush_rsp),
      .checkpoint_req_i(step),
      .checkpoint_rsp_o(status),
      .keys_i('{keyed: keyed, next_nonce: next_nonce}),
      .scratch_read_o(scratch_read),
      .scratch_rsp_i(scratch_rsp),
      .log_req_o(crypto_req[ForLog]),
      .log_rsp_i(crypto_rsp[ForLog]),
      .tree_req_o(crypto_req[ForTree]),
      .tree_rsp_i(crypto_rsp[ForTree]),
      .ssd_req_o(ssd_req),
      .ssd_rsp_i(ssd_rsp),
      .host_req_o(host_req),
      .host_rsp_i(host_rsp)
  );
  metadata_surroundings u_below (
      .clk_i(clk),
      .rst_ni(rst_n),
      .next_nonce_o(next_nonce),
      .req_i(crypto_req),
      .rsp_o(crypto_rsp),
      .ssd_req_i(ssd_req),
      .ssd_rsp_o(ssd_rsp),
      .host_req_i(host_req),
      .host_rsp_o(host_rsp),
      .scratch_read_i(scratch_read),
      .scratch_rsp_o(scratch_rsp)
  );

  function automatic bit chance(int percent);
    return $urandom_range(99) < percent;
  endfunction

  // Often a recent block; else one of 1,000, in 500 leaves.
  function automatic block_t any_block();
    int back = $urandom_range(1, 20);
    if (appended >= back && chance(25)) return appends[appended-back].block;
    return $urandom_range(InnerNodes - 1) << 14 | $urandom_range(24) << 7 | $urandom_range(1);
  endfunction

  function automatic int newest_of(block_t block);
    return newest.exists(block) != 0 ? newest[block] : -1;
  endfunction

  function automatic int number_of(ring_ptr_t pointer);
    return retired + int'(ring_ptr_t'(pointer - ring_ptr_t'(retired)));
  endfunction

  function automatic bit is_safe(int number);
    return number < stored && stored_at[number] < u_below.durable_before;
  endfunction

  function automatic block_t log_place(int number, int copy);
    return LogStart[copy] + number % LogBlocks;
  endfunction

  // The copy that can be written.
  function automatic block_t good_place(int number);
    return log_place(number, u_below.unwritable.exists(log_place(number, 0)));
  endfunction

  always #1 clk = !clk;

  always @(posedge clk) begin
    cycle <= cycle + 1;
    no_deadlock : assert (cycle < 2000 * Appends);
    if (rst_n) begin
      automatic int committed;
      retired   = number_of(retire_rsp.retired);
      committed = number_of(append_rsp.committed);
      read_the_log();
      committed_only_once_logged : assert (committed <= logged);
      committed_only_once_journaled :
      assert (committed == 0 ||
          (committed <= journaled && journaled_at[committed-1] < u_below.durable_before));
      safe_only_once_flushed : assert (retire_rsp.safe == 0 || is_safe(int'(retire_rsp.safe) - 1));
      nothing_is_lost : assert (!status.tree.fault && !status.unwritable && !status.tree.hmb_failed);
      mirror_reads += int'(status.tree.from_mirror.valid);
      append();
      store();
      for (int port = 0; port < LookupPorts; port++) look_up(port);
      flush();
    end
  end

  // Follows the log as recovery would: as far as its blocks are durable without a gap.
  task automatic read_the_log();
    automatic block_t place = good_place(log_number), mirror = log_place(log_number, 1);
    if (u_below.is_durable(place) &&
        (u_below.is_durable(mirror) || u_below.unwritable.exists(mirror) != 0)) begin
      automatic log_block_t block;
      automatic int horizon;
      for (int b = 0; b < ShortBeats; b++) block[128*b+:128] = u_below.ssd[place].beats[b];
      horizon = int'(block.header.horizon);
      log_blocks_say_where_they_are :
      assert (block.header.unlock_id == control.unlock_id && block.header.journal == logged &&
          u_below.ssd[place].job.position == log_number && block.header.durable <= log_number);
      the_horizon_is_true :
      assert (first_append_of[horizon] == 0 || is_safe(first_append_of[horizon] - 1));
      for (int r = 0; r < block.header.count; r++) begin
        automatic record_head_t head = block.pairs[r/2].heads[r%2];
        automatic append_t append = appends[logged];
        records_are_the_appends :
        assert (append.voided ? head.kind == RecordNothing :
            {head.kind, head.block, head.nonce_low, block.pairs[r/2].bodies[r%2]} ==
            {RecordWrite, append.block, append.entry.nonce[NonceLowBits-1:0], append.entry.tag});
        logged++;
      end
      stated = horizon;
      log_number++;
      first_append_of[log_number] = logged;
    end
  endtask

  task automatic append();
    automatic append_t offer = append_req.append;
    if (offer.valid && append_rsp.ready) begin
      appends[appended] = offer;
      older[appended]   = offer.replaces ? newest[offer.block] : -1;
      if (append_rsp.absorbs) begin
        absorbs_only_what_is_not_yet_closed :
        assert (older[appended] >= number_of(append_rsp.closed));
        older[appended] = older[older[appended]];
      end
      if (!offer.voided) newest[offer.block] = appended;
      appended++;
      append_req.append.valid <= 1'b0;
    end else if (!offer.valid && appended < wanted && !append_rsp.backed_up && !paused &&
                 $urandom_range(cycle[14] ? 30 : 600) == 0) begin
      automatic block_t block = any_block();
      automatic bit voided = chance(3);
      append_req.append <= '{
          valid: 1'b1,
          slot: slot_id_t'(appended),
          voided: voided,
          replaces: newest_of(block) >= retired && !voided,
          age: slot_id_t'(appended - newest_of(block)),
          block: block,
          // The nonces' low bytes wrap on the way.
          entry: '{tag: 128'($urandom), stored: 1'b1, nonce: 96'h7FF_FE00 + appended, default: '0}
      };
    end
  endtask

  // As in the write ring, a block waits for its last write to retire, and for its open reads.
  task automatic store();
    if (journaled < number_of(append_rsp.closed) && chance(cycle[10] ? 2 : 50)) begin
      passed_over[journaled]  = cycle[15] && chance(50);
      journaled_at[journaled] = u_below.cycle;
      if (passed_over[journaled]) exposed_until <= journaled + 1;
      journaled <= journaled + 1;
    end
    if (stored < number_of(append_rsp.committed) && older[stored] < retired && chance(10) &&
        lookups_of.exists(appends[stored].block) == 0) begin
      stored_at[stored] = u_below.cycle;
      stored <= stored + 1;
    end
  endtask

  task automatic look_up(int port);
    automatic found_t found = lookup_rsp[port].found;
    automatic lookup_tag_t tag = lookup_tag_t'($urandom_range(39) * 13);
    automatic int asked = 2 * tag + port, answered = 2 * found.tag + port;
    if (found.valid) begin
      finds_the_newest_entry : assert (found.outcome == Good && found.entry == expected[answered]);
      lookups_of[looked_up[answered]]--;
      if (lookups_of[looked_up[answered]] == 0) lookups_of.delete(looked_up[answered]);
      expected.delete(answered);
    end
    if (lookup_req[port].valid && lookup_rsp[port].ready) lookup_req[port].valid <= 1'b0;
    if (!lookup_req[port].valid && expected.exists(asked) == 0 &&
        (to_look_up.size() != 0 || (busy && !paused && $urandom_range(400) == 0))) begin
      automatic block_t block;
      automatic int number;
      if (to_look_up.size() != 0) block = to_look_up.pop_front();
      else block = any_block();
      number = newest_of(block);
      // One that may retire in this very cycle is too late to hold, and only reads can hold one.
      if (number < retired || (number > retired && port == ReadLookups)) begin
        lookup_req[port] <= '{1'b1, tag, block, number > retired, slot_id_t'(number)};
        expected[asked]  = number < 0 ? Zeros : appends[number].entry;
        looked_up[asked] = block;
        lookups_of[block]++;
        hits_in_ring += int'(number > retired);
      end
    end
  endtask

  task automatic flush();
    if (flush_req.valid && flush_rsp.ready) begin
      flush_req.valid <= 1'b0;
      flush_covers = appended;
    end else if (flush_covers < 0 && busy && $urandom_range(3000) == 0) flush_req.valid <= 1'b1;

    if (flush_rsp.done) begin
      flush_logs_every_append : assert (!flush_rsp.failed && logged >= flush_covers);
      for (int n = 0; n < flush_covers; n++) begin
        flush_covers_every_append : assert (is_safe(n) || !passed_over[n]);
      end
      early_flushes += int'(stored < flush_covers);
      flush_covers = -1;
      flushes++;
    end
  endtask

  // ---------------------------------------------------------------- firmware's part

  entry_t got, root = Zeros;
  int tail = FirstLogBlock, lines = 0;
  always @(posedge clk) if (status.tree.got_entry) got <= status.tree.entry;

  task automatic tree(int op, int level, int index);
    @(negedge clk) {step.tree.go, step.tree.op, step.tree.level} = {1'b1, 3'(op), kind_t'(level)};
    step.tree.index = index;
    @(negedge clk) step.tree.go = 1'b0;
    while (!status.tree.op_idle) @(negedge clk);
    firmware_is_served : assert (!status.tree.op_failed);
  endtask

  task automatic scan(int op, int count);
    @(negedge clk) {step.lines.go, step.lines.op, step.lines.count} = {1'b1, 2'(op), 26'(count)};
    @(negedge clk) step.lines.go = 1'b0;
    while (!status.tree.scan_idle) @(negedge clk);
  endtask

  task automatic map_table();
    control.lines = '{lines != 0, lines, 2 ** $clog2(lines) - 1, (lines + 1023) / 1024, ChunkShift};
    for (int chunk = 0; chunk < 16; chunk++) begin
      @(negedge clk) step.lines = '{map: 1'b1, chunk: chunk, page: 99_999 - 300 * chunk, default: '0};
    end
    @(negedge clk) step.lines.map = 1'b0;
  endtask

  function automatic block_t node_place(int level, int index, entry_t entry, bit mirror);
    if (entry.spare != 0 && entry.slot == entry.moved_slot) begin
      return Layout.spare_start + entry.spare - 1;
    end
    return (mirror ? Layout.mirror_start[level-1] : Layout.level_start[level-1]) + index +
        (entry.slot ? Layout.slot_distance[level-1] : 0);
  endfunction

  // Reads the stored tree with nothing but its root, and marks the nodes that it is made of.
  task automatic check_stored();
    automatic int least[block_t];
    for (int n = 0; n < first_append_of[tail]; n++) if (!appends[n].voided) least[appends[n].block] = n;
    u_below.checkpointed.delete();
    foreach (least[block]) begin
      automatic entry_t entry = root;
      automatic int number;
      for (int level = Top; level > 0; level--) begin
        automatic int n = (block >> 7 * (level - 1)) % EntriesPerNode;
        automatic block_t node = node_place(level, block >> 7 * level, entry, level > 1);
        stores_every_node : assert (u_below.holds(node, entry));
        u_below.checkpointed[node] = 1'b1;
        u_below.checkpointed[node_place(level, block >> 7 * level, entry, 1'b0)] = 1'b1;
        entry = {u_below.ssd[node].beats[2*n+1], u_below.ssd[node].beats[2*n]};
      end
      number = int'(entry.nonce - appends[0].entry.nonce);
      stores_all_before_the_tail :
      assert (number >= least[block] && number < stored && entry == appends[number].entry &&
          appends[number].block == block);
    end
  endtask

  // With a table, I/O goes on.
  task automatic checkpoint();
    tail = status.log.places.retired;
    scan(Sweep, lines);
    {control.hold_tree, paused} = {1'b1, lines == 0};
    do @(negedge clk); while (!status.tree.held || (paused && expected.num() != 0));
    for (int level = 1; level <= Top; level++) tree(WriteBack, level, 0);
    tree(Get, Top, 0);
    root = got;
    check_stored();
    @(negedge clk) step.tree.new_epoch = 1'b1;
    @(negedge clk) {step.tree.new_epoch, control.hold_tree, paused} = '0;
  endtask

  task automatic sync();
    @(negedge clk) step.log.sync = 1'b1;
    @(negedge clk) step.log.sync = 1'b0;
    while (!status.log.synced) @(negedge clk);
    the_log_states_its_horizon : assert (first_append_of[stated] == appended);
  endtask

  task automatic recover();
    tree(Forget, 0, 0);
    scan(Clear, lines);
    step.tree.entry = root;
    tree(Put, Top, 0);
    for (int number = tail; number < log_number; number++) begin
      u_below.scratch = u_below.ssd[good_place(number)].beats;
      step.replay = {1'b1, 8'd0, 8'(first_append_of[number+1] - first_append_of[number])};
      replayed += step.replay.count;
      @(negedge clk) step.replay.go = 1'b0;
      while (!status.replay.idle) @(negedge clk);
    end
    while (!status.replay.applied) @(negedge clk);
    foreach (newest[block]) to_look_up.push_back(block);
    scan(Load, 300 < lines ? 300 : lines);
    while (to_look_up.size() != 0 || expected.num() != 0) @(negedge clk);
  endtask

  initial begin
    void'($value$plusargs("lines=%d", lines));
    first_append_of[FirstLogBlock] = 0;
    for (int n = 0; n < LogBlocks; n += 7) u_below.unwritable[log_place(n, n % 2)] = 1'b1;
    for (int n = 0; n < 8; n++) u_below.unwritable[Layout.level_start[0]+n%2*Leaves+131*n] = 1'b1;
    for (int n = 0; n < 2 * InnerNodes; n += 3) u_below.unwritable[Layout.level_start[1]+n] = 1'b1;
    repeat (8) @(negedge clk);
    rst_n = 1'b1;
    map_table();
    keyed = 1'b1;
    step.log = '{restart: 1'b1, number: FirstLogBlock, index: FirstLogBlock, default: '0};
    @(negedge clk) step.log.restart = 1'b0;
    recover();
    repeat (Rounds) begin
      {busy, wanted} = {1'b1, wanted + AppendsPerRound};
      while (appended < wanted - 3 * AppendsPerRound / 4) @(negedge clk);
      checkpoint();
      while (appended < wanted) @(negedge clk);
      busy = 1'b0;
      sync();
      while (retired < wanted || expected.num() != 0 || !status.log.settled) @(negedge clk);
      recover();
    end
    $display("%0d flushes, %0d of them early; %0d lookups of appends; %0d records replayed", flushes,
        early_flushes, hits_in_ring, replayed);
    $display("%0d nodes read, %0d from mirrors; %0d spares; %0d cycles", u_below.nodes_opened,
        mirror_reads, status.tree.spares, cycle);
    every_case_was_met :
    assert (flushes > early_flushes && early_flushes > 0 && hits_in_ring > 20 && replayed > 500 &&
        u_below.nodes_opened > 100 && mirror_reads > 0 && status.tree.spares > 0);
    $display("PASS");
    $finish;
  end
endmodule

// The write ring alone, between a host, a sealer, a metadata block, an SSD and a reader that each
// take their time. With +tear, the SSD can tear a block. It prints PASS, or fails an assertion.
module write_ring_bench
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_write_pkg::*;
;
  localparam int Writes = 6000;
  localparam block_t DataStart = 5000, JournalStart = 1000, JournalBlocks = 256;

  logic clk = 1'b0, rst_n = 1'b0, empty, update_ready = 1'b0, may_tear;
  admission_t admission = '0;
  io_rsp_t io_rsp;
  ring_req_t ring_req = '0;
  ring_rsp_t ring_rsp;
  seal_req_t seal_req;
  seal_rsp_t seal_rsp = '0;
  append_req_t append_req;
  append_rsp_t append_rsp;
  retire_req_t retire_req;
  lookup_req_t lookup_req, lookups[$];
  lookup_rsp_t lookup_rsp = '0;
  ssd_req_t ssd_req[StageStreams];
  ssd_rsp_t ssd_rsp[StageStreams] = '{default: '0};
  activity_t activity;

  // Writes are numbered in the order of their appends.
  block_t block_of[Writes];
  bit skipped[Writes], landed[Writes], overwrites[Writes], copied[Writes], copy_failed[Writes];
  int newest[block_t], on_ssd[block_t], at_ssd[$], at_journal[$], batches[$];
  int offered = 0, answered = 0, appended = 0, open = 0, committed = 0, stored = 0, retired = 0;
  int closed = 0, journaled = 0, safe = 0, exposed_until = 0, copies = 0, spared = 0;
  int cycle = 0, absorbed = 0, forwarded = 0, starved = 0;
  logic append_ready = 1'b0;
  seal_job_t jobs[$];
  // The reader's block, while it expects the SSD to keep the version that it had.
  block_t read_block;
  int read_from = -1;

  assign append_rsp = '{
          ready: append_ready,
          absorbs: append_req.append.replaces && int'(append_req.append.age) <= open,
          paused: 1'b0,
          backed_up: 1'b0,
          closed: ring_ptr_t'(closed),
          committed: ring_ptr_t'(committed)
      };

  ds_write_ring u_ring (
      .clk_i(clk),
      .rst_ni(rst_n),
      .control_i('{
          data_start: DataStart,
          may_tear: may_tear,
          journal_start: JournalStart,
          journal_blocks: 14'(JournalBlocks),
          default: '0
      }),
      .awaited_i(cycle[12]),
      .activity_o(activity),
      .all_sealed_o(),
      .empty_o(empty),
      .admission_i(admission),
      .update_ready_i(update_ready),
      .io_rsp_o(io_rsp),
      .ring_req_i(ring_req),
      .ring_rsp_o(ring_rsp),
      .seal_req_o(seal_req),
      .seal_rsp_i(seal_rsp),
      .lookup_req_o(lookup_req),
      .lookup_rsp_i(lookup_rsp),
      .append_req_o(append_req),
      .append_rsp_i(append_rsp),
      .retire_req_o(retire_req),
      .retire_rsp_i('{safe: ring_ptr_t'(safe), retired: ring_ptr_t'(retired)}),
      .ssd_req_o(ssd_req),
      .ssd_rsp_i(ssd_rsp)
  );

  function automatic bit chance(int percent);
    return $urandom_range(99) < percent;
  endfunction

  // A few hot blocks, and many that share their hashes.
  function automatic block_t any_block();
    block_t twin = $urandom_range(chance(50) ? 0 : 63);
    return $urandom_range(15) ^ twin ^ twin << RingBits;
  endfunction

  function automatic int number_of(slot_id_t slot);
    return retired + int'(slot_id_t'(slot - slot_id_t'(retired)));
  endfunction

  initial may_tear = $test$plusargs("tear");

  always #1 clk = !clk;

  always @(posedge clk) begin
    cycle <= cycle + 1;
    rst_n <= cycle > 4;
    if (rst_n) begin
      host();
      sealer();
      metadata();
      look_up();
      ssd();
      journal();
      reader();
      starved += int'(activity.events[ds_counters_pkg::StallWriteBuffer]);
      no_deadlock : assert (cycle < 200 * Writes);
      if (answered == Writes && empty) finish();
    end
  end

  task automatic host();
    if (!admission.block.valid || io_rsp.block_ready) begin
      // The last ones trickle in, since the journal serves a Flush only if few writes are queued.
      automatic bit more = offered < Writes && chance(offered < Writes - 1000 ? 80 : 1);
      admission.block <=
          '{valid: more, row: row_t'(offered), move: NoMove, block: any_block(), default: '0};
      offered += int'(more);
    end
    if (io_rsp.update.valid && update_ready) begin
      done_only_once_appended :
      assert (answered < appended && io_rsp.update.row == row_t'(answered));
      answered++;
    end
    update_ready <= chance(60);
  endtask

  task automatic sealer();
    if (seal_req.job.valid && seal_rsp.job_ready) jobs.push_back(seal_req.job);
    seal_rsp.job_ready <= jobs.size() < 5 && chance(70);
    if (seal_req.sealed_ready) seal_rsp.sealed.valid <= 1'b0;
    if (!seal_rsp.sealed.valid && jobs.size() != 0 && chance(50)) begin
      automatic seal_job_t job = jobs.pop_front();
      seal_rsp.sealed <= '{
          valid: 1'b1,
          error: chance(3),
          from_host: 1'b1,
          row: job.row,
          slot: job.slot,
          block: job.block,
          entry: '0
      };
    end
  endtask

  task automatic metadata();
    automatic append_t append = append_req.append;
    automatic int number = appended;
    append_ready <= append.valid && !append_ready && chance(40);
    if (append.valid && append_ready) begin
      appended_in_order : assert (append.slot == slot_id_t'(number));
      block_of[number] = append.block;
      skipped[number]  = append.voided;
      overwrites[number] = newest.exists(append.block) != 0 && !append_rsp.absorbs ||
          (append_rsp.absorbs && overwrites[newest[append.block]]);
      if (append_rsp.absorbs) begin
        replaces_its_own_block : assert (number - int'(append.age) == newest[append.block]);
        skipped[number-int'(append.age)] = 1'b1;
        absorbed++;
      end
      if (!append.voided) newest[append.block] = number;
      appended++;
      open <= open + 1;
    end else if (open != 0 && !append.valid && chance(1)) begin
      batches.push_back(appended);
      closed <= appended;
      open   <= 0;
    end
    // Commits pause now and then, so that the ring fills.
    if (batches.size() != 0 && batches[0] <= journaled && !cycle[15] && chance(10)) begin
      committed <= batches.pop_front();
      safe      <= stored;
    end
    if (retire_req.stored != ring_ptr_t'(stored)) begin
      stored_only_once_landed : assert (landed[stored] || skipped[stored]);
      stored++;
    end
    if (retired < stored && !retire_req.hold && chance(cycle[11] ? 50 : 5)) retired <= retired + 1;
  endtask

  task automatic ssd();
    if (ssd_req[HomeStream].valid && ssd_rsp[HomeStream].ready) begin
      automatic int number = number_of(ssd_req[HomeStream].slot.id);
      automatic block_t block = block_of[number];
      overwrites_only_once_committed : assert (number < committed);
      writes_the_right_block :
      assert (!skipped[number] && ssd_req[HomeStream].block == DataStart + block);
      foreach (at_ssd[n]) one_write_of_a_block_at_a_time : assert (block_of[at_ssd[n]] != block);
      waits_for_older_reads : assert (read_from < 0 || number < read_from || block != read_block);
      overwrites_only_what_has_a_copy :
      assert (!may_tear || !overwrites[number] || copied[number] || copy_failed[number]);
      spared += int'(!copied[number] && !copy_failed[number]);
      stays_within_the_window : assert (number < stored + StageWindow);
      at_ssd.push_back(number);
    end
    ssd_rsp[HomeStream].ready <= chance(70);
    ssd_rsp[HomeStream].done.valid <= 1'b0;
    if (at_ssd.size() != 0 && chance(8)) begin
      automatic int place = $urandom_range(at_ssd.size() - 1);
      automatic int number = at_ssd[place];
      at_ssd.delete(place);
      landed[number] = 1'b1;
      on_ssd[block_of[number]] = number;
      ssd_rsp[HomeStream].done <=
          '{valid: 1'b1, op: SsdWrite, failed: 1'b0, slot: {ForHost, slot_id_t'(number)}};
    end else if (chance(8)) begin
      // Another client's write, with the number of one of ours.
      ssd_rsp[HomeStream].done <=
          '{valid: 1'b1, op: SsdWrite, failed: 1'b0, slot: {ForTree, slot_id_t'(stored)}};
    end
  endtask

  task automatic look_up();
    if (lookup_req.valid && lookup_rsp.ready) lookups.push_back(lookup_req);
    lookup_rsp <= '{ready: chance(50), default: '0};
    if (lookups.size() != 0 && chance(cycle[13] ? 2 : 30)) begin
      automatic int place = $urandom_range(lookups.size() - 1);
      automatic bit zeros = on_ssd.exists(lookups[place].block) == 0;
      lookup_rsp.found <= '{1'b1, lookups[place].tag, Good, '{zeros: zeros, stored: !zeros, default: '0}};
      lookups.delete(place);
    end
  endtask

  task automatic journal();
    automatic ssd_req_t request = ssd_req[JournalStream];
    if (request.valid && ssd_rsp[JournalStream].ready) begin
      automatic int number = number_of(request.slot.id);
      copies_to_its_own_place :
      assert (number < closed && request.block == JournalStart + number % JournalBlocks);
      keeps_a_copy_until_it_is_safe : assert (number - int'(JournalBlocks) < safe);
      at_journal.push_back(number);
      copies++;
    end
    ssd_rsp[JournalStream] <= '{ready: chance(70), default: '0};
    if (at_journal.size() != 0 && chance(8)) begin
      automatic int place = $urandom_range(at_journal.size() - 1);
      automatic int number = at_journal[place];
      at_journal.delete(place);
      copy_failed[number] = chance(1);
      copied[number] = !copy_failed[number];
      ssd_rsp[JournalStream].done <= {1'b1, SsdWrite, copy_failed[number], ForHost, slot_id_t'(number)};
    end
    if (retire_req.journaled != ring_ptr_t'(journaled)) begin
      foreach (at_journal[n]) journaled_only_once_landed : assert (at_journal[n] != journaled);
      if (!copied[journaled]) exposed_until = journaled + 1;
      journaled++;
    end
    says_what_has_no_copy : assert (retire_req.exposed || exposed_until <= stored);
  endtask

  // What the ring must answer is fixed as the search begins. A later write may be found instead.
  int least;
  task automatic reader();
    if (ring_rsp.answered) begin
      automatic int number = number_of(ring_rsp.slot);
      ring_req.find <= 1'b0;
      if (ring_rsp.found) begin
        finds_the_newest : assert (block_of[number] == read_block && number >= least);
        forwarded++;
      end else begin
        finds_all_that_is_there : assert (least < retired);
        read_from = appended;
      end
    end else if (ring_req.open_reads == '0) begin
      read_block = any_block();
      least = newest.exists(read_block) != 0 ? newest[read_block] : -1;
      // A write is in the index by the time that the host has been told of it.
      if (least < answered) begin
        {ring_req.find, ring_req.block} <= {1'b1, read_block};
        ring_req.open_reads[ring_rsp.epoch] <= 1'b1;
      end
    end else if (!ring_req.find && $urandom_range(read_from < 0 ? 20 : 400) == 0) begin
      ring_req.open_reads <= '0;
      read_from = -1;
    end
  endtask

  task automatic finish();
    foreach (newest[block]) the_last_write_lands_last : assert (on_ssd[block] == newest[block]);
    every_case_was_met :
    assert (absorbed > 50 && forwarded > 50 && starved > 50 && copies > 10 && spared > 50);
    $display("PASS");
    $finish;
  endtask
endmodule

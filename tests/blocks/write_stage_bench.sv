// The write stage alone, between two streams of requests, a DRAM and an SSD that each take their
// time. Unless +chip takes the DRAM away, one slot near the end is spoiled. With +ends it
// ends its command, so that only its check keeps it from the SSD.
// It prints PASS, or fails an assertion.
module write_stage_bench
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_write_pkg::*;
;
  localparam int Slots = 300;
  localparam int Spoiled = Slots - 10;
  localparam block_t StreamBlocks = 10_000;
  // Of 32 bytes of zeros, in RFC 3720, B.4.
  localparam logic [31:0] PublishedCrc = 32'h8A9136AA;

  logic clk = 1'b0, rst_n = 1'b0, use_dram, spoiled;
  ssd_req_t req[StageStreams] = '{default: '0}, ssd_req, at_ssd[$];
  ssd_rsp_t rsp[StageStreams], ssd_rsp = '0;
  stage_buffer_req_t buffer_req;
  stage_buffer_rsp_t buffer_rsp = '0;
  slot_read_t asked[$];
  beat_t pages[ChipRingSlots][BlockBeats];
  int offered[StageStreams] = '{default: 0}, oldest[StageStreams] = '{default: 0};
  bit done[StageStreams][Slots];
  int cycle = 0, sealed_beats = 0, sent = 0, commands = 0, spoiled_at = 0, flip;
  bit in_run = 1'b0;
  block_t next_block;

  ds_write_stage u_stage (
      .clk_i(clk),
      .rst_ni(rst_n),
      .use_dram_i(use_dram),
      .req_i(req),
      .rsp_o(rsp),
      .buffer_req_o(buffer_req),
      .buffer_rsp_i(buffer_rsp),
      .ssd_req_o(ssd_req),
      .ssd_rsp_i(ssd_rsp),
      .spoiled_o(spoiled),
      .moving_o()
  );

  function automatic bit chance(int percent);
    return $urandom_range(99) < percent;
  endfunction

  function automatic beat_t content(int slot, int beat);
    return slot == 0 ? '0 : {4{32'(slot * BlockBeats + beat) * 32'h9E3779B9}};
  endfunction

  // Runs of 40 neighbours.
  function automatic block_t block_of(int stream, int slot);
    return stream * StreamBlocks + slot + slot / 40 * 1000;
  endfunction

  function automatic int slot_of(block_t block);
    return block % 1000;
  endfunction

  initial begin
    use_dram = !$test$plusargs("chip");
    flip = $urandom_range(128 * BlockBeats - 1);
  end

  always #1 clk = !clk;

  always @(posedge clk) begin
    cycle <= cycle + 1;
    rst_n <= cycle > 4;
    if (rst_n) begin
      sealer();
      for (int s = 0; s < StageStreams; s++) stream(s);
      dram();
      ssd();
      if (spoiled) spoiled_at = cycle;
      no_deadlock : assert (cycle < 1000 * Slots);
      if (spoiled_at != 0 ? cycle > spoiled_at + 20_000 : oldest.sum() == 2 * Slots) finish();
    end
  end

  task automatic sealer();
    automatic int slot = sealed_beats / BlockBeats, beat = sealed_beats % BlockBeats;
    if (u_stage.u_sealed_crc.beats_o == 2 && slot == 0) begin
      the_crc_is_the_published_one : assert (~u_stage.sealed_crc == PublishedCrc);
    end
    buffer_rsp.sealed.valid <= 1'b0;
    if (use_dram && slot < Slots && chance(95)) begin
      buffer_rsp.sealed <= {1'b1, ForHost, slot_id_t'(slot), 8'(beat), content(slot, beat)};
      sealed_beats++;
    end
  endtask

  task automatic stream(int s);
    automatic int slot = offered[s];
    automatic bit is_sealed = !use_dram || sealed_beats > (slot + 1) * BlockBeats ||
        sealed_beats == Slots * BlockBeats;
    if (rsp[s].ready) req[s].valid <= 1'b0;
    if (!req[s].valid && slot < Slots && slot < oldest[s] + StageWindow && is_sealed) begin
      req[s] <= '{
          valid: 1'b1,
          op: SsdWrite,
          fua: 1'b0,
          last: chance(2) || (slot == Spoiled && $test$plusargs("ends")),
          slot: {ForHost, slot_id_t'(slot)},
          block: block_of(s, slot)
      };
      offered[s]++;
    end
    if (rsp[s].done.valid) begin
      slot = oldest[s] + int'(window_slot_t'(rsp[s].done.slot.id - slot_id_t'(oldest[s])));
      done_is_for_its_own_write : assert (slot < offered[s] && !done[s][slot]);
      failure_is_passed_back : assert (rsp[s].done.failed == (slot % 7 == s));
      done[s][slot] = 1'b1;
      while (oldest[s] < Slots && done[s][oldest[s]]) oldest[s]++;
    end
  endtask

  task automatic dram();
    automatic slot_write_t write = buffer_req.write;
    if (write.valid) pages[write.slot.id%ChipRingSlots][write.beat] = write.data;
    if (buffer_req.read.valid && buffer_rsp.read_ready) asked.push_back(buffer_req.read);
    buffer_rsp.read_ready <= chance(95);
    buffer_rsp.data.valid <= 1'b0;
    if (asked.size() != 0 && cycle % 4096 > 200) begin
      automatic slot_read_t read = asked.pop_front();
      automatic bit flips = read.slot.id == Spoiled && int'(read.beat) == flip / 128;
      buffer_rsp.data <= {1'b1, content(read.slot.id, read.beat) ^ beat_t'(flips) << flip % 128};
    end
  endtask

  task automatic ssd();
    if (in_run) neighbours_come_together : assert (ssd_req.valid || !use_dram);
    if (ssd_req.valid && ssd_rsp.ready) begin
      if (in_run) a_run_is_not_broken : assert (ssd_req.block == next_block);
      next_block = ssd_req.block + 1;
      in_run = !ssd_req.last;
      commands += int'(ssd_req.last);
      sent++;
      at_ssd.push_back(ssd_req);
    end
    ssd_rsp.ready <= chance(50) && cycle % 65536 < 50_000;
    ssd_rsp.done.valid <= 1'b0;
    if (at_ssd.size() != 0 && $urandom_range(use_dram ? 250 : 30) == 0) begin
      automatic int place = $urandom_range(at_ssd.size() - 1);
      automatic ssd_req_t write = at_ssd[place];
      automatic int slot = slot_of(write.block), page = write.slot.id % ChipRingSlots;
      at_ssd.delete(place);
      if (!use_dram) the_page_is_the_slot : assert (page == slot % ChipRingSlots);
      for (int beat = 0; beat < BlockBeats && use_dram; beat++) begin
        writes_what_was_sealed : assert (pages[page][beat] == content(slot, beat));
      end
      ssd_rsp.done <= {1'b1, SsdWrite, slot % 7 == write.block / StreamBlocks, write.slot};
    end
  endtask

  task automatic finish();
    the_spoiled_slot_is_found : assert ((spoiled_at != 0) == use_dram && sent >= Spoiled - 16);
    commands_are_large : assert (sent > 4 * commands);
    $display("PASS");
    $finish;
  endtask
endmodule

// What the metadata block needs below it: a sealer and opener with no cipher, an SSD that has a cache
// and completes writes in any order, host memory whose reads pass its writes, and firmware's page.
// A node opens only with the entry that it was sealed to.
module metadata_surroundings
  import ds_axi_pkg::beat_t;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_ni,
    output nonce_t         next_nonce_o,
    input  crypto_req_t    req_i[2],  // The log's and the tree's.
    output crypto_rsp_t    rsp_o[2],
    input  ssd_req_t       ssd_req_i,
    output ssd_rsp_t       ssd_rsp_o,
    input  small_dma_req_t host_req_i,
    output dma_rsp_t       host_rsp_o,
    input  ram_read_t      scratch_read_i,
    output pages_rsp_t     scratch_rsp_o
);
  typedef struct {
    seal_job_t job;
    entry_t    entry;
    beat_t     beats[BlockBeats];
  } sealed_block_t;

  sealed_block_t ssd[block_t], slots[slot_t], sealing;
  ssd_req_t at_ssd[$];
  int written_at[block_t], cycle = 0, flush_sent_at = -1, durable_before = 0;
  // The bench marks the nodes that the last checkpoint uses, and the blocks that cannot be written.
  bit checkpointed[block_t], unwritable[block_t];
  beat_t host_memory[logic [43:0]], scratch[BlockBeats];
  dma_beat_t host_answers[$];
  dma_small_t host_writes[$];
  read_plan_t plans[FetchSlots];
  slot_entry_t fetches[$], opening = '0;
  int asked, gathered, filled, nodes_opened = 0;
  bit is_sealing = 1'b0;

  function automatic bit chance(int percent);
    return $urandom_range(99) < percent;
  endfunction

  function automatic bit is_durable(block_t block);
    return written_at.exists(block) != 0 && written_at[block] < durable_before;
  endfunction

  initial next_nonce_o = {$urandom, $urandom, $urandom};

  always @(posedge clk_i) begin
    foreach (rsp_o[c]) rsp_o[c] <= '0;
    host_rsp_o <= '0;
    ssd_rsp_o <= '0;
    scratch_rsp_o <= {2'b11, rst_ni && scratch_read_i.valid, scratch[scratch_read_i.addr[7:0]]};
    cycle++;
    if (rst_ni) begin
      seal();
      store();
      open();
      serve_host_memory();
    end
  end

  task automatic seal();
    automatic int c = int'(sealing.job.slot.client);
    if (!is_sealing) begin
      foreach (req_i[client]) begin
        if (req_i[client].seal.job.valid && rsp_o[client].seal.job_ready) begin
          sealing.job = req_i[client].seal.job;
          sealing.beats = '{default: '0};
          {is_sealing, asked, gathered} = {1'b1, 64'd0};
        end
      end
      if (!is_sealing) rsp_o[$urandom_range(1)].seal.job_ready <= 1'b1;
    end else if (sealing.job.from_host) begin
      foreach (sealing.beats[b]) sealing.beats[b] = host_memory[{sealing.job.pages.first, 8'(b)}];
      sealing.job.from_host = 1'b0;
      gathered = BlockBeats;
    end else if (gathered < int'(sealing.job.filled)) begin
      // A read is a request to the client's own pages, which may be busy.
      if (rsp_o[c].pages.read.valid && req_i[c].pages.read_ready) asked++;
      rsp_o[c].pages.read <=
          {asked < int'(sealing.job.filled), sealing.job.pages.first[11:0], 8'(asked)};
      if (req_i[c].pages.data.valid) begin
        sealing.beats[gathered] = req_i[c].pages.data.data;
        gathered++;
      end
    end else begin
      sealing.entry = '{
          tag: {$urandom, $urandom, $urandom, $urandom},
          stored: 1'b1,
          nonce: next_nonce_o,
          default: '0
      };
      next_nonce_o <= next_nonce_o + 1'b1;
      rsp_o[c].seal.sealed <= '{
          valid: 1'b1,
          slot: sealing.job.slot,
          block: sealing.job.block,
          entry: sealing.entry,
          default: '0
      };
      slots[sealing.job.slot] = sealing;
      is_sealing = 1'b0;
    end
  endtask

  task automatic store();
    ssd_rsp_o.ready <= ssd_req_i.valid && !ssd_rsp_o.ready;
    if (ssd_req_i.valid && ssd_rsp_o.ready) begin
      if (ssd_req_i.op == SsdFlush) flush_sent_at = cycle;
      else spares_the_last_checkpoint : assert (checkpointed.exists(ssd_req_i.block) == 0);
      at_ssd.push_back(ssd_req_i);
    end
    if (at_ssd.size() != 0 && $urandom_range(100) == 0) begin
      automatic int place = $urandom_range(at_ssd.size() - 1);
      automatic ssd_req_t request = at_ssd[place];
      automatic bit failed = unwritable.exists(request.block) != 0;
      at_ssd.delete(place);
      if (request.op == SsdFlush) durable_before = flush_sent_at;
      else if (!failed) begin
        ssd[request.block] = slots[request.slot];
        written_at[request.block] = cycle;
      end
      ssd_rsp_o.done <= {1'b1, request.op, failed, request.slot};
    end
  endtask

  function automatic bit holds(block_t block, entry_t entry);
    return ssd.exists(block) != 0 && ssd[block].entry.tag == entry.tag;
  endfunction

  function automatic beat_t plaintext(int beat);
    entry_t heir = '{zeros: 1'b1, default: '0};
    return opening.entry.stored ? ssd[opening.block].beats[beat] : heir[128*(beat%2)+:128];
  endfunction

  task automatic open();
    automatic open_req_t req = req_i[ForTree].open;
    automatic opened_t opened = rsp_o[ForTree].open.opened;
    if (req.plan.valid && rsp_o[ForTree].open.plan_ready) plans[req.plan.slot.id[3:0]] = req.plan;
    if (req.entry.valid && rsp_o[ForTree].open.entry_ready) fetches.push_back(req.entry);
    rsp_o[ForTree].open.plan_ready  <= chance(70);
    rsp_o[ForTree].open.entry_ready <= chance(70);
    if (opened.valid && !req.opened_ready) rsp_o[ForTree].open.opened <= opened;
    else if (opening.valid) begin
      automatic read_plan_t plan = plans[opening.slot.id[3:0]];
      automatic bit good = opening.entry.stored ? holds(opening.block, opening.entry) : opening.entry.zeros;
      if (rsp_o[ForTree].pages.write.valid && req_i[ForTree].pages.write_ready) filled++;
      for (; good && plan.to == ToHmb && filled < BlockBeats; filled++) begin
        host_memory[{plan.pages.first, 8'(filled)}] = plaintext(filled);
      end
      if (good && filled < BlockBeats) begin
        rsp_o[ForTree].pages.write <=
            {1'b1, plan.pages.first[11:0], 8'(filled), 16'hFFFF, plaintext(filled)};
      end else begin
        rsp_o[ForTree].open.opened <=
            '{valid: 1'b1, slot: opening.slot, outcome: good ? Good : Forged, default: '0};
        nodes_opened += int'(opening.entry.stored);
        opening.valid = 1'b0;
      end
    end else if (fetches.size() != 0 && chance(5)) begin
      automatic int place = $urandom_range(fetches.size() - 1);
      opening = fetches[place];
      fetches.delete(place);
      filled = 0;
    end
  endtask

  task automatic serve_host_memory();
    automatic dma_read_t read = host_req_i.read;
    if (host_req_i.write.valid && host_rsp_o.write_ready) host_writes.push_back(host_req_i.write);
    else if (host_writes.size() != 0 && chance(cycle[12] ? 2 : 20)) begin
      automatic dma_small_t write = host_writes.pop_front();
      for (int d = 0; d < (write.two_beats ? 8 : 4); d++) begin
        automatic logic [43:0] at = write.beat_addr + 44'(d / 4);
        automatic beat_t beat = host_memory[at];
        if (write.dwords[d%4]) beat[32*(d%4)+:32] = write.data[32*d+:32];
        host_memory[at] = beat;
      end
      host_rsp_o.done <= '{valid: 1'b1, writer: WriteEntry, error: 1'b0};
    end
    for (int b = 0; read.valid && host_rsp_o.read_ready && b < int'(read.beats); b++) begin
      host_answers.push_back({1'b1, ReadEntry, read.id, 2'b00, host_memory[read.beat_addr+44'(b)]});
    end
    if (host_rsp_o.beat.valid && host_req_i.beat_ready) void'(host_answers.pop_front());
    if (host_answers.size() != 0 && chance(cycle[13] ? 3 : 30)) host_rsp_o.beat <= host_answers[0];
    host_rsp_o.read_ready  <= chance(50);
    host_rsp_o.write_ready <= chance(50) && host_writes.size() < 32;
  endtask
endmodule

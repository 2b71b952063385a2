// Job: give each block of the engine its own part of firmware's registers, and no more.
module ds_engine_registers
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_control_pkg::*;
(
    input  logic                               clk_i,
    input  ds_control_regs_pkg::control__out_t regs_i,
    input  logic [31:0]                        stored_word_i,  // The CPU's bus holds it a while.
    output engine_control_t                    control_o,
    output key_store_t                         key_store_o
);
  lab_t lab;
  entry_t entry;
  tree_layout_t tree;
  logic [127:0] unlock_id;
  logic [7:0] key_words_q;
  logic [2:0] nonce_words_q;

  assign lab = ds_params_pkg::Lab == 0 ? '0 : {
    regs_i.engine.no_cipher.value,
    regs_i.engine.no_tags.value,
    regs_i.engine.no_tree.value,
    regs_i.engine.no_log.value
  };

  for (genvar w = 0; w < 8; w++) begin : g_word
    assign entry[32*w+:32] = regs_i.entry[w].value.value;
    if (w < 4) begin : g_unlock_id
      assign unlock_id[32*w+:32] = regs_i.unlock_id[w].value.value;
    end
  end
  assign key_store_o = '{key: key_words_q, nonce: nonce_words_q, word: stored_word_i};

  always_ff @(posedge clk_i) begin
    for (int w = 0; w < 8; w++) key_words_q[w] <= regs_i.key[w].req && regs_i.key[w].req_is_wr;
    for (int w = 0; w < 3; w++) begin
      nonce_words_q[w] <= regs_i.nonce[w].req && regs_i.nonce[w].req_is_wr;
    end
  end

  always_comb begin
    tree.top_level    = regs_i.top_level.value.value;
    tree.interleaved  = regs_i.interleaved.value.value;
    tree.spare_start  = regs_i.spare_start.value.value;
    tree.spare_blocks = regs_i.spare_blocks.value.value;
    for (int n = 0; n < MaxLevels; n++) begin
      tree.level_start[n]   = regs_i.level_start[n].value.value;
      tree.mirror_start[n]  = regs_i.mirror_start[n].value.value;
      tree.slot_distance[n] = regs_i.slot_distance[n].value.value;
    end
  end

  assign control_o = '{
          running: regs_i.engine.run.value,
          use_dram: regs_i.engine.use_dram.value,
          reads: '{
              paused: regs_i.engine.pause_reads.value,
              refusal: regs_i.refuse.reads.value,
              from_journal: regs_i.engine.read_journal.value,
              journal_start: regs_i.journal_start.value.value,
              data_start: regs_i.data_start.value.value
          },
          writes: '{
              paused: regs_i.engine.pause_writes.value,
              fenced: regs_i.engine.pause_range.value,
              fence_first: regs_i.range_first.value.value,
              fence_count: regs_i.range_count.value.value,
              drain: regs_i.engine.drain.value,
              frozen: regs_i.engine.frozen.value,
              use_dram: regs_i.engine.use_dram.value,
              refusal: regs_i.refuse.writes.value,
              data_start: regs_i.data_start.value.value,
              key_bit: regs_i.engine.key_bit.value,
              may_tear: regs_i.engine.may_tear.value && !lab.no_log,
              journal_start: regs_i.journal_start.value.value,
              journal_blocks: lab.no_log ? '0 : regs_i.journal_blocks.value.value
          },
          meta: '{
              running: regs_i.engine.run.value,
              frozen: regs_i.engine.frozen.value,
              drain: regs_i.engine.drain.value,
              hold_tree: regs_i.engine.hold_tree.value,
              tree_off: regs_i.engine.tree_off.value,
              hmb_lost: regs_i.events.hmb_lost.value,
              key_bit: regs_i.engine.key_bit.value,
              lab: lab,
              tree: tree,
              lines: '{
                  in_use: regs_i.engine.hmb_in_use.value,
                  lines: regs_i.table_lines.value.value,
                  mask: regs_i.table_mask.value.value,
                  first_page: regs_i.table_first_page.value.value,
                  chunk_shift: regs_i.table_shift.value.value
              },
              unlock_id: unlock_id,
              log_start: {regs_i.log_start[1].value.value, regs_i.log_start[0].value.value},
              log_blocks: regs_i.log_blocks.value.value,
              log_limit: regs_i.log_limit.value.value,
              log_mark: regs_i.log_mark.value.value
          },
          checkpoint: '{
              range_first: regs_i.range_first.value.value,
              range_count: regs_i.range_count.value.value,
              log: '{
                  restart: regs_i.log.restart.value,
                  number: {regs_i.log_first[1].value.value[7:0], regs_i.log_first[0].value.value},
                  index: regs_i.log_index.value.value,
                  trim: regs_i.log.trim.value,
                  sync: regs_i.log.sync.value
              },
              replay: '{
                  go: regs_i.replay.go.value,
                  first: regs_i.replay.first.value,
                  count: regs_i.replay.count.value
              },
              tree: '{
                  go: regs_i.tree.go.value,
                  op: regs_i.tree.op.value,
                  level: regs_i.tree.item_level.value,
                  index: regs_i.tree_index.value.value,
                  entry: entry,
                  resume: regs_i.bad_node.resume.value,
                  new_epoch: regs_i.keys.new_epoch.value,
                  set_spares: regs_i.spares.go.value,
                  spares: regs_i.spares.used.value
              },
              lines: '{
                  go: regs_i.scan.go.value,
                  op: regs_i.scan.op.value,
                  first: regs_i.scan_first.value.value,
                  count: regs_i.scan_count.value.value,
                  map: regs_i.hmb_map.go.value,
                  chunk: regs_i.hmb_map.chunk.value,
                  page: {regs_i.hmb_page[1].value.value[3:0], regs_i.hmb_page[0].value.value}
              }
          },
          crypto: '{
              running: regs_i.engine.run.value,
              load: regs_i.keys.load.value,
              change: regs_i.keys.change.value,
              drop_earlier: regs_i.keys.drop_earlier.value,
              key_bit: regs_i.engine.key_bit.value,
              load_memory: regs_i.keys.load_memory.value,
              memory_open: regs_i.engine.memory_open.value,
              hmb_lost: regs_i.events.hmb_lost.value,
              lab: lab
          },
          memory: '{
              open: regs_i.engine.memory_open.value,
              test: regs_i.keys.test_memory.value,
              test_tag: entry.tag
          },
          block: '{
              go: regs_i.block.go.value,
              kind: regs_i.block.kind.value,
              seal: regs_i.block.seal.value,
              loopback: regs_i.block.loopback.value,
              check_only: regs_i.block.check_only.value,
              cached: regs_i.block.cached.value,
              address: regs_i.block_address.value.value,
              position: {
                regs_i.block_position[1].value.value[7:0], regs_i.block_position[0].value.value
              },
              entry: entry
          }
      };
endmodule

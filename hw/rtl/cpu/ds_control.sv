// Job: the `control` registers of dshield.rdl, joined to what they show and start.
// Each block gets only its own part of them.
// Latency: a read takes two cycles.
module ds_control
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_host_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_observe_pkg::*;
  import ds_control_pkg::*;
(
    input  logic            clk_i,
    input  logic            rst_ni,
    input  logic [47:0]     time_i,
    input  board_t          board_i,
    input  logic            busy_i,  // The engine, the SSD's queue or the host's DMA.
    // The CPU.
    input  word_access_t    access_i,
    output word_t           word_o,
    input  logic            halted_i,
    output logic            wake_o,
    // The host.
    input  controller_t     controller_i,
    output shown_t          shown_o,
    output host_control_t   host_o,
    input  host_status_t    host_i,
    output small_dma_req_t  dma_req_o,
    input  dma_rsp_t        dma_rsp_i,
    // The engine.
    output engine_control_t engine_o,
    output key_store_t      key_store_o,
    input  engine_status_t  engine_i,
    // The SSD, and the bridges.
    output ssd_control_t    ssd_o,
    input  ssd_status_t     ssd_i,
    output bus_req_t        bus_req_o,
    input  bus_rsp_t        bus_rsp_i,
    output count_t          count_o,
    output pins_t           pins_o,
    input  logic            console_ready_i
);
  localparam int QuietCycles = 16;

  ds_control_regs_pkg::control__in_t in;
  ds_control_regs_pkg::control__out_t regs;
  log_status_t log;
  replay_status_t replay;
  tree_status_t tree;
  entry_t entry;
  completion_t completion_q;
  dma_read_t host_read_q;
  dma_small_t host_write_q;
  logic [31:0] entropy_q, since_wake_at;
  logic [27:0] events;
  logic [4:0] quiet_q;
  logic dma_busy_q, dma_error_q, dma_answered, ssd_was_up_q, console_valid_q;

  assign log = engine_i.checkpoint.log;
  assign replay = engine_i.checkpoint.replay;
  assign tree = engine_i.checkpoint.tree;
  assign entry = engine_i.block.got_entry ? engine_i.block.entry : tree.entry;
  assign dma_answered = dma_rsp_i.beat.valid && dma_rsp_i.beat.reader == ReadFirmware;
  assign since_wake_at = time_i[39:8] - regs.wake_at.value.value;
  assign events = {
    replay.applied,
    log.synced,
    regs.events.read_mirror.value,
    engine_i.checkpoint.unwritable,
    tree.held,
    replay.idle,
    tree.scan_idle,
    log.marked,
    3'd0,
    regs.events.queue_spoiled.value,
    quiet_q == 5'(QuietCycles),
    engine_i.reads_drained,
    engine_i.writes_drained,
    !dma_busy_q,
    tree.op_idle,
    engine_i.block.idle,
    ssd_i.failure.valid,
    tree.fault,
    log.full,
    host_i.for_firmware.valid,
    regs.events.hmb_lost.value,
    regs.events.ssd_wrote.value,
    regs.events.ssd_link_lost.value,
    regs.events.bad_doorbell.value,
    regs.events.host_configured.value,
    regs.events.host_stopped.value
  };

  ds_control_regs u_regs (
      .clk(clk_i),
      .rst(!rst_ni),
      .s_cpuif_req(access_i.valid),
      .s_cpuif_req_is_wr(access_i.write),
      .s_cpuif_addr(access_i.addr[9:0]),
      .s_cpuif_wr_data(access_i.data),
      .s_cpuif_wr_biten('1),
      .s_cpuif_req_stall_wr(),
      .s_cpuif_req_stall_rd(),
      .s_cpuif_rd_ack(word_o.valid),
      .s_cpuif_rd_err(),
      .s_cpuif_rd_data(word_o.word),
      .s_cpuif_wr_ack(),
      .s_cpuif_wr_err(),
      .hwif_in(in),
      .hwif_out(regs)
  );
  ds_engine_registers u_engine_registers (
      .clk_i,
      .regs_i(regs),
      .stored_word_i(access_i.data),
      .control_o(engine_o),
      .key_store_o
  );

  assign dma_req_o = '{read: host_read_q, beat_ready: 1'b1, write: host_write_q};
  assign shown_o = '{
          halted: halted_i,
          csts: regs.csts.value.value,
          state: regs.shown_state.value.value,
          host_link: regs.shown_host_link.value.value,
          ssd_link: regs.shown_ssd_link.value.value,
          bad_block: regs.shown_bad_block.value.value,
          loan_holding: regs.loan_state.value.value[1:0],
          loan_answered: regs.loan_state.value.value[31:24]
      };
  assign host_o = '{
          queue: '{
              valid: regs.queue.go.value,
              id: regs.queue.id.value,
              completion: regs.queue.completion.value,
              enable: regs.queue.enable.value,
              interrupts: regs.queue.interrupts.value,
              target: regs.queue.target.value,
              last: regs.queue.last.value,
              base: {regs.queue_base[1].value.value[15:0], regs.queue_base[0].value.value[31:12]}
          },
          stopped: regs.events.host_stopped.value,
          data_blocks: regs.data_blocks.value.value,
          refusal: regs.refuse.reads.value,
          memory_open: regs.engine.memory_open.value,
          next_command: regs.next.command.value,
          completion: completion_q
      };
  assign ssd_o = '{
          accept: regs.ssd.accept.value,
          submit: regs.ssd.submit.value,
          small_sectors: regs.ssd.small_sectors.value,
          last: regs.ssd.last.value,
          merge: regs.ssd.merge.value,
          namespace_id: regs.ssd_namespace.value.value,
          sq_doorbell: regs.ssd_sq_doorbell.value.value,
          cq_doorbell: regs.ssd_cq_doorbell.value.value,
          next_failure: regs.next.ssd_failed.value,
          tag: regs.ssd_tag.tag.value,
          resubmit: regs.ssd_tag.resubmit.value,
          alone: regs.ssd_tag.alone.value,
          index: regs.ssd_tag.index.value,
          finish: regs.ssd_tag.finish.value,
          bad_blocks: regs.ssd_bad_blocks.value.value,
          fail: regs.ssd_tag.fail.value,
          age: regs.ssd_tag.age.value
      };
  assign bus_req_o = '{
          go: regs.bus.go.value,
          abort: regs.bus.abort.value,
          target: regs.bus.target.value,
          write: regs.bus.write.value,
          address: regs.bus_address.value.value,
          data: regs.bus_data.value.value
      };
  assign count_o = '{
          checkpoint: regs.count.checkpoint.value,
          trimmed: regs.count.trimmed.value,
          trimmed_blocks: regs.count_trimmed.value.value
      };
  assign pins_o = '{
          ssd_reset: regs.ssd.perst.value,
          leds: regs.leds.value.value,
          console_valid: console_valid_q,
          console_data: regs.console.data.value
      };

  always_comb begin
    in.events.host_stopped.hwset = controller_i.stopped;
    in.events.host_configured.hwset = controller_i.configured;
    in.events.bad_doorbell.hwset = host_i.bad_doorbell;
    in.events.ssd_link_lost.hwset = ssd_was_up_q && !board_i.ssd_link_up;
    in.events.ssd_wrote.hwset = ssd_i.wrote;
    in.events.queue_spoiled.hwset = engine_i.queue_spoiled;
    in.events.read_mirror.hwset = tree.from_mirror.valid;
    in.events.typed.hwset = board_i.typed;
    in.events.hmb_lost.hwset = regs.engine.hmb_in_use.value &&
        (board_i.function_reset || !board_i.host_link_up || tree.hmb_failed || regs.hmb_map.lose.value);
    {in.events.replay_applied.next, in.events.log_synced.next} = events[27:26];
    {
      in.events.unwritable.next,
      in.events.tree_held.next,
      in.events.replay_idle.next,
      in.events.scan_idle.next,
      in.events.log_marked.next
    } = events[24:20];
    {
      in.events.engine_quiet.next,
      in.events.reads_drained.next,
      in.events.writes_drained.next,
      in.events.dma_idle.next,
      in.events.tree_op_idle.next,
      in.events.block_idle.next,
      in.events.ssd_failed.next,
      in.events.tree_fault.next,
      in.events.log_full.next,
      in.events.command.next
    } = events[15:6];
    in.now.value.next = time_i[39:8];
    in.entropy.value.next = entropy_q;
    {in.serial[1].value.next, in.serial[0].value.next} = board_i.serial;
    in.build.value.next = BuildWord;
    in.console.busy.next = console_valid_q;

    in.cc.value.next = controller_i.cc;
    in.aqa.value.next = controller_i.aqa;
    {in.asq[1].value.next, in.asq[0].value.next} = controller_i.asq;
    {in.acq[1].value.next, in.acq[0].value.next} = controller_i.acq;
    {in.loan_list[1].value.next, in.loan_list[0].value.next} = controller_i.loan_list;
    in.loan_request.value.next = controller_i.loan_request;
    in.csts.value.hwclr = board_i.function_reset;
    in.queues_busy.value.next = host_i.queues_busy;
    in.command.row.next = host_i.for_firmware.row;
    in.command.queue.next = host_i.queue;
    in.command.unread.next = host_i.unread;
    in.command.status.next = host_i.for_firmware.status;
    in.command_bad_block.value.next = host_i.for_firmware.block;
    in.complete.busy.next = completion_q.valid;
    for (int w = 0; w < 4; w++) begin
      in.dma_data[w].value.we   = dma_answered;
      in.dma_data[w].value.next = dma_rsp_i.beat.data[32*w+:32];
    end
    in.dma.error.next = dma_error_q;

    in.bus_data.value.we = bus_rsp_i.data_valid;
    in.bus_data.value.next = bus_rsp_i.data;
    in.bus.busy.next = bus_rsp_i.busy;
    in.bus.error.next = bus_rsp_i.error;
    in.ssd_status.link_up.next = board_i.ssd_link_up;
    in.ssd_status.host_link_up.next = board_i.host_link_up;
    in.ssd_status.dram_ready.next = board_i.dram_ready;
    in.ssd_status.overdue.next = ssd_i.overdue;
    for (int w = 0; w < 8; w++) in.ssd_open[w].value.next = ssd_i.open[32*w+:32];
    in.ssd_failure.tag.next = ssd_i.failure.command_id[7:0];
    in.ssd_failure.status.next = ssd_i.failure.status;
    in.ssd_tag_block.value.next = ssd_i.selected.block;
    in.ssd_tag_info.opcode.next = ssd_i.selected.op;
    in.ssd_tag_info.overdue.next = ssd_i.selected_overdue;
    in.ssd_tag_info.command_id.next = ssd_i.selected_id;
    in.ssd_tag_info.blocks.next = ssd_i.selected.blocks;

    for (int w = 0; w < 8; w++) begin
      in.entry[w].value.we   = engine_i.block.got_entry || tree.got_entry;
      in.entry[w].value.next = entry[32*w+:32];
    end
    in.keys.ready.next = engine_i.keyed;
    in.keys.memory_passed.next = engine_i.memory.passed;
    in.log.busy.next = log.busy;
    in.log_head.value.next = log.places.head;
    in.log_durable.value.next = log.places.durable;
    in.log_horizon.value.next = log.places.horizon;
    in.log_retired.value.next = log.places.retired;
    in.log_flushed.value.next = log.places.flushed;
    in.log_owed.value.next = log.places.owed;
    in.log_stated.value.next = log.places.stated;
    in.replay.reached.next = replay.next;
    in.spares_used.value.next = 32'(tree.spares);
    in.block.outcome.next = engine_i.block.outcome;
    in.tree.failed.next = tree.op_failed;
    in.bad_node_index.value.next = 32'(tree.bad.index);
    in.bad_node.node_level.next = tree.bad.level;
    in.bad_node.unreadable.next = tree.unreadable;
    in.mirrored_node_index.value.next = 32'(tree.from_mirror.index);
    in.mirrored_node.node_level.next = tree.from_mirror.level;

    // The key lies in the engine, which answers a cycle later.
    for (int w = 0; w < 8; w++) in.key[w].wr_ack = key_store_o.key[w];
    for (int w = 0; w < 3; w++) in.nonce[w].wr_ack = key_store_o.nonce[w];
  end

  always_ff @(posedge clk_i) begin
    wake_o       <= (events & regs.wake_mask.value.value[27:0]) != '0 || !since_wake_at[31];
    entropy_q    <= {entropy_q[30:0], entropy_q[31] ^ entropy_q[21]} ^ board_i.entropy;
    ssd_was_up_q <= board_i.ssd_link_up;
    if (regs.events.typed.value && regs.wake_mask.value.value[31]) wake_o <= 1'b1;
    if (busy_i || !rst_ni) quiet_q <= '0;
    else if (!events[15]) quiet_q <= quiet_q + 1'b1;

    if (console_ready_i) console_valid_q <= 1'b0;
    if (regs.console.send.value) console_valid_q <= 1'b1;

    if (host_i.completion_ready) completion_q.valid <= 1'b0;
    if (regs.complete.go.value) begin
      completion_q <= '{
          valid: 1'b1,
          silent: regs.complete.silent.value,
          row: regs.complete.row.value,
          status: regs.complete.status.value,
          result: regs.result.value.value
      };
    end

    if (dma_rsp_i.read_ready) host_read_q.valid <= 1'b0;
    if (dma_rsp_i.write_ready) host_write_q.valid <= 1'b0;
    if (dma_answered) {dma_busy_q, dma_error_q} <= {1'b0, dma_rsp_i.beat.error};
    if (dma_rsp_i.done.valid && dma_rsp_i.done.writer == WriteFirmware) begin
      {dma_busy_q, dma_error_q} <= {1'b0, dma_rsp_i.done.error};
    end
    if (regs.dma.go.value) begin
      automatic logic writes = regs.dma.write_mask.value != '0;
      automatic logic [43:0] beat_addr = {
        regs.dma_address[1].value.value[15:0], regs.dma_address[0].value.value[31:4]
      };
      dma_busy_q <= 1'b1;
      host_read_q <= '{valid: !writes, id: '0, beats: 9'd1, beat_addr: beat_addr};
      host_write_q <= '{
          valid: writes,
          two_beats: 1'b0,
          dwords: regs.dma.write_mask.value,
          beat_addr: beat_addr,
          data: '0
      };
      for (int w = 0; w < 4; w++) begin
        host_write_q.data[32*w+:32] <= writes ? regs.dma_data[w].value.value : '0;
      end
    end
    if (!rst_ni) begin
      console_valid_q    <= 1'b0;
      completion_q.valid <= 1'b0;
      host_read_q.valid  <= 1'b0;
      host_write_q.valid <= 1'b0;
      dma_busy_q         <= 1'b0;
      ssd_was_up_q       <= 1'b0;
    end
  end
endmodule

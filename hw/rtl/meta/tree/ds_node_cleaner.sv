// Job: write dirty nodes back. For each: get its entry, seal it into the slot that this allows,
// wait for the SSD, and put the new entry in its parent.
// RULE 13: a node with no mirror whose slot cannot be written takes a spare block for that slot.
// Latency: two lookups and one SSD write, for up to 16 nodes at once.
module ds_node_cleaner
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_ni,
    input  meta_control_t  control_i,
    input  tree_step_t     step_i,
    input  crypto_status_t keys_i,
    input  node_move_t     start_i,
    input  logic [3:0]     start_slot_i,
    output ticket_t        ticket_o,
    input  logic           ticket_ready_i,
    input  entry_result_t  result_i,
    output seal_job_t      job_o,
    input  seal_rsp_t      seal_rsp_i,
    output sealed_t        sealed_o,  // With the node's place in its entry.
    output copies_t        copies_o,
    input  copied_t        copied_i,
    output move_end_t      ended_o,
    output logic [15:0]    spares_o,
    output logic           unwritable_o,
    output logic           moving_o
);
  typedef enum logic [2:0] {
    Idle,
    Sparing,
    Locating,
    Adding,
    Offering
  } state_e;

  typedef struct packed {
    logic       valid;
    logic [3:0] slot;
  } step_t;

  typedef struct packed {
    logic        valid;
    logic [3:0]  slot;
    node_place_t place;
  } placed_t;

  typedef struct packed {
    node_place_t place;
    block_t      mirror;
  } target_t;

  state_e state_q;
  node_move_t moves[CleanSlots], move_q;
  node_name_t names[CleanSlots];
  target_t targets[CleanSlots], sealed_target, failed_target;
  step_t started, written, failed;
  placed_t found_q, placed_q, placed, current_q;
  block_t block, mirror;
  nonce_t epoch_q;  // The first nonce after the last checkpoint.
  nonce_t since_epoch_q;
  logic mine, mirrored_q;

  assign mine = result_i.valid && result_i.to.asker == ByCleaner;
  assign sealed_target = targets[seal_rsp_i.sealed.slot.id[3:0]];
  assign failed_target = targets[failed.slot];
  assign moving_o = state_q != Idle;
  assign copies_o = '{
          valid: seal_rsp_i.sealed.valid,
          slot: seal_rsp_i.sealed.slot,
          block: seal_rsp_i.sealed.block,
          mirror: sealed_target.mirror
      };

  always_comb begin
    sealed_o = seal_rsp_i.sealed;
    {sealed_o.entry.spare, sealed_o.entry.moved_slot, sealed_o.entry.slot} = sealed_target.place;
  end

  ds_fifo #(
      .T(step_t),
      .Depth(CleanSlots),
      .NeverFull(1'b1)
  ) u_started (
      .clk_i,
      .rst_ni,
      .in_i({start_i.valid, start_slot_i}),
      .ready_o(),
      .out_o(started),
      .ready_i(!ticket_o.valid && !written.valid)
  );
  ds_fifo #(
      .T(placed_t),
      .Depth(CleanSlots),
      .NeverFull(1'b1)
  ) u_placed (
      .clk_i,
      .rst_ni,
      .in_i(placed_q),
      .ready_o(),
      .out_o(placed),
      .ready_i(state_q == Idle && !job_o.valid)
  );
  ds_fifo #(
      .T(step_t),
      .Depth(CleanSlots),
      .NeverFull(1'b1)
  ) u_written (
      .clk_i,
      .rst_ni,
      .in_i({copied_i.valid && !copied_i.failed, copied_i.id}),
      .ready_o(),
      .out_o(written),
      .ready_i(!ticket_o.valid)
  );
  ds_fifo #(
      .T(step_t),
      .Depth(CleanSlots),
      .NeverFull(1'b1)
  ) u_failed (
      .clk_i,
      .rst_ni,
      .in_i({copied_i.valid && copied_i.failed, copied_i.id}),
      .ready_o(),
      .out_o(failed),
      .ready_i(state_q == Idle && !job_o.valid && !placed.valid)
  );
  ds_node_address u_address (
      .clk_i,
      .look_i(state_q inside {Locating, Adding}),
      .layout_i(control_i.tree),
      .level_i(move_q.level),
      .index_i(move_q.index),
      .place_i(current_q.place),
      .block_o(block),
      .mirror_o(mirror)
  );

  always_ff @(posedge clk_i) begin : entries
    if (ticket_ready_i) ticket_o.valid <= 1'b0;
    if (!ticket_o.valid && (written.valid || started.valid)) begin
      automatic logic [3:0] slot = written.valid ? written.slot : started.slot;
      ticket_o <= '{
          valid: 1'b1,
          put: written.valid,
          dirties: written.valid,
          from: sender(ByCleaner, request_id_t'(slot)),
          level: names[slot].level,
          index: 32'(names[slot].index)
      };
    end

    // RULE 7: a node leaves alone the slot that the last checkpoint uses. If its nonce shows that
    // it was already written since then, that is the other one, and it stays where it is.
    if (step_i.new_epoch || !keys_i.keyed) epoch_q <= keys_i.next_nonce;
    placed_q.valid <= 1'b0;
    if (found_q.valid) begin
      automatic logic written_since = since_epoch_q[95:48] == '0;
      placed_q <= found_q;
      placed_q.place.slot <= (found_q.place.slot == written_since) && !control_i.lab.no_tree;
    end
    found_q.valid <= 1'b0;
    ended_o.valid <= 1'b0;
    if (mine) begin
      automatic logic ends = result_i.put || result_i.outcome != Good;
      since_epoch_q <= result_i.entry.nonce - epoch_q;
      found_q       <= '{valid: !ends, slot: result_i.to.id[3:0], place: place_of(result_i.entry)};
      ended_o       <= '{valid: ends, good: 1'b1, slot: result_i.to.id[3:0]};
    end

    if (start_i.valid) begin
      moves[start_slot_i] <= start_i;
      names[start_slot_i] <= '{valid: 1'b1, level: start_i.level, index: start_i.index};
    end
    if (!rst_ni) begin
      ticket_o.valid <= 1'b0;
      found_q.valid  <= 1'b0;
      placed_q.valid <= 1'b0;
      ended_o.valid  <= 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin : jobs
    if (seal_rsp_i.job_ready) job_o.valid <= 1'b0;
    unique case (state_q)
      Idle:
      if (!job_o.valid && (placed.valid || failed.valid)) begin
        current_q  <= placed.valid ? placed : {failed, failed_target.place};
        move_q     <= moves[placed.valid ? placed.slot : failed.slot];
        mirrored_q <= failed_target.mirror != '0;
        state_q    <= placed.valid ? Locating : Sparing;
      end
      Sparing: begin
        automatic node_place_t place = current_q.place;
        automatic logic other_moved = place.spare != '0 && place.moved_slot != place.slot;
        if (mirrored_q || other_moved || spares_o >= control_i.tree.spare_blocks) begin
          unwritable_o <= 1'b1;
          state_q      <= Idle;
        end else begin
          current_q.place <= '{spare: spares_o + 1'b1, moved_slot: place.slot, slot: place.slot};
          spares_o        <= spares_o + 1'b1;
          state_q         <= Locating;
        end
      end
      Locating: state_q <= Adding;
      Adding:   state_q <= Offering;
      default: begin
        // Without its table the tree is rebuilt from the last checkpoint, so what is written is moot.
        automatic logic gone = move_q.line.in_table && control_i.hmb_lost;
        targets[current_q.slot] <= '{place: current_q.place, mirror: mirror};
        job_o <= '{
            valid: 1'b1,
            from_host: move_q.line.in_table && !gone,
            filled: 9'(BlockBeats),
            slot: '{client: ForTree, id: slot_id_t'(current_q.slot)},
            kind: move_q.level,
            position: 40'(move_q.index),
            pages: '{offset: '0, second: '0, first: gone ? '0 : move_q.page},
            block: block,
            default: '0
        };
        state_q <= Idle;
      end
    endcase
    if (step_i.set_spares) spares_o <= step_i.spares;
    if (!rst_ni) begin
      state_q      <= Idle;
      job_o.valid  <= 1'b0;
      spares_o     <= '0;
      unwritable_o <= 1'b0;
    end
  end
endmodule

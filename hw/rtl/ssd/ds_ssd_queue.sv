// Job: run the data path's queue pair on the SSD: submit, ring, and believe only completions
// that name a command which the SSD has. A failed command waits for firmware's verdict,
// and so does one block of it that firmware tries alone, whether or not that fails.
// Latency: three cycles from command to doorbell, two from completion to ended_o.
// Backpressure: never more commands and unacknowledged completions than the queues hold.
module ds_ssd_queue
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
  import ds_ssd_pkg::*;
  import ds_ssd_map_pkg::*;
(
    input  logic            clk_i,
    input  logic            rst_ni,
    input  ssd_control_t    control_i,
    input  ssd_command_t    command_i,
    input  ssd_completion_t completion_i,
    output command_end_t    ended_o,
    output logic [Tags-1:0] live_o,  // At the SSD.
    output logic [Tags-1:0] open_o,
    output logic            overdue_o,
    output ssd_completion_t failure_o,
    output ssd_command_t    selected_o,
    output logic            selected_overdue_o,
    output logic [15:0]     selected_id_o,
    output word_access_t    doorbell_o,
    input  logic            doorbell_ready_i,
    input  logic [13:4]     entry_addr_i,
    output beat_t           entry_beat_o,
    output logic            false_completion_o,
    output logic            stalled_o
);
  // A command, or the one block of it at `index`.
  typedef struct packed {
    ssd_command_t command;
    logic         alone;
    logic [4:0]   index;
  } attempt_t;

  typedef struct packed {
    logic [7:0] generation;
    attempt_t   attempt;
  } submission_t;

  ssd_command_t commands[Tags];
  submission_t submissions[Tags];
  logic [7:0] generations[Tags], generation_q;
  logic alone[Tags];
  logic [Tags-1:0] aged_q;
  ssd_completion_t checked_q, failed_q;
  attempt_t first_attempt, again_q, waiting;
  command_tag_t chosen, completed, submitted;
  logic [7:0] last, tail_q, rung_q, head_q, live_count_q, unacknowledged_q;
  logic [8:0] used;
  logic running, room_q, submitting, acknowledging, was_live_q, was_alone_q;
  logic awaits_verdict_q, resubmit_q, finish_q, fail_q, ending_q, given_up_q;

  assign running = rst_ni && control_i.submit;
  assign last = control_i.last;
  assign first_attempt = '{command: command_i, default: '0};
  assign chosen = control_i.tag;
  assign completed = checked_q.command_id[7:0];
  assign submitted = waiting.command.tag;
  assign selected_id_o = {generations[chosen], chosen};
  assign used = 9'(live_count_q) + 9'(unacknowledged_q);
  assign submitting = waiting.command.valid && room_q;
  assign stalled_o = waiting.command.valid && !room_q;
  assign acknowledging = !doorbell_o.valid && tail_q == rung_q && unacknowledged_q != '0 &&
      (stalled_o || unacknowledged_q > last >> 2);

  always_ff @(posedge clk_i) selected_overdue_o <= aged_q[chosen];

  ds_fifo #(
      .T(attempt_t),
      .Depth(Tags)
  ) u_waiting (
      .clk_i,
      .rst_ni(running),
      .in_i(command_i.valid ? first_attempt : again_q),
      .ready_o(),
      .out_o(waiting),
      .ready_i(room_q)
  );
  ds_fifo #(
      .T(ssd_completion_t),
      .Depth(Tags)
  ) u_failures (
      .clk_i,
      .rst_ni(running),
      .in_i(failed_q),
      .ready_o(),
      .out_o(failure_o),
      .ready_i(control_i.next_failure)
  );

  // A submission entry is kept in short form, and spelled out when the SSD reads it.
  always_comb begin
    automatic submission_t submission = submissions[entry_addr_i[13:6]];
    automatic ssd_command_t command = submission.attempt.command;
    automatic logic small_sectors = control_i.small_sectors;
    automatic logic [4:0] more = 5'(command.blocks - 1'b1);
    entry_beat_o = '0;
    unique case (entry_addr_i[5:4])
      2'd0: begin
        entry_beat_o[63:0] = {
          control_i.namespace_id, submission.generation, command.tag, 16'(command.op)
        };
      end
      2'd1: entry_beat_o[127:64] = data_address(command.tag, submission.attempt.index);
      2'd2: begin
        if (more == 5'd1) entry_beat_o[63:0] = data_address(command.tag, 5'd1);
        else if (more != '0) entry_beat_o[63:0] = list_address(command.tag);
        entry_beat_o[127:64] = small_sectors ? 64'({command.block, 3'd0}) : 64'(command.block);
      end
      default: begin
        entry_beat_o[7:0] = small_sectors ? {more, 3'd7} : 8'(more);
        entry_beat_o[30]  = command.fua;
      end
    endcase
    if (command.op == SsdFlush && entry_addr_i[5:4] != '0) entry_beat_o = '0;
  end

  always_ff @(posedge clk_i) begin
    automatic logic genuine = checked_q.valid && was_live_q;

    checked_q.valid    <= 1'b0;
    false_completion_o <= checked_q.valid && !was_live_q;
    if (completion_i.valid) begin
      automatic command_tag_t tag = completion_i.command_id[7:0];
      checked_q <= completion_i;
      was_live_q <= live_o[tag] && generations[tag] == completion_i.command_id[15:8] &&
          !(genuine && tag == completed);
      was_alone_q <= alone[tag];
      head_q <= completion_i.index == last ? '0 : completion_i.index + 1'b1;
    end
    if (acknowledging) unacknowledged_q <= 8'(completion_i.valid);
    else if (completion_i.valid && unacknowledged_q != '1) begin
      unacknowledged_q <= unacknowledged_q + 1'b1;
    end

    if (control_i.age) aged_q <= live_o;
    overdue_o      <= aged_q != '0;

    ended_o.valid  <= 1'b0;
    failed_q.valid <= 1'b0;
    if (genuine) begin
      live_o[completed] <= 1'b0;
      aged_q[completed] <= 1'b0;
      if (checked_q.status != '0 || was_alone_q) failed_q <= checked_q;
      else ended_o <= '{valid: 1'b1, tag: completed, default: '0};
    end else if (ending_q) begin
      ending_q <= 1'b0;
      ended_o <= '{
          valid: 1'b1,
          given_up: given_up_q,
          bad_blocks: control_i.bad_blocks,
          tag: chosen
      };
    end
    if (ended_o.valid) open_o[ended_o.tag] <= 1'b0;

    // Firmware's action takes effect a cycle late, once its tag has been looked up.
    {resubmit_q, finish_q, fail_q} <= {control_i.resubmit, control_i.finish, control_i.fail};
    awaits_verdict_q <= open_o[chosen] && !live_o[chosen];
    selected_o <= commands[chosen];
    if (!command_i.valid) again_q.command.valid <= 1'b0;
    if (resubmit_q && awaits_verdict_q) begin
      again_q <= '{command: selected_o, alone: control_i.alone, index: control_i.index};
      again_q.command.block <= selected_o.block + block_t'(control_i.index);
      if (control_i.alone) again_q.command.blocks <= 6'd1;
    end
    if ((finish_q || fail_q) && awaits_verdict_q) {ending_q, given_up_q} <= {1'b1, fail_q};
    if (command_i.valid) begin
      commands[command_i.tag] <= command_i;
      open_o[command_i.tag]   <= 1'b1;
    end

    if (submitting) begin
      submissions[tail_q]    <= '{generation: generation_q, attempt: waiting};
      generations[submitted] <= generation_q;
      alone[submitted]       <= waiting.alone;
      generation_q           <= generation_q + 1'b1;
      live_o[submitted]      <= 1'b1;
      tail_q                 <= tail_q == last ? '0 : tail_q + 1'b1;
    end
    room_q <= submitting ? used + 1'b1 < 9'(last) : used < 9'(last);
    if (submitting != genuine) live_count_q <= genuine ? live_count_q - 1'b1 : live_count_q + 1'b1;

    if (doorbell_ready_i) doorbell_o.valid <= 1'b0;
    if (!doorbell_o.valid && (tail_q != rung_q || acknowledging)) begin
      doorbell_o <= '{
          valid: 1'b1,
          write: 1'b1,
          addr: acknowledging ? control_i.cq_doorbell : control_i.sq_doorbell,
          data: 32'(acknowledging ? head_q : tail_q)
      };
      rung_q <= tail_q;
    end

    if (!running) begin
      live_o           <= '0;
      aged_q           <= '0;
      tail_q           <= '0;
      rung_q           <= '0;
      head_q           <= '0;
      live_count_q     <= '0;
      unacknowledged_q <= '0;
      checked_q.valid  <= 1'b0;
      doorbell_o.valid <= 1'b0;
    end
    if (!rst_ni) begin
      open_o                <= '0;
      generation_q          <= '0;
      again_q.command.valid <= 1'b0;
      ending_q              <= 1'b0;
      ended_o.valid         <= 1'b0;
    end
  end
endmodule

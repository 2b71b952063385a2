// Job: keep one row for each command in flight, and send it on when its last block is done.
// Latency: two cycles an update.
// Backpressure: updates are taken one at a time, lowest source first.
module ds_region_table
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
#(
    localparam int Sources = 5
) (
    input  logic               clk_i,
    input  logic               rst_ni,
    input  command_t           command_i,
    input  row_update_t        update_i[Sources],
    output logic [Sources-1:0] update_ready_o,
    output row_ref_t           flush_o,
    output completion_t        completion_o,
    input  logic               completion_ready_i,
    output row_update_t        firmware_o,
    input  logic               firmware_ready_i,
    output command_t           firmware_command_o,
    input  row_t               posting_row_i,
    output command_t           posting_o,
    input  row_ref_t           freed_i,
    input  row_t               shown_row_i,
    output beat_t              shown_o
);
  typedef struct packed {
    logic [5:0] left;
    nvme_status_t    status;
    block_t     bad_block;
  } progress_t;

  command_t commands[Rows];
  progress_t progress[Rows], before_q;
  logic [Rows-1:0] in_use_q;
  row_update_t update_q, to_firmware_q;
  row_t shown_row_q;
  logic free, needs_flush_q;

  assign free               = !update_q.valid && !completion_o.valid;
  assign posting_o          = commands[posting_row_i];
  assign firmware_command_o = commands[firmware_o.row];

  always_comb begin
    automatic logic untaken = free;
    for (int s = 0; s < Sources; s++) begin
      update_ready_o[s] = untaken;
      untaken &= !update_i[s].valid;
    end
  end

  ds_fifo #(
      .T(row_update_t),
      .Depth(Rows),
      .NeverFull(1'b1)
  ) u_for_firmware (
      .clk_i,
      .rst_ni,
      .in_i(to_firmware_q),
      .ready_o(),
      .out_o(firmware_o),
      .ready_i(firmware_ready_i)
  );

  always_ff @(posedge clk_i) begin
    flush_o.valid       <= 1'b0;
    to_firmware_q.valid <= 1'b0;
    update_q.valid      <= 1'b0;
    if (completion_ready_i) completion_o.valid <= 1'b0;

    if (free) begin
      automatic row_update_t chosen = update_i[Sources-1];
      for (int s = Sources - 2; s >= 0; s--) if (update_i[s].valid) chosen = update_i[s];
      if (chosen.valid) begin
        update_q      <= chosen;
        before_q      <= progress[chosen.row];
        needs_flush_q <= commands[chosen.row].fua &&
            commands[chosen.row].opcode inside {NvmeWrite, VendorStore, VendorReseal};
      end
    end

    if (update_q.valid) begin
      automatic logic is_block = update_q.step == RowBlockDone;
      automatic logic failed_before = is_block && before_q.status != StatusOk;
      automatic logic failed = failed_before || update_q.status != StatusOk;
      automatic logic opens = update_q.step == RowOpened && !failed;
      automatic logic ends = is_block ? before_q.left == 6'd1 : !opens;
      automatic logic flushes = update_q.step == RowForFlush || (is_block && needs_flush_q);
      automatic logic for_firmware = failed || update_q.step == RowForFirmware;
      automatic progress_t now = '{
          left: is_block ? before_q.left - 1'b1 : update_q.block[5:0],
          status: failed_before ? before_q.status : update_q.status,
          bad_block: failed_before ? before_q.bad_block : update_q.block
      };
      progress[update_q.row] <= now;
      to_firmware_q <= '{
          valid: ends && for_firmware,
          step: RowForFirmware,
          row: update_q.row,
          status: now.status,
          block: now.bad_block
      };
      flush_o <= '{valid: ends && !for_firmware && flushes, row: update_q.row};
      completion_o <= '{
          valid: ends && !for_firmware && !flushes,
          silent: 1'b0,
          row: update_q.row,
          status: StatusOk,
          result: '0
      };
    end

    // The layout is that of `regions` in dshield.rdl.
    shown_row_q <= shown_row_i;
    shown_o     <= '0;
    if (in_use_q[shown_row_q]) begin
      automatic command_t shown = commands[shown_row_q];
      shown_o <= {
        shown.page[31:0],
        {12'd0, shown.page[35:32], 2'd0, progress[shown_row_q].left, 2'd0, shown.blocks},
        shown.block,
        {shown.command_id, 1'b1, 4'd0, shown.queue, shown.opcode}
      };
    end

    if (freed_i.valid) in_use_q[freed_i.row] <= 1'b0;
    if (command_i.valid) begin
      commands[command_i.row] <= command_i;
      in_use_q[command_i.row] <= 1'b1;
    end
    if (!rst_ni) begin
      in_use_q            <= '0;
      update_q.valid      <= 1'b0;
      to_firmware_q.valid <= 1'b0;
      flush_o.valid       <= 1'b0;
      completion_o.valid  <= 1'b0;
    end
  end

  ds_owner_rules #(
      .Size(Rows)
  ) u_row_rules (
      .clk_i,
      .rst_ni,
      .lend_i(command_i.valid),
      .lent_i(command_i.row),
      .return_i(freed_i.valid),
      .returned_i(freed_i.row)
  );
endmodule

// Job: check a fetched command. A good Read, Write, Flush or move goes on; all else is firmware's.
// RULE 11: nothing of the command but its checked range travels towards the SSD.
// Latency: three cycles after the command's last beat.
// Backpressure: takes no beat of the next command until this one has gone on.
module ds_command_decoder
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_host_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_ni,
    input  block_t       data_blocks_i,
    input  nvme_status_t refusal_i,  // Not 0 while there is no namespace.
    input  logic         memory_open_i,
    input  dma_beat_t    beat_i,
    output logic         beat_ready_o,
    output ram_write_t   keep_o,  // The command as it came, for firmware.
    output command_t     command_o,
    output row_update_t  update_o,
    input  logic         update_ready_i,
    output transfer_t    transfer_o,
    input  logic         transfer_ready_i
);
  localparam int MaxBlocks = 32;

  typedef enum logic [2:0] {
    Collecting,
    Measuring,
    Judging,
    Announcing,
    Starting
  } state_e;

  state_e state_q;
  logic [1:0] part_q;
  logic [63:0] prp1_q, prp2_q;
  logic [15:0] count_q;
  logic [32:0] last_block_q;
  logic [16:0] last_page_q;
  logic [15:0] page_q;
  logic [7:0] opcode;
  logic is_move_q, carries_q, hyb_q, odd_move_q;
  logic taken, odd_flags_q, ours_q, everyones_q, far_block_q, too_long_q, needs_prp2_q;

  assign beat_ready_o = state_q == Collecting;
  assign taken = beat_i.valid && beat_i.reader == ReadCommand && beat_ready_o;
  assign opcode = command_o.opcode;
  assign keep_o = '{
          valid: taken,
          addr: 20'({row_t'(beat_i.id), part_q}),
          strb: '1,
          data: beat_i.data
      };

  function automatic nvme_status_t transfer_status();
    if (too_long_q) return StatusInvalidField;
    if (far_block_q || last_block_q >= 33'(data_blocks_i)) return StatusOutOfRange;
    if (is_move_q) return odd_move_q || last_page_q[16] ? StatusInvalidField : StatusOk;
    if (prp1_q[1:0] != '0) return StatusPrpOffset;
    if (needs_prp2_q && (transfer_o.listed ? prp2_q[2:0] != '0 : prp2_q[11:0] != '0)) begin
      return StatusPrpOffset;
    end
    // The bridge has 48 address bits, and a truncated address would be someone else's memory.
    if (prp1_q[63:48] != '0 || (needs_prp2_q && prp2_q[63:48] != '0)) return StatusTransferError;
    return StatusOk;
  endfunction

  always_ff @(posedge clk_i) begin
    command_o.valid <= 1'b0;
    unique case (state_q)
      Collecting:
      if (taken) begin
        part_q <= part_q + 1'b1;
        command_o.unread <= beat_i.error || (part_q != '0 && command_o.unread);
        unique case (part_q)
          2'd0: begin
            {command_o.queue, command_o.row} <= beat_i.id;
            command_o.opcode                 <= beat_i.data[7:0];
            command_o.command_id             <= beat_i.data[31:16];
            odd_flags_q                      <= {beat_i.data[15:14], beat_i.data[9:8]} != '0;
            ours_q                           <= beat_i.data[63:32] == 32'd1;
            everyones_q                      <= beat_i.data[63:32] == '1;
          end
          2'd1: begin
            prp1_q    <= beat_i.data[127:64];
            is_move_q <= opcode inside {VendorLoad, VendorStore} && memory_open_i;
          end
          2'd2: begin
            prp2_q          <= beat_i.data[63:0];
            command_o.block <= beat_i.data[95:64];
            far_block_q     <= beat_i.data[127:96] != '0;
            carries_q       <= command_o.queue != '0 &&
                (is_move_q || opcode inside {NvmeRead, NvmeWrite, VendorReseal});
          end
          default: begin
            count_q       <= beat_i.data[15:0];
            command_o.fua <= beat_i.data[30];
            page_q        <= beat_i.data[47:32];
            hyb_q         <= !beat_i.data[64];
            odd_move_q    <= {beat_i.data[95:65], beat_i.data[63:48]} != '0;
            state_q       <= Measuring;
          end
        endcase
      end
      Measuring: begin
        automatic logic [5:0] more_pages = 6'(count_q[4:0]) + 6'(prp1_q[11:0] != '0);
        last_block_q <= 33'(command_o.block) + 33'(count_q);
        last_page_q <= 17'(page_q) + 17'(count_q[4:0]);
        too_long_q <= count_q >= 16'(MaxBlocks);
        needs_prp2_q <= more_pages != '0;
        transfer_o <= '{
            valid: 1'b0,
            row: command_o.row,
            write: opcode inside {NvmeWrite, VendorStore, VendorReseal},
            reseal: opcode == VendorReseal,
            move: !is_move_q ? NoMove : hyb_q ? HybMove : BasicMove,
            listed: more_pages > 6'd1 && !is_move_q,
            list_index: prp2_q[11:3],
            blocks: 6'(count_q[4:0]) + 1'b1,
            pages: '{offset: prp1_q[11:2], second: prp2_q[47:12], first: prp1_q[47:12]},
            block: command_o.block
        };
        command_o.valid <= 1'b1;
        command_o.blocks <= carries_q ? 6'(count_q[4:0]) + 1'b1 : '0;
        command_o.page <= prp1_q[47:12];
        if (!carries_q) command_o.block <= '0;
        if (is_move_q) begin
          transfer_o.pages <= '{first: page_t'(page_q), default: '0};
          command_o.page   <= page_t'(page_q);
        end
        state_q <= Judging;
      end
      Judging: begin
        automatic nvme_status_t status = StatusOk;
        automatic row_step_e step = RowForFirmware;
        if (command_o.unread) status = StatusTransferError;
        else if (carries_q || (command_o.queue != '0 && opcode == NvmeFlush)) begin
          if (odd_flags_q) status = StatusInvalidField;
          else if (!ours_q && !(everyones_q && opcode == NvmeFlush)) begin
            status = StatusInvalidNamespace;
          end else if (refusal_i != StatusOk) status = refusal_i;
          else if (opcode != NvmeFlush) status = transfer_status();
          step = opcode == NvmeFlush ? RowForFlush : RowOpened;
        end
        update_o <= '{
            valid: 1'b1,
            step: step,
            row: command_o.row,
            status: status,
            block: 32'(command_o.blocks)
        };
        state_q <= Announcing;
      end
      Announcing:
      if (update_ready_i) begin
        automatic logic starts = update_o.step == RowOpened && update_o.status == StatusOk;
        update_o.valid   <= 1'b0;
        transfer_o.valid <= starts;
        state_q          <= starts ? Starting : Collecting;
      end
      default:
      if (transfer_ready_i) begin
        transfer_o.valid <= 1'b0;
        state_q          <= Collecting;
      end
    endcase
    if (!rst_ni) begin
      state_q          <= Collecting;
      part_q           <= '0;
      command_o.valid  <= 1'b0;
      update_o.valid   <= 1'b0;
      transfer_o.valid <= 1'b0;
    end
  end
endmodule

// Job: the Logic Block Buffer. It holds only ciphertext, and the SSD reaches no other data.
// The write ring lies in DRAM if there is any, and the SSD then reads checked copies on chip. The
// ring's tags stay on chip, so a read catches a change in DRAM as it does one on the SSD.
// Latency: four cycles a read on chip, and five for the copier's of a write slot.
// Backpressure: the copier's reads go first. Only DRAM can hold up a write.
module ds_block_buffer
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
  import ds_dram_pkg::*;
  import ds_buffer_pkg::*;
(
    input  logic               clk_i,
    input  logic               rst_ni,
    input  logic               use_dram_i,
    input  sealed_buffer_req_t sealed_req_i,
    output sealed_buffer_rsp_t sealed_rsp_o,
    input  open_buffer_req_t   open_req_i,
    output open_buffer_rsp_t   open_rsp_o,
    input  stage_buffer_req_t  stage_req_i,
    output stage_buffer_rsp_t  stage_rsp_o,
    input  slot_read_t         ssd_read_i,
    output slot_answer_t       ssd_answer_o,
    output dram_write_t        dram_write_o,
    output dram_read_t         dram_stage_read_o,
    output dram_read_t         dram_copy_read_o,
    input  dram_answers_t      dram_i
);
  // The write slots on chip lie in two memories.
  localparam int Ring = 0;
  localparam int Metadata = 1;
  localparam int MetadataPages = LogSlots + CleanSlots + 1;

  slot_write_t sealed, written[2];
  slot_read_t copy, chip_copy_q;
  beat_t write_side[2], read_side;
  logic [2:0] landed_q;
  logic [1:0] for_ssd, for_copy;
  logic read_side_for_copy, taken_q, holds_block_q;

  function automatic logic in_dram(slot_t slot);
    return use_dram_i && slot.client == ForHost;
  endfunction

  function automatic logic on_side(slot_t slot, int side);
    return (slot.client == ForHost) == (side == Ring);
  endfunction

  function automatic ram_addr_t address(slot_t slot, logic [7:0] beat, int side);
    return side == Ring ? 20'({slot.id, beat}) : 20'({slot.client, slot.id[3:0], beat});
  endfunction

  function automatic dram_page_t dram_page(slot_t slot);
    return FirstQueuePage | dram_page_t'(slot.id);
  endfunction

  assign sealed = sealed_req_i.write;
  assign copy = open_req_i.copy_write_slot;
  assign written[Ring] = use_dram_i ? stage_req_i.write : sealed;
  assign written[Metadata] = sealed;

  for (genvar side = Ring; side <= Metadata; side++) begin : g_write_side
    ds_page_ram #(
        .Pages(side == Ring ? ChipRingSlots : MetadataPages),
        .Style(side == Ring ? "ultra" : "block")
    ) u_ram (
        .clk_i,
        .rst_ni,
        .first_write_i({
          written[side].valid && on_side(written[side].slot, side),
          address(written[side].slot, written[side].beat, side),
          16'hFFFF,
          written[side].data
        }),
        .second_write_i('0),
        .first_read_i({
          chip_copy_q.valid && on_side(chip_copy_q.slot, side),
          address(chip_copy_q.slot, chip_copy_q.beat, side)
        }),
        .second_read_i({
          ssd_read_i.valid && ssd_answer_o.ready && on_side(ssd_read_i.slot, side),
          address(ssd_read_i.slot, ssd_read_i.beat, side)
        }),
        .first_valid_o(for_copy[side]),
        .second_valid_o(for_ssd[side]),
        .data_o(write_side[side])
    );
  end

  ds_page_ram #(
      .Pages(ReadPages),
      .Lanes(16),
      .Style("ultra")
  ) u_read_side (
      .clk_i,
      .rst_ni,
      .first_write_i(open_req_i.arrived),
      .second_write_i('0),
      .first_read_i(open_req_i.copy_read_slot),
      .second_read_i(open_req_i.open_read),
      .first_valid_o(read_side_for_copy),
      .second_valid_o(open_rsp_o.open_data.valid),
      .data_o(read_side)
  );

  assign sealed_rsp_o.room = dram_i.write_room[DramFromSealer];
  assign sealed_rsp_o.holds_block = holds_block_q;
  assign dram_write_o = '{
          valid: sealed.valid && in_dram(sealed.slot),
          page: dram_page(sealed.slot),
          data: sealed.data
      };

  assign ssd_answer_o.ready = !chip_copy_q.valid;
  assign ssd_answer_o.data = '{valid: for_ssd != '0, data: write_side[for_ssd[Metadata]]};

  assign stage_rsp_o = '{
          sealed: {dram_write_o.valid, sealed[$bits(sealed)-2:0]},
          read_ready: dram_i.read_ready[DramToStage],
          data: '{valid: dram_i.read_valid[DramToStage], data: dram_i.data}
      };
  assign dram_stage_read_o = '{
          valid: stage_req_i.read.valid,
          page: dram_page(stage_req_i.read.slot),
          beat: stage_req_i.read.beat
      };

  assign open_rsp_o.open_ready = !open_req_i.copy_read_slot.valid;
  assign open_rsp_o.open_data.data = read_side;
  assign open_rsp_o.copy_ready = dram_i.read_ready[DramToCopier];
  assign dram_copy_read_o = '{
          valid: copy.valid && in_dram(copy.slot),
          page: dram_page(copy.slot),
          beat: copy.beat
      };
  assign open_rsp_o.copy_data = '{
          valid: read_side_for_copy || for_copy != '0 || dram_i.read_valid[DramToCopier],
          data: read_side_for_copy ? read_side :
                for_copy != '0 ? write_side[for_copy[Metadata]] : dram_i.data
      };

  always_ff @(posedge clk_i) begin
    automatic logic lands = dram_i.page_written[DramFromSealer];
    automatic logic counted = !sealed_req_i.block_taken && !taken_q;
    taken_q       <= sealed_req_i.block_taken;
    landed_q      <= use_dram_i ? landed_q + 3'(lands) - 3'(taken_q) : '0;
    holds_block_q <= !use_dram_i || (counted && (landed_q != '0 || lands));
    chip_copy_q   <= {copy.valid && !in_dram(copy.slot), copy[$bits(copy)-2:0]};
  end
endmodule

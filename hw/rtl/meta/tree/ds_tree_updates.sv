// Job: put the entry of each append whose block is on the SSD into the tree, and so retire it.
// The tree is then never ahead of the SSD.
// Latency: three cycles a slot, with up to 64 updates in flight.
module ds_tree_updates
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
(
    input  logic          clk_i,
    input  logic          rst_ni,
    input  append_t       appended_i,
    input  logic          absorbs_i,
    input  logic          hold_i,  // Start no update.
    input  retire_req_t   req_i,
    output ticket_t       ticket_o,
    input  logic          ticket_ready_i,
    input  entry_result_t result_i,
    output ring_ptr_t     retired_o,
    output logic          held_o,  // And none is under way.
    output logic          moving_o
);
  localparam int WindowBits = 6;

  logic skips[RingSlots];
  logic [2**WindowBits-1:0] applied_q;
  ring_ptr_t applying_q, open;
  block_t block;
  slot_id_t absorbed_q;
  logic absorbing_q, looking, looked_q, skip_q, retires_q;

  assign open = applying_q - retired_o;
  assign looking = applying_q != req_i.stored && !open[WindowBits] && !looked_q &&
      !ticket_o.valid && !hold_i;
  assign moving_o = looked_q || retires_q;

  ds_ram #(
      .Width($bits(block_t)),
      .Depth(RingSlots),
      .Style("ultra")
  ) u_blocks (
      .clk_i,
      .write_i(appended_i.valid),
      .write_addr_i(appended_i.slot),
      .write_data_i(appended_i.block),
      .read_i(looking),
      .read_addr_i(applying_q[RingBits-1:0]),
      .read_data_o(block)
  );

  always_ff @(posedge clk_i) begin
    if (!retires_q) retires_q <= applied_q[retired_o[WindowBits-1:0]];
    else if (!req_i.hold) begin
      applied_q[retired_o[WindowBits-1:0]] <= 1'b0;
      retired_o                            <= retired_o + 1'b1;
      retires_q                            <= 1'b0;
    end

    if (ticket_ready_i) ticket_o.valid <= 1'b0;
    held_o   <= hold_i && open == '0 && !looked_q;
    looked_q <= looking;
    if (looking) skip_q <= skips[applying_q[RingBits-1:0]];
    if (looked_q) begin
      ticket_o <= '{
          valid: !skip_q,
          put: 1'b1,
          dirties: 1'b1,
          from: sender(ByRetire, request_id_t'(slot_id_t'(applying_q))),
          level: KindData,
          index: block
      };
      if (skip_q) applied_q[applying_q[WindowBits-1:0]] <= 1'b1;
      applying_q <= applying_q + 1'b1;
    end
    if (result_i.valid && result_i.to.asker == ByRetire) begin
      applied_q[result_i.to.id[WindowBits-1:0]] <= 1'b1;
    end
    absorbing_q <= appended_i.valid && absorbs_i;
    if (appended_i.valid) absorbed_q <= appended_i.slot - appended_i.age;
    if (appended_i.valid || absorbing_q) begin
      skips[absorbing_q ? absorbed_q : appended_i.slot] <= absorbing_q || appended_i.voided;
    end
`ifndef SYNTHESIS
    if (rst_ni) one_mark_a_cycle : assert (!(appended_i.valid && absorbing_q));
`endif

    if (!rst_ni) begin
      absorbing_q    <= 1'b0;
      applied_q      <= '0;
      applying_q     <= '0;
      retired_o      <= '0;
      looked_q       <= 1'b0;
      retires_q      <= 1'b0;
      ticket_o.valid <= 1'b0;
    end
  end
endmodule

// Job: cut the transfers of one direction into blocks, each with the host pages that hold it.
// Latency: three cycles to the first block, then three a block.
// Backpressure: has room for every row, so that one direction never holds up the other.
module ds_block_splitter
  import ds_common_pkg::*;
  import ds_host_pkg::*;
#(
    parameter bit Writes = 1'b0
) (
    input  logic         clk_i,
    input  logic         rst_ni,
    input  listed_page_t page_i,
    input  transfer_t    transfer_i,
    output host_block_t  block_o,
    input  logic         block_ready_i
);
  typedef enum logic [1:0] {
    Idle,
    Looking,
    Filling,
    Offering
  } state_e;

  state_e state_q;
  transfer_t offered, next;
  page_t listed_page;
  logic [4:0] index_q;
  logic listed_q;

  always_comb begin
    offered       = transfer_i;
    offered.valid = transfer_i.valid && transfer_i.write == Writes;
  end

  ds_fifo #(
      .T(transfer_t),
      .Depth(Rows),
      .NeverFull(1'b1)
  ) u_transfers (
      .clk_i,
      .rst_ni,
      .in_i(offered),
      .ready_o(),
      .out_o(next),
      .ready_i(state_q == Idle)
  );
  ds_ram #(
      .Width($bits(page_t)),
      .Depth(Rows * 32)
  ) u_pages (
      .clk_i,
      .write_i(page_i.valid),
      .write_addr_i({page_i.row, page_i.index}),
      .write_data_i(page_i.page),
      .read_i(state_q == Looking),
      .read_addr_i({block_o.row, index_q}),
      .read_data_o(listed_page)
  );

  always_ff @(posedge clk_i) begin
    unique case (state_q)
      Idle:
      if (next.valid) begin
        block_o <= '{
            valid: !next.listed,
            row: next.row,
            reseal: next.reseal,
            move: next.move,
            left: next.blocks,
            pages: next.pages,
            block: next.block
        };
        listed_q <= next.listed;
        index_q <= '0;
        state_q <= next.listed ? Looking : Offering;
      end
      Looking: begin
        if (index_q != '0) begin
          block_o.left        <= block_o.left - 1'b1;
          block_o.block       <= block_o.block + 1'b1;
          block_o.pages.first <= block_o.pages.second;
          if (block_o.move != NoMove) block_o.pages.first[15:0] <= block_o.pages.first[15:0] + 1'b1;
        end
        state_q <= Filling;
      end
      Filling: begin
        if (listed_q) block_o.pages.second <= listed_page;
        block_o.valid <= 1'b1;
        state_q       <= Offering;
      end
      default:
      if (block_ready_i) begin
        block_o.valid <= 1'b0;
        index_q       <= index_q + 1'b1;
        state_q       <= block_o.left == 6'd1 ? Idle : Looking;
      end
    endcase
    if (!rst_ni) begin
      state_q       <= Idle;
      block_o.valid <= 1'b0;
    end
  end
endmodule

// Job: turn each reader's beat addresses into bursts to DRAM, and hand the answers back.
// Latency: a burst leaves when it is full, or when the next beat is not asked for at once.
// Backpressure: readers are served lowest first. Each asks only for what it has room for.
module ds_dram_reads
  import ds_dram_pkg::*;
#(
    parameter int Readers = 2
) (
    input  logic                               clk_i,
    input  logic                               rst_ni,
    input  dram_read_t           [Readers-1:0] read_i,
    output logic                 [Readers-1:0] ready_o,
    output logic                 [Readers-1:0] valid_o,
    output ds_axi_pkg::beat_t                  data_o,
    output logic                               ar_valid_o,
    output ds_axi_pkg::address_t               ar_o,
    input  ds_axi_pkg::rsp_t                   rsp_i
);
  typedef struct packed {
    logic       valid;
    dram_page_t page;
    logic [7:0] beat;
    logic [3:0] length;
  } burst_t;

  burst_t bursts[Readers];
  logic [Readers-1:0] taking;

  for (genvar r = 0; r < Readers; r++) begin : g_reader
    dram_read_t next_q;
    burst_t open_q;
    logic [3:0] after_q;
    logic joins;

    assign joins = next_q.valid && after_q != '0 &&
        {next_q.page, next_q.beat} == {open_q.page, open_q.beat[7:4], after_q};

    ds_fifo #(
        .T(burst_t),
        .Depth(4)
    ) u_bursts (
        .clk_i,
        .rst_ni,
        .in_i({open_q.valid && !joins, open_q.page, open_q.beat, open_q.length}),
        .ready_o(ready_o[r]),
        .out_o(bursts[r]),
        .ready_i(taking[r])
    );

    always_ff @(posedge clk_i) begin
      if (ready_o[r] && (read_i[r].valid || next_q.valid || open_q.valid)) begin
        next_q  <= read_i[r];
        after_q <= next_q.beat[3:0] + 1'b1;
        if (open_q.valid && joins) open_q.length <= open_q.length + 1'b1;
        else open_q <= {next_q, 4'd0};
      end
      if (!rst_ni) begin
        next_q.valid <= 1'b0;
        open_q.valid <= 1'b0;
      end
    end
  end

  always_comb begin
    automatic logic untaken = !ar_valid_o;
    for (int r = 0; r < Readers; r++) begin
      taking[r] = untaken;
      untaken &= !bursts[r].valid;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rsp_i.ar_ready) ar_valid_o <= 1'b0;
    for (int r = 0; r < Readers; r++) begin
      if (taking[r] && bursts[r].valid) begin
        ar_valid_o <= 1'b1;
        ar_o <= '{
            id: 4'(r),
            addr: ds_axi_pkg::addr_t'({bursts[r].page, bursts[r].beat, 4'd0}),
            len: 8'(bursts[r].length),
            size: 3'd4
        };
      end
    end
    // An error needs no path of its own: what came with it will not be authentic.
    valid_o <= Readers'(rsp_i.r_valid) << rsp_i.r_id[$clog2(Readers)-1:0];
    if (rsp_i.r_valid) data_o <= rsp_i.r_data;
    if (!rst_ni) begin
      ar_valid_o <= 1'b0;
      valid_o    <= '0;
    end
  end
endmodule

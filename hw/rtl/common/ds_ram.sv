// Job: a block RAM or UltraRAM with one write port and one read port.
// Latency: one cycle. The output holds until the next read.
module ds_ram #(
    parameter  int Width = 32,
    parameter  int Depth = 512,
    parameter  int Lanes = 1,
    parameter      Style = "block",
    parameter      InitFile = "",
    localparam int Bits  = $clog2(Depth)
) (
    input  logic             clk_i,
    input  logic [Lanes-1:0] write_i,
    input  logic [ Bits-1:0] write_addr_i,
    input  logic [Width-1:0] write_data_i,
    input  logic             read_i,
    input  logic [ Bits-1:0] read_addr_i,
    output logic [Width-1:0] read_data_o
);
  localparam int LaneWidth = Width / Lanes;

  (* ram_style = Style, no_rw_check *) logic [Width-1:0] mem[Depth];

  if (InitFile != "") begin : g_init
    initial $readmemh(InitFile, mem);
  end

  // Not always_ff, whose variables no other process may write, not even to load them.
  always @(posedge clk_i) begin
    if (read_i) read_data_o <= mem[read_addr_i];
`ifdef SYNTHESIS
    for (int lane = 0; lane < Lanes; lane++) begin
      if (write_i[lane]) begin
        mem[write_addr_i][lane*LaneWidth+:LaneWidth] <= write_data_i[lane*LaneWidth+:LaneWidth];
      end
    end
`else
    // The same write as one word, which simulates several times faster than one for each lane.
    if (write_i != '0) begin
      automatic logic [Width-1:0] word = write_data_i;
      if (write_i != '1) begin
        for (int lane = 0; lane < Lanes; lane++) begin
          if (!write_i[lane]) begin
            word[lane*LaneWidth+:LaneWidth] = mem[write_addr_i][lane*LaneWidth+:LaneWidth];
          end
        end
      end
      mem[write_addr_i] <= word;
    end
`endif
  end
endmodule

// Job: a deep RAM, cut into banks that each fill whole blocks and have an output register.
// As one memory, its depth may be rounded up to a power of two, and its blocks chained: eight
// UltraRAMs in a row take most of a cycle.
// Latency: two cycles, and then a multiplexer.
module ds_banked_ram #(
    parameter  int Width = 32,
    parameter  int Depth = 512,
    parameter  int Lanes = 1,
    parameter      Style = "block",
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
  // The depth of an UltraRAM, and of a block RAM that is a byte wide.
  localparam int BankWords = 4096;
  localparam int Banks = (Depth + BankWords - 1) / BankWords;
  typedef logic [$clog2(Banks > 1 ? Banks : 2)-1:0] bank_t;

  logic [Width-1:0] words_q[Banks];
  bank_t write_bank, read_bank, reading_q, read_q;

  assign write_bank  = bank_t'(32'(write_addr_i) / BankWords);
  assign read_bank   = bank_t'(32'(read_addr_i) / BankWords);
  assign read_data_o = words_q[read_q];

  always_ff @(posedge clk_i) {read_q, reading_q} <= {reading_q, read_bank};

  for (genvar bank = 0; bank < Banks; bank++) begin : g_bank
    localparam int Words = bank == Banks - 1 ? Depth - bank * BankWords : BankWords;
    logic [Width-1:0] word;

    ds_ram #(
        .Width(Width),
        .Depth(Words),
        .Lanes(Lanes),
        .Style(Style)
    ) u_ram (
        .clk_i,
        .write_i(write_bank == bank_t'(bank) ? write_i : '0),
        .write_addr_i(write_addr_i[$clog2(Words)-1:0]),
        .write_data_i,
        .read_i(read_i && read_bank == bank_t'(bank)),
        .read_addr_i(read_addr_i[$clog2(Words)-1:0]),
        .read_data_o(word)
    );

    always_ff @(posedge clk_i) words_q[bank] <= word;
  end
endmodule

// Job: pages of beats, shared by a first user, who is never kept waiting, and a second.
// Latency: a read returns after four cycles, and sees every write taken before it.
// Backpressure: the second user's access is taken only in a cycle without one from the first.
module ds_page_ram
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
#(
    parameter int Pages = 1,
    parameter int Lanes = 1,
    parameter     Style = "block"
) (
    input  logic       clk_i,
    input  logic       rst_ni,
    input  ram_write_t first_write_i,
    input  ram_write_t second_write_i,
    input  ram_read_t  first_read_i,
    input  ram_read_t  second_read_i,
    output logic       first_valid_o,
    output logic       second_valid_o,
    output beat_t      data_o
);
  localparam int Bits = $clog2(Pages * BlockBeats);

  logic [Lanes-1:0] write_q;
  logic [Bits-1:0] write_addr_q, read_addr_q;
  logic [3:0] first_q, second_q;
  beat_t write_data_q, read_data, read_data_q;

  // To a simulator one array is several times quicker than banks, and behaves the same.
`ifdef SYNTHESIS
  assign read_data_q = read_data;
  ds_banked_ram #(
`else
  always_ff @(posedge clk_i) if (first_q[1] || second_q[1]) read_data_q <= read_data;
  ds_ram #(
`endif
      .Width(128),
      .Depth(Pages * BlockBeats),
      .Lanes(Lanes),
      .Style(Style)
  ) u_ram (
      .clk_i,
      .write_i(write_q),
      .write_addr_i(write_addr_q),
      .write_data_i(write_data_q),
      .read_i(first_q[0] || second_q[0]),
      .read_addr_i(read_addr_q),
      .read_data_o(read_data)
  );

  assign first_valid_o  = first_q[3];
  assign second_valid_o = second_q[3];

  always_ff @(posedge clk_i) begin
    if (first_q[2] || second_q[2]) data_o <= read_data_q;
    first_q  <= {first_q[2:0], first_read_i.valid};
    second_q <= {second_q[2:0], second_read_i.valid && !first_read_i.valid};
    if (first_read_i.valid) read_addr_q <= first_read_i.addr[Bits-1:0];
    else if (second_read_i.valid) read_addr_q <= second_read_i.addr[Bits-1:0];

    write_q <= '0;
    if (first_write_i.valid || second_write_i.valid) begin
      automatic ram_write_t write = first_write_i.valid ? first_write_i : second_write_i;
      write_q      <= write.strb[Lanes-1:0];
      write_addr_q <= write.addr[Bits-1:0];
      write_data_q <= write.data;
    end
    if (!rst_ni) begin
      first_q  <= '0;
      second_q <= '0;
    end
  end
endmodule

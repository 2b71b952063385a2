// ds_page_ram against a plain array, with random reads and writes in every cycle.
module page_ram_bench;
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;

  localparam int Pages = 33;  // Two whole banks, and a page.
  localparam int Latency = 4;

  logic clk = 1'b0, rst_n = 1'b0, valid;
  ram_write_t write = '0;
  ram_read_t read = '0;
  beat_t data, model[Pages*BlockBeats];
  data_t expected[$];

  ds_page_ram #(
      .Pages(Pages),
      .Lanes(16)
  ) u_ram (
      .clk_i(clk),
      .rst_ni(rst_n),
      .first_write_i(write),
      .second_write_i('0),
      .first_read_i(read),
      .second_read_i('0),
      .first_valid_o(valid),
      .second_valid_o(),
      .data_o(data)
  );

  task automatic cycle();
    expected.push_back({read.valid, model[read.addr]});
    for (int lane = 0; lane < 16; lane++) begin
      if (write.valid && write.strb[lane]) model[write.addr][8*lane+:8] = write.data[8*lane+:8];
    end
    #1 clk = 1'b1;
    #1 clk = 1'b0;
    if (expected.size() == Latency) begin
      data_t due = expected.pop_front();
      if (valid != due.valid || (valid && data != due.data)) $fatal(1, "a read is wrong");
    end
  endtask

  initial begin
    cycle();
    rst_n = 1'b1;
    for (int n = 0; n < 4 * $size(model); n++) begin
      automatic logic filling = n < $size(model);
      read.valid  = !filling && $urandom_range(3) != 0;
      read.addr   = $urandom_range(3) == 0 ? write.addr : 20'($urandom_range($size(model) - 1));
      write.addr  = 20'(filling ? n : $urandom_range($size(model) - 1));
      write.valid = filling || ($urandom_range(1) == 0 && write.addr != read.addr);
      write.strb  = filling ? '1 : 16'($urandom);
      write.data  = {$urandom, $urandom, $urandom, $urandom};
      cycle();
    end
    $display("PASS");
    $finish;
  end
endmodule

// Job: the only addresses that the SSD ever learns. Bits 47:24 of a PCIe address name the area.
package ds_ssd_map_pkg;
  localparam logic [23:0] SharedArea = 24'h10;  // Firmware's queues and pages.
  localparam logic [23:0] SubmissionArea = 24'h11;
  localparam logic [23:0] CompletionArea = 24'h12;
  localparam logic [23:0] ListArea = 24'h13;  // 256 bytes a tag.
  localparam logic [23:0] DataArea = 24'h14;  // 128 KiB a tag, which takes 15h as well.

  localparam int Tags = 2 ** $bits(ds_ssd_pkg::command_tag_t);
  localparam int SharedPages = 8;

  function automatic logic [63:0] data_address(ds_ssd_pkg::command_tag_t tag, logic [4:0] index);
    return {16'd0, DataArea[23:1], tag, index, 12'd0};
  endfunction

  function automatic logic [63:0] list_address(ds_ssd_pkg::command_tag_t tag);
    return {16'd0, ListArea, 8'd0, tag, 8'd0};
  endfunction
endpackage

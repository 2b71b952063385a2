// Job: serve the SSD's DMA from its queues, its open buffer slots and firmware's shared RAM, and
// refuse and count all else. Nothing here leads to host memory, DRAM, registers or plaintext.
// Latency: three cycles for a write and seven for a read, at one beat a cycle each way.
module ds_ssd_guard
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_ssd_map_pkg::*;
(
    input  logic             clk_i,
    input  logic             rst_ni,
    input  ds_axi_pkg::req_t req_i,
    output ds_axi_pkg::rsp_t rsp_o,
    input  ssd_mapping_t     mapping_i,
    input  ssd_command_t     command_i,
    input  logic [Tags-1:0]  live_i,
    output arrival_t         arrival_o,
    input  logic             arrival_ready_i,
    output ssd_completion_t  completion_o,
    output ram_write_t       shared_write_o,
    input  logic             shared_write_ready_i,
    output ram_read_t        shared_read_o,
    input  logic             shared_read_ready_i,
    input  data_t            shared_data_i,
    output slot_read_t       buffer_read_o,
    input  slot_answer_t     buffer_i,
    output logic [13:4]      entry_addr_o,
    input  beat_t            entry_beat_i,
    output logic             refused_o,
    output logic             busy_o
);
  localparam int ReadAhead = 16;

  typedef enum logic [1:0] {
    Elsewhere,
    Shared,
    Queue,
    List
  } area_e;

  typedef struct packed {
    logic  valid;
    logic  from_ram;
    logic  refused;
    beat_t data;
  } answer_t;

  ds_axi_pkg::addr_t write_addr, read_addr;
  beat_t write_data, write_data_q;
  logic [15:0] write_strb, write_strb_q;
  logic [14:4] write_addr_q;
  logic [15:4] read_addr_q;
  area_e write_area_q, read_area_q;
  slot_t write_slot, read_slot;
  answer_t planned_q, answer;
  data_t ram_data;
  arrival_t arriving;
  logic write_valid, write_ready, writing_q, write_allowed, write_refused, arrival_room, data_ahead;
  logic read_valid, read_ready, reading_q, read_allowed, read_refused;
  logic answer_valid, answer_ready;

  ds_axi_target #(
      .ReadAhead(ReadAhead)
  ) u_target (
      .clk_i,
      .rst_ni,
      .req_i,
      .rsp_o,
      .write_valid_o(write_valid),
      .write_addr_o(write_addr),
      .write_strb_o(write_strb),
      .write_data_o(write_data),
      .write_ready_i(write_ready),
      .read_valid_o(read_valid),
      .read_addr_o(read_addr),
      .read_narrow_o(),
      .read_ready_i(read_ready),
      .answer_valid_i(answer_valid),
      .answer_error_i(answer.refused),
      .answer_data_i(answer.from_ram ? ram_data.data : answer.data),
      .answer_ready_o(answer_ready)
  );
  ds_ssd_window #(
      .Op(SsdRead)
  ) u_write_window (
      .clk_i,
      .mapping_i,
      .command_i,
      .live_i,
      .look_i(write_valid && write_ready),
      .addr_i(write_addr),
      .allowed_o(write_allowed),
      .slot_o(write_slot)
  );
  ds_ssd_window #(
      .Op(SsdWrite)
  ) u_read_window (
      .clk_i,
      .mapping_i,
      .command_i,
      .live_i,
      .look_i(read_valid && read_ready),
      .addr_i(read_addr),
      .allowed_o(read_allowed),
      .slot_o(read_slot)
  );

  ds_fifo #(
      .T(arrival_t)
  ) u_arrivals (
      .clk_i,
      .rst_ni,
      .in_i(arriving),
      .ready_o(arrival_room),
      .out_o(arrival_o),
      .ready_i(arrival_ready_i)
  );
  // The target lets out no more reads than these hold.
  ds_fifo #(
      .T(answer_t),
      .Depth(ReadAhead),
      .NeverFull(1'b1)
  ) u_answers (
      .clk_i,
      .rst_ni,
      .in_i(planned_q),
      .ready_o(),
      .out_o(answer),
      .ready_i(answer_valid && answer_ready)
  );
  ds_fifo #(
      .T(data_t),
      .Depth(ReadAhead),
      .NeverFull(1'b1)
  ) u_ram_data (
      .clk_i,
      .rst_ni,
      .in_i(shared_data_i.valid ? shared_data_i : buffer_i.data),
      .ready_o(),
      .out_o(ram_data),
      .ready_i(answer.valid && answer.from_ram && answer_ready)
  );

  assign arriving = '{
          valid: writing_q && write_allowed,
          page: read_page(write_slot),
          beat: write_addr_q[11:4],
          strb: write_strb_q,
          data: write_data_q
      };
  assign shared_write_o = '{
          valid: writing_q && write_area_q == Shared,
          addr: 20'(write_addr_q),
          strb: write_strb_q,
          data: write_data_q
      };
  // A completion must not overtake its command's data.
  assign data_ahead = arrival_o.valid;
  assign write_ready = !(arriving.valid && !arrival_room) &&
      !(writing_q && write_area_q == Queue && data_ahead) &&
      !(shared_write_o.valid && !shared_write_ready_i);
  assign write_refused = writing_q && !write_allowed && write_area_q == Elsewhere;

  assign buffer_read_o = '{
          valid: reading_q && read_allowed,
          slot: read_slot,
          beat: read_addr_q[11:4]
      };
  assign shared_read_o = '{valid: reading_q && read_area_q == Shared, addr: 20'(read_addr_q)};
  assign read_ready = !(buffer_read_o.valid && !buffer_i.ready) &&
      !(shared_read_o.valid && !shared_read_ready_i);
  assign read_refused = reading_q && !read_allowed && read_area_q == Elsewhere;
  assign entry_addr_o = read_addr_q[13:4];
  assign answer_valid = answer.valid && (!answer.from_ram || ram_data.valid);
  assign busy_o = writing_q || reading_q || arrival_o.valid;

  always_ff @(posedge clk_i) begin
    // The phase is in a completion's last dword, which therefore comes last and says it all.
    completion_o.valid <= 1'b0;
    if (writing_q && write_area_q == Queue && !data_ahead) begin
      completion_o <= '{
          valid: write_strb_q[15:12] == '1,
          index: write_addr_q[11:4],
          status: write_data_q[127:113],
          command_id: write_data_q[111:96]
      };
    end
    if (write_ready) writing_q <= write_valid;
    if (write_ready && write_valid) begin
      write_addr_q <= write_addr[14:4];
      write_strb_q <= write_strb;
      write_data_q <= write_data;
      if (write_addr[47:15] == {SharedArea, 9'd0}) write_area_q <= Shared;
      else if (write_addr[47:12] == {CompletionArea, 12'd0}) write_area_q <= Queue;
      else write_area_q <= Elsewhere;
    end

    planned_q.valid <= reading_q && read_ready;
    if (reading_q) begin
      automatic command_tag_t tag = read_addr_q[15:8];
      automatic logic [4:0] index = {read_addr_q[7:4], 1'b1};
      planned_q.from_ram <= read_allowed || read_area_q == Shared;
      planned_q.refused  <= read_refused;
      unique case (read_area_q)
        Queue: planned_q.data <= entry_beat_i;
        List: planned_q.data <= {data_address(tag, index + 1'b1), data_address(tag, index)};
        default: planned_q.data <= '0;
      endcase
    end
    if (read_ready) reading_q <= read_valid;
    if (read_ready && read_valid) begin
      read_addr_q <= read_addr[15:4];
      if (read_addr[47:15] == {SharedArea, 9'd0}) read_area_q <= Shared;
      else if (read_addr[47:14] == {SubmissionArea, 10'd0}) read_area_q <= Queue;
      else if (read_addr[47:16] == {ListArea, 8'd0}) read_area_q <= List;
      else read_area_q <= Elsewhere;
    end

    refused_o <= write_refused || read_refused;
    if (!rst_ni) begin
      writing_q          <= 1'b0;
      reading_q          <= 1'b0;
      planned_q.valid    <= 1'b0;
      completion_o.valid <= 1'b0;
    end
  end
endmodule

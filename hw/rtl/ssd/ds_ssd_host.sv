// Job: be an NVMe host to the SSD: the data path's queue pair, and all that the SSD may reach.
module ds_ssd_host
  import ds_axi_pkg::beat_t;
  import ds_counters_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_ssd_map_pkg::*;
(
    input  logic             clk_i,
    input  logic             rst_ni,
    input  ssd_control_t     control_i,
    output ssd_status_t      status_o,
    output activity_t        activity_o,
    input  ssd_req_t         req_i[SsdLanes],
    output ssd_rsp_t         rsp_o[SsdLanes],
    output slot_dma_req_t    slots_req_o,
    input  slot_dma_rsp_t    slots_rsp_i,
    input  ram_req_t         shared_req_i,  // Firmware's side of the shared RAM.
    output data_t            shared_data_o,
    input  ds_axi_pkg::req_t in_req_i,
    output ds_axi_pkg::rsp_t in_rsp_o,
    output word_access_t     doorbell_o,
    input  logic             doorbell_ready_i
);
  ssd_mapping_t mapping;
  ssd_command_t command;
  ssd_completion_t completion;
  command_end_t ended;
  command_ref_t freed;
  ssd_done_t done;
  events_t events;
  logic [SsdLanes-1:0] ready;
  ram_write_t shared_write;
  ram_read_t shared_read;
  beat_t entry_beat;
  logic [Tags-1:0] live;
  logic [13:4] entry_addr;
  logic shared_valid, merging, guarding, all_free, refused, false_completion, stalled;

  assign status_o.wrote = shared_write.valid;
  assign activity_o = '{
          events: events,
          moving: merging || guarding || done.valid || doorbell_o.valid,
          busy: merging || !all_free
      };

  for (genvar lane = 0; lane < SsdLanes; lane++) begin : g_lane
    assign rsp_o[lane] = '{ready: ready[lane], done: done};
  end

  ds_ssd_merger u_merger (
      .clk_i,
      .rst_ni,
      .accept_i(control_i.accept),
      .most_i(control_i.merge),
      .request_i(req_i),
      .request_ready_o(ready),
      .freed_i(freed),
      .mapping_o(mapping),
      .command_o(command),
      .busy_o(merging),
      .all_free_o(all_free)
  );
  ds_ssd_queue u_queue (
      .clk_i,
      .rst_ni,
      .control_i,
      .command_i(command),
      .completion_i(completion),
      .ended_o(ended),
      .live_o(live),
      .open_o(status_o.open),
      .overdue_o(status_o.overdue),
      .failure_o(status_o.failure),
      .selected_o(status_o.selected),
      .selected_overdue_o(status_o.selected_overdue),
      .selected_id_o(status_o.selected_id),
      .doorbell_o,
      .doorbell_ready_i,
      .entry_addr_i(entry_addr),
      .entry_beat_o(entry_beat),
      .false_completion_o(false_completion),
      .stalled_o(stalled)
  );
  ds_ssd_guard u_guard (
      .clk_i,
      .rst_ni,
      .req_i(in_req_i),
      .rsp_o(in_rsp_o),
      .mapping_i(mapping),
      .command_i(command),
      .live_i(live),
      .arrival_o(slots_req_o.arrival),
      .arrival_ready_i(slots_rsp_i.arrival_ready),
      .completion_o(completion),
      .shared_write_o(shared_write),
      .shared_write_ready_i(!shared_req_i.write.valid),
      .shared_read_o(shared_read),
      .shared_read_ready_i(!shared_req_i.read.valid),
      .shared_data_i({shared_valid, shared_data_o.data}),
      .buffer_read_o(slots_req_o.read),
      .buffer_i(slots_rsp_i.answer),
      .entry_addr_o(entry_addr),
      .entry_beat_i(entry_beat),
      .refused_o(refused),
      .busy_o(guarding)
  );
  ds_ssd_retirer u_retirer (
      .clk_i,
      .rst_ni,
      .mapping_i(mapping),
      .command_i(command),
      .ended_i(ended),
      .done_o(done),
      .freed_o(freed)
  );
  ds_page_ram #(
      .Pages(SharedPages),
      .Lanes(16)
  ) u_shared (
      .clk_i,
      .rst_ni,
      .first_write_i(shared_req_i.write),
      .second_write_i(shared_write),
      .first_read_i(shared_req_i.read),
      .second_read_i(shared_read),
      .first_valid_o(shared_data_o.valid),
      .second_valid_o(shared_valid),
      .data_o(shared_data_o.data)
  );

  always_comb begin
    events                   = '0;
    events[SsdCommands]      = command.valid;
    events[SsdReadBlocks]    = mapping.valid && command.op == SsdRead;
    events[SsdWrittenBlocks] = mapping.valid && command.op == SsdWrite;
    events[RefusedDma]       = refused;
    events[FalseCompletions] = false_completion;
    events[StallSsd]         = stalled;
  end
endmodule

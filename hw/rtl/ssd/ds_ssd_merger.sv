// Job: merge one lane's requests for neighbouring blocks into SSD commands, each with a tag.
// Latency: two cycles a block. A command waits up to 32 cycles for one more neighbour.
// Backpressure: lanes are served lowest first, while a tag is free.
module ds_ssd_merger
  import ds_common_pkg::*;
  import ds_ssd_pkg::*;
(
    input  logic                clk_i,
    input  logic                rst_ni,
    input  logic                accept_i,
    input  logic [4:0]          most_i,  // Blocks in a command, less one.
    input  ssd_req_t            request_i[SsdLanes],
    output logic [SsdLanes-1:0] request_ready_o,
    input  command_ref_t        freed_i,
    output ssd_mapping_t        mapping_o,
    output ssd_command_t        command_o,
    output logic                busy_o,
    output logic                all_free_o
);
  typedef enum logic [1:0] {
    Idle,
    Adding,
    Waiting,
    Comparing
  } state_e;

  state_e state_q;
  ssd_req_t request_q;
  logic [2:0] lane_q;
  logic [4:0] patience_q;
  logic [$bits(command_tag_t):0] free_tags;
  block_t next_block_q;
  command_tag_t tag;
  logic tag_available, wanted, starting;

  always_comb begin
    wanted = 1'b0;
    for (int c = 0; c < SsdLanes; c++) wanted |= request_i[c].valid;
  end

  assign starting        = state_q == Idle && wanted && tag_available && accept_i;
  assign request_ready_o = SsdLanes'(state_q == Adding) << lane_q;
  assign busy_o          = state_q != Idle;
  assign all_free_o      = free_tags[$high(free_tags)];

  ds_pool #(
      .Size(ds_ssd_map_pkg::Tags)
  ) u_tags (
      .clk_i,
      .rst_ni,
      .available_o(tag_available),
      .next_o(tag),
      .free_o(free_tags),
      .take_i(starting),
      .give_i(freed_i.valid),
      .given_i(freed_i.tag)
  );

  always_ff @(posedge clk_i) begin
    mapping_o.valid <= 1'b0;
    command_o.valid <= 1'b0;
    unique case (state_q)
      Idle:
      if (starting) begin
        for (int c = SsdLanes - 1; c >= 0; c--) begin
          if (request_i[c].valid) begin
            lane_q  <= 3'(c);
            request_q <= request_i[c];
          end
        end
        command_o.tag    <= tag;
        command_o.blocks <= '0;
        state_q          <= Adding;
      end
      Adding: begin
        automatic logic ends = request_q.last || command_o.blocks[4:0] == most_i;
        mapping_o <= '{
            valid: 1'b1,
            tag: command_o.tag,
            index: command_o.blocks[4:0],
            slot: request_q.slot
        };
        if (command_o.blocks == '0) command_o.block <= request_q.block;
        command_o.valid <= ends;
        command_o.op <= request_q.op;
        command_o.fua <= request_q.fua;
        command_o.blocks <= command_o.blocks + 1'b1;
        next_block_q <= request_q.block + 1'b1;
        patience_q <= '1;
        state_q <= ends ? Idle : Waiting;
      end
      Waiting: begin
        request_q  <= request_i[lane_q];
        patience_q <= patience_q - 1'b1;
        if (request_i[lane_q].valid || patience_q == '0) state_q <= Comparing;
      end
      default: begin
        automatic logic joins = request_q.valid && request_q.block == next_block_q;
        command_o.valid <= !joins;
        state_q         <= joins ? Adding : Idle;
      end
    endcase
    if (!rst_ni) begin
      state_q         <= Idle;
      mapping_o.valid <= 1'b0;
      command_o.valid <= 1'b0;
    end
  end

  ds_owner_rules #(
      .Size(ds_ssd_map_pkg::Tags)
  ) u_tag_rules (
      .clk_i,
      .rst_ni,
      .lend_i(command_o.valid),
      .lent_i(command_o.tag),
      .return_i(freed_i.valid),
      .returned_i(freed_i.tag)
  );
endmodule

// Job: remember which nodes are on their way in one direction, into or out of the caches and the
// table, and say whether a line is among them.
// Latency: one cycle.
// Backpressure: the table's start waits for the walker's. Ends are handed out in order.
module ds_move_slots
  import ds_format_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
#(
    parameter int Slots = 16
) (
    input  logic       clk_i,
    input  logic       rst_ni,
    input  move_req_t  req_i[Movers],
    output move_rsp_t  rsp_o[Movers],
    output node_move_t started_o,
    output logic [3:0] started_slot_o,
    input  move_end_t  ended_i,
    output logic       chip_idle_o,
    output logic       idle_o
);
  typedef struct packed {
    logic        in_table;
    kind_t       level;
    node_index_t index;
  } node_t;

  node_t nodes[Slots], node;
  line_key_t lines_q[Slots];
  logic [Slots-1:0] in_use_q, on_chip_q;
  logic [Movers-1:0] moving_q;
  logic [4:0] free;
  move_end_t ended;
  logic freeing, ended_on_chip;

  assign started_o = req_i[ChipMover].start.valid ? req_i[ChipMover].start : req_i[TableMover].start;
  assign node = nodes[ended.slot];
  assign freeing = ended.valid && (req_i[ChipMover].moved_ready || req_i[TableMover].moved_ready);
  assign idle_o = in_use_q == '0;
  assign chip_idle_o = (in_use_q & on_chip_q) == '0;

  for (genvar m = 0; m < Movers; m++) begin : g_mover
    assign rsp_o[m] = '{
            start_ready: m == ChipMover || !req_i[ChipMover].start.valid,
            next: started_slot_o,
            free: free,
            moved: {ended.valid && ended_on_chip == (m == ChipMover), ended.good, ended.slot, node},
            awaited_moving: moving_q[m]
        };
  end

  ds_pool #(
      .Size(Slots)
  ) u_pool (
      .clk_i,
      .rst_ni,
      .available_o(),
      .next_o(started_slot_o),
      .free_o(free),
      .take_i(started_o.valid),
      .give_i(freeing),
      .given_i(ended.slot)
  );
  ds_fifo #(
      .T(logic [$bits(move_end_t):0]),
      .Depth(16),
      .NeverFull(1'b1)
  ) u_ended (
      .clk_i,
      .rst_ni,
      .in_i({ended_i, on_chip_q[ended_i.slot]}),
      .ready_o(),
      .out_o({ended, ended_on_chip}),
      .ready_i(freeing)
  );

  always_ff @(posedge clk_i) begin
    moving_q <= '0;
    if (!idle_o) begin
      for (int s = 0; s < Slots; s++) begin
        for (int m = 0; m < Movers; m++) begin
          if (in_use_q[s] && lines_q[s] == req_i[m].awaited) moving_q[m] <= 1'b1;
        end
      end
    end
    if (freeing) in_use_q[ended.slot] <= 1'b0;
    if (started_o.valid) begin
      nodes[started_slot_o]     <= {started_o.line.in_table, started_o.level, started_o.index};
      lines_q[started_slot_o]   <= started_o.line;
      in_use_q[started_slot_o]  <= 1'b1;
      on_chip_q[started_slot_o] <= !started_o.line.in_table;
    end
    if (!rst_ni) in_use_q <= '0;
  end
endmodule

// Job: choose the line that an OpAllocate or an OpSweep takes, from a node's set.
// Latency: three cycles, one for each bit of step_i in turn. The inputs hold meanwhile.
// Backpressure: none; the outputs hold until the next choice.
module ds_cache_victim (
    input  logic                                clk_i,
    input  logic                                rst_ni,
    input  logic [2:0]                          step_i,
    input  ds_cache_kernel_pkg::cache_command_t command_i,
    input  ds_cache_pkg::set_t                  row_i,
    input  ds_cache_pkg::ways_t                 usable_i,  // The ways that the command may use.
    output ds_cache_pkg::ways_t                 way_o      // One-hot, or zero if none will do.
);
  import ds_cache_pkg::*;
  import ds_cache_policy_pkg::*;
  import ds_cache_kernel_pkg::*;

  typedef struct packed {
    ways_t free;
    ways_t spare;     // Clean or bad.
    ways_t dirty;     // ... and may be written back for this command.
    ways_t cleaning;  // ... and of a level that this command can wait for.
  } census_t;

  census_t census_q;
  ways_t candidates_q;
  logic [15:0] random_q;

  function automatic census_t count(set_t row, ways_t usable);
    logic [7:0] may_clean = {2'b00, command_i.clean_levels, 1'b0};
    census_t census;
    for (int w = 0; w < Ways; w++) begin
      logic [2:0] level = row[w].node.level;
      // Writing a node back needs its parent, so a node waits only for its own level or above.
      logic high_enough = level >= command_i.level;
      census.free[w] = row[w].state == Free;
      census.spare[w] = row[w].state == Clean || row[w].state == Bad;
      census.dirty[w] = row[w].state == Dirty &&
          (command_i.op == OpSweep ? level == command_i.level : high_enough && may_clean[level]);
      census.cleaning[w] = row[w].state == Cleaning && high_enough;
    end
    return census & {4{usable}};
  endfunction

  function automatic ways_t highest(set_t row, ways_t candidates);
    rank_t ranks[Ways];
    ways_t chosen = candidates;
    for (int w = 0; w < Ways; w++) ranks[w] = rank(way_t'(w), row[w].age, way_t'(random_q));
    for (int w = 0; w < Ways; w++) begin
      ways_t higher;
      for (int other = 0; other < Ways; other++) higher[other] = ranks[other] > ranks[w];
      if ((higher & candidates) != '0) chosen[w] = 1'b0;
    end
    return chosen;
  endfunction

  // Four steps of a maximal 16-bit LFSR, since a way takes up to four bits.
  function automatic logic [15:0] advance(logic [15:0] lfsr);
    return {lfsr[11:0], lfsr[15:12] ^ lfsr[14:11] ^ lfsr[12:9] ^ lfsr[3:0]};
  endfunction

  always_ff @(posedge clk_i) begin
    if (step_i[2]) way_o <= highest(row_i, candidates_q);

    if (step_i[1]) begin
      if (command_i.op == OpSweep) candidates_q <= census_q.dirty;
      else if (census_q.free != '0) candidates_q <= census_q.free;
      else if (census_q.spare != '0) candidates_q <= census_q.spare;
      else if (command_i.flag && census_q.cleaning != '0) candidates_q <= '0;
      else candidates_q <= census_q.dirty;
    end

    if (step_i[0]) census_q <= count(row_i, usable_i);

    if (!rst_ni) random_q <= 16'd1;
    else if (step_i[2]) random_q <= advance(random_q);
  end

  logic unused;
  assign unused = ^{command_i.pad, command_i.index};
endmodule

// Job: the directory and replacement of the leaf cache and the inner cache.
//      Line data lies outside. The RTL twin of hls/meta_cache; docs/kernels.md gives the commands.
// Latency: 6 cycles; 8 for OpAllocate and OpSweep; OpConfigure takes a cycle for each set.
// Backpressure: one command at a time; the next is accepted once the reply has been taken.
module meta_cache (
    input  logic                          ap_clk,
    input  logic                          ap_rst_n,
    input  ds_cache_kernel_pkg::cache_command_t command_TDATA,
    input  logic                          command_TVALID,
    output logic                          command_TREADY,
    output ds_cache_kernel_pkg::cache_reply_t   reply_TDATA,
    output logic                          reply_TVALID,
    input  logic                          reply_TREADY
);
  import ds_cache_pkg::*;
  import ds_cache_policy_pkg::*;
  import ds_cache_kernel_pkg::*;

  if (CacheSets < 1) begin : gen_bad_parameters
    $error("cache_kib must give at least one set");
  end

  // One-hot positions of phase_q. With none set, the kernel waits on one of its streams.
  localparam int Locate = 0;  // Work out the set.
  localparam int Read = 1;
  localparam int Match = 2;
  localparam int Shortlist = 3;  // These two choose a victim.
  localparam int Choose = 4;
  localparam int Select = 5;  // Pick the line.
  localparam int Decide = 6;  // Reply.
  localparam int Update = 7;  // Change the row, while the reply is taken.
  localparam int Clear = 8;
  localparam int Phases = 9;

  typedef logic [RowBits-1:0] row_number_t;

  logic [Phases-1:0] phase_q;
  cache_command_t command_q;
  node_t node;
  logic needs_victim;
  assign node = '{level: command_q.level, index: command_q.index};
  assign needs_victim = command_q.op == OpAllocate || command_q.op == OpSweep;

  (* ram_style = "distributed" *) logic [$bits(set_t)-1:0] rows_mem[2**RowBits];
  logic [2:0] top_q;  // Set by OpConfigure.

  row_number_t set_q;
  set_t row_q;
  ways_t usable_q, match_q, victim;
  logic use_victim_q;

  // The line that the command acts on.
  line_t line_q;
  way_t way_q;
  logic found_q;

  logic write_q;  // The write of a changed row overlaps the next acceptance.
  logic replying_q;  // Clear ends with a reply, except after reset.

  ds_cache_victim u_victim (
      .clk_i    (ap_clk),
      .rst_ni   (ap_rst_n),
      .step_i   ({phase_q[Choose], phase_q[Shortlist], phase_q[Match] && needs_victim}),
      .command_i(command_q),
      .row_i    (row_q),
      .usable_i (usable_q),
      .way_o    (victim)
  );

  // Each level above keeps one inner way to itself, so that a write-back always finds its parent.
  function automatic ways_t allowed_ways();
    logic [2:0] levels_above = top_q > node.level ? top_q - node.level : '0;
    return node.level == LeafLevel ? '1 : ({Ways{1'b1}} >> levels_above) | ways_t'(1);
  endfunction

  function automatic ways_t match(set_t row);
    ways_t ways;
    for (int w = 0; w < Ways; w++) ways[w] = row[w].state != Free && row[w].node == node;
    return ways;
  endfunction

  typedef struct packed {
    cache_result_e result;
    line_state_e   state;
    logic          dirtied;
    usage_e        usage;
  } outcome_t;
  line_state_e next_state_q;
  usage_e usage_q;
  logic allocated_q;

  function automatic outcome_t decide();
    line_state_e state = line_q.state;  // Free if no line was found.
    logic writing = command_q.flag;
    outcome_t outcome = '{result: ResNone, state: state, dirtied: 1'b0, usage: Unused};
    case (command_q.op)
      OpLookup: begin
        if (state == Free) begin
          outcome.result = ResMiss;
        end else if (state == Bad) begin
          outcome.result = ResBad;
          outcome.state  = Free;
        end else if (state == Filling || (state == Cleaning && writing)) begin
          outcome.result = ResBusy;
        end else begin
          outcome.result  = ResHit;
          outcome.state   = writing ? Dirty : state;
          outcome.dirtied = writing && state == Clean;
          outcome.usage   = WasHit;
        end
      end
      OpAllocate, OpSweep: begin
        if (!use_victim_q) begin
          outcome.result = ResBusy;
        end else if (!found_q) begin
          outcome.result = command_q.op == OpSweep ? ResNone : ResFull;
        end else begin
          outcome.result = state == Dirty ? ResEvict : ResAllocated;
          outcome.state  = state == Dirty ? Cleaning : Filling;
          outcome.usage  = state == Dirty ? Unused : WasAllocated;
        end
      end
      OpFilled: begin
        if (state == Filling) begin
          outcome.state = command_q.flag ? Clean : Bad;
          outcome.usage = command_q.flag ? WasFilled : Unused;
        end
      end
      OpCleaned: begin
        if (state == Cleaning) begin
          outcome.state = Clean;
          outcome.usage = WasCleaned;
        end
      end
      OpDrop: begin
        if (state == Filling || state == Cleaning) outcome.result = ResBusy;
        else outcome.state = Free;
        outcome.dirtied = state == Dirty;
      end
      default: ;
    endcase
    return outcome;
  endfunction

  function automatic set_t empty_row();
    set_t row = '0;
    for (int w = 0; w < Ways; w++) row[w].age = first_age(way_t'(w));
    return row;
  endfunction

  function automatic cache_reply_t reply_to(cache_result_e result, logic dirtied);
    node_t named = result == ResEvict ? line_q.node : node;
    logic [15:0] line = 16'({set_q, way_q});
    if (result inside {ResNone, ResMiss, ResFull}) line = '0;
    return '{dirtied: dirtied, result: result, line: line, level: named.level, index: named.index};
  endfunction

  // Later phases come first, so that a simulator need not copy the wide registers.
  always_ff @(posedge ap_clk) begin
    if (write_q) rows_mem[set_q] <= row_q;

    if (phase_q != '0) begin
      if (phase_q[Update]) begin
        automatic set_t row = row_q;
        for (int w = 0; w < Ways; w++) begin
          automatic logic chosen = way_q == way_t'(w);
          row[w].age = next_age(usage_q, line_q.age, chosen, row[w].age);
          if (chosen) row[w].state = next_state_q;
          if (chosen && allocated_q) row[w].node = node;
        end
        row_q <= row;
      end

      if (phase_q[Decide]) begin
        automatic outcome_t outcome = decide();
        next_state_q <= outcome.state;
        usage_q <= outcome.usage;
        allocated_q <= outcome.result == ResAllocated;
        reply_TDATA <= reply_to(outcome.result, outcome.dirtied);
      end

      if (phase_q[Select]) begin
        automatic ways_t chosen = use_victim_q ? victim : match_q;
        automatic line_t line = '0;
        automatic way_t way = '0;
        for (int w = 0; w < Ways; w++) begin
          line |= chosen[w] ? row_q[w] : '0;
          way |= chosen[w] ? way_t'(w) : '0;
        end
        line_q  <= line;
        way_q   <= way;
        found_q <= chosen != '0;
      end

      if (phase_q[Shortlist]) use_victim_q <= match_q == '0;

      if (phase_q[Match]) begin
        use_victim_q <= 1'b0;
        match_q <= command_q.op != OpSweep ? match(row_q) : '0;
      end

      if (phase_q[Read]) row_q <= rows_mem[set_q];
      if (phase_q[Clear]) set_q <= set_q + 1'b1;

      if (phase_q[Locate]) begin
        automatic row_number_t first = node.level == LeafLevel ? '0 : row_number_t'(CacheSets);
        if (command_q.op == OpConfigure) begin
          top_q <= node.level;
          set_q <= '0;
          row_q <= empty_row();
          reply_TDATA <= '{result: ResNone, level: node.level, index: node.index, default: '0};
        end else if (command_q.op == OpSweep) begin
          set_q <= first | row_number_t'(node.index & 25'(CacheSets - 1));
          usable_q <= {Ways{node.index < 25'(CacheSets)}};
        end else begin
          set_q <= first | row_number_t'(fold(node, $clog2(CacheSets)));
          usable_q <= allowed_ways();
        end
      end
    end
  end

  always_ff @(posedge ap_clk) begin
    if (!ap_rst_n) begin
      // Reset acts as a command to configure the tallest tree.
      phase_q <= Phases'(1) << Locate;
      command_q <= '{op: OpConfigure, level: 3'd5, default: '0};
      replying_q <= 1'b0;
      write_q <= 1'b0;
      command_TREADY <= 1'b0;
      reply_TVALID <= 1'b0;
    end else if (command_TREADY) begin
      write_q <= 1'b0;
      if (command_TVALID) begin
        phase_q[Locate] <= 1'b1;
        command_q <= command_TDATA;
        replying_q <= 1'b1;
        command_TREADY <= 1'b0;
      end
    end else begin
      automatic logic configure = phase_q[Locate] && command_q.op == OpConfigure;
      automatic logic cleared = phase_q[Clear] && set_q == '1;
      automatic logic clearing = configure || (phase_q[Clear] && !cleared);

      phase_q[Locate] <= 1'b0;
      phase_q[Read] <= phase_q[Locate] && !configure;
      phase_q[Match] <= phase_q[Read];
      phase_q[Shortlist] <= phase_q[Match] && needs_victim;
      phase_q[Choose] <= phase_q[Shortlist];
      phase_q[Select] <= phase_q[Choose] || (phase_q[Match] && !needs_victim);
      phase_q[Decide] <= phase_q[Select];
      phase_q[Update] <= phase_q[Decide];
      phase_q[Clear] <= clearing;

      write_q <= clearing || (phase_q[Update] && found_q);
      reply_TVALID <= phase_q[Decide] || (cleared && replying_q) || (reply_TVALID && !reply_TREADY);
      command_TREADY <= (reply_TVALID && reply_TREADY) || (cleared && !replying_q);
    end
  end
endmodule

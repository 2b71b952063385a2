// Job: keep the last changes of one link's training state, each with its time.
// It has no reset: what led up to a PERST is worth seeing after it.
// Latency: a change is kept after two cycles, and a row is shown after one.
module ds_link_history
  import ds_diagnostics_pkg::*;
(
    input  logic                                   clk_i,
    input  logic         [                   47:0] time_i,
    input  link_state_t                            state_i,
    output logic         [                   31:0] count_o,  // Change n is in row n % HistoryRows.
    input  logic                                   show_i,
    input  logic         [$clog2(HistoryRows)-1:0] row_i,
    output history_row_t                           shown_o
);
  localparam logic [5:0] DetectQuiet = 6'h00;
  localparam logic [5:0] DetectActive = 6'h01;

  (* ram_style = "distributed" *) logic [$bits(history_row_t)-1:0] rows[HistoryRows];
  // verilator lint_off PROCASSINIT
  logic [$bits(link_state_t)-1:0] state_q = '1, kept_q = '1;
  logic [31:0] count_q = '0;
  // verilator lint_on PROCASSINIT

  assign count_o = count_q;

  always_ff @(posedge clk_i) begin
    automatic link_state_t state = state_i;
    // With no partner these two alternate every 12 ms, and would push out how the link was lost.
    if (state.ltssm == DetectActive) state.ltssm = DetectQuiet;
    state_q <= state_i.reset ? link_state_t'{reset: 1'b1, default: '0} : state;

    if (state_q != kept_q) begin
      rows[count_q[$clog2(HistoryRows)-1:0]] <= {state_q, time_i};
      kept_q                                 <= state_q;
      count_q                                <= count_q + 1'b1;
    end
    if (show_i) shown_o <= rows[row_i];
  end
endmodule

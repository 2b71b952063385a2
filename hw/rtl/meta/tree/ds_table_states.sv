// Job: write the states of the table's lines, and say whether a beat of them that was read can be
// believed: a read may pass any write that had not landed when it was asked for.
// Latency: one cycle to judge, and two to write. The job stays in hand that long.
module ds_table_states
  import ds_axi_pkg::beat_t;
  import ds_dma_pkg::*;
  import ds_tree_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        off_i,
    input  placed_job_t job_i,  // The one in hand.
    // Its beat, if that was read for it.
    input  logic        load_i,
    input  beat_t       states_i,
    input  logic [7:0]  landed_before_i,
    output line_word_t  word_o,
    output logic        stale_o,
    // A change to the state of the job's line, or of eight lines for ClearLines.
    input  logic        write_i,
    input  line_word_t  word_i,
    input  logic        in_beat_i,  // The beat that was last loaded is that line's.
    output logic        write_ready_o,
    output dma_small_t  write_o,
    input  logic        write_taken_i,
    input  logic        acknowledged_i,
    output logic [7:0]  landed_o,
    output logic        busy_o
);
  // The number of the last write to each group of eight lines. An old one can only cost another read.
  logic [7:0] stamps[64], written_q;
  logic [5:0] group, loaded_group_q;
  line_word_t [3:0] words_q;
  line_word_t word_q;
  logic writing_q, in_beat_q;

  assign group = job_i.line[8:3];
  assign word_o = words_q[job_i.line[1:0]];
  assign write_ready_o = !writing_q && !write_o.valid;
  assign busy_o = writing_q || written_q != landed_o;

  always_ff @(posedge clk_i) begin
    if (load_i) begin
      automatic logic [7:0] age = written_q - stamps[group];
      automatic logic [7:0] unseen = written_q - landed_before_i;
      words_q        <= states_i;
      stale_o        <= age < unseen;
      loaded_group_q <= group;
    end

    if (write_taken_i) write_o.valid <= 1'b0;
    {writing_q, word_q, in_beat_q} <= {write_i, word_i, in_beat_i};
    if (writing_q) begin
      automatic logic clears = job_i.job.op == ClearLines;
      write_o <= '{
          valid: 1'b1,
          two_beats: clears,
          dwords: clears ? '1 : 4'd1 << job_i.line[1:0],
          beat_addr: state_beat(job_i),
          data: {LinesCleared{word_q}}
      };
      stamps[group] <= written_q + 1'b1;
      written_q <= written_q + 1'b1;
      if (in_beat_q) words_q[job_i.line[1:0]] <= word_q;
      else if (group == loaded_group_q || clears) stale_o <= 1'b1;
    end
    if (off_i) stale_o <= 1'b1;
    if (acknowledged_i) landed_o <= landed_o + 1'b1;
    if (!rst_ni) begin
      writing_q     <= 1'b0;
      write_o.valid <= 1'b0;
      written_q     <= '0;
      landed_o      <= '0;
      stale_o       <= 1'b1;
    end
  end
endmodule

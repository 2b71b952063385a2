// Job: find where a job's line and that line's state lie in host memory, and fetch the state.
// A run of jobs whose states share a beat needs only one read.
// Latency: seven cycles a job, and the host's read, for up to 16 jobs at once, in order.
// Backpressure: sources are served lowest first.
module ds_table_finder
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
#(
    localparam int Sources = 6
) (
    input  logic               clk_i,
    input  logic               rst_ni,
    input  table_layout_t      layout_i,
    input  table_step_t        step_i,
    input  logic               off_i,
    input  table_job_t         job_i[Sources],
    output logic [Sources-1:0] job_ready_o,  // Only in the cycle after it was taken.
    input  logic [7:0]         landed_i,  // Counts the states written that any later read sees.
    input  logic               forget_i,  // The next job must read.
    output dma_read_t          read_o,
    input  logic               read_ready_i,
    input  dma_beat_t          beat_i,
    output placed_job_t        placed_o,
    output logic               was_read_o,  // Else its beat is that of the job before.
    output logic [7:0]         landed_before_o,
    output beat_t              states_o,
    input  logic               placed_taken_i,
    output logic               moving_o,
    output logic               busy_o
);
  localparam int Depth = 16;

  typedef enum logic [2:0] {
    Idle,
    Folding,
    Numbering,
    MappingState,
    MappingLine,
    Placing,
    Issuing
  } state_e;

  typedef struct packed {
    placed_job_t placed;
    logic        reads;
    logic [7:0]  landed;
  } pending_t;

  state_e state_q;
  table_job_t job_q;
  pending_t issued, pending;
  data_t answer;
  node_index_t line_q;
  page_t chunk_page, state_page_q, line_page_q;
  logic [25:0] page_q;  // Of the table: first the state's, then the line's.
  logic [12:0] within_q;
  logic [22:0] last_beat_q;
  logic [Sources-1:0] offered;
  logic room, remembers_q, same_beat_q, issuing;

  assign issuing = state_q == Issuing && room && !read_o.valid;
  assign issued = '{
          placed: '{
              job: {issuing, job_q[$bits(job_q)-2:0]},
              line: line_q[10:0],
              line_page: line_page_q,
              state_page: state_page_q
          },
          reads: !(same_beat_q && remembers_q) && job_q.op != ClearLines && !off_i,
          landed: landed_i
      };
  assign placed_o = {
    pending.placed.job.ticket.valid && (!pending.reads || answer.valid),
    pending.placed[$bits(placed_o)-2:0]
  };
  assign was_read_o = pending.reads;
  assign landed_before_o = pending.landed;
  assign states_o = answer.data;
  assign moving_o = !(state_q inside {Idle, Issuing}) || issuing;
  assign busy_o = state_q != Idle || pending.placed.job.ticket.valid;

  always_comb for (int c = 0; c < Sources; c++) offered[c] = job_i[c].ticket.valid;

  ds_ram #(
      .Width($bits(page_t)),
      .Depth(2 ** $bits(step_i.chunk))
  ) u_chunks (
      .clk_i,
      .write_i(step_i.map),
      .write_addr_i(step_i.chunk),
      .write_data_i(step_i.page),
      .read_i(state_q inside {MappingState, MappingLine}),
      .read_addr_i(12'(page_q >> layout_i.chunk_shift)),
      .read_data_o(chunk_page)
  );
  ds_fifo #(
      .T(pending_t),
      .Depth(Depth)
  ) u_pending (
      .clk_i,
      .rst_ni,
      .in_i(issued),
      .ready_o(room),
      .out_o(pending),
      .ready_i(placed_taken_i)
  );
  // A read that failed gives zeros, which are no state.
  ds_fifo #(
      .T(data_t),
      .Depth(Depth),
      .NeverFull(1'b1)
  ) u_answers (
      .clk_i,
      .rst_ni,
      .in_i({beat_i.valid, beat_i.error ? '0 : beat_i.data}),
      .ready_o(),
      .out_o(answer),
      .ready_i(placed_taken_i && pending.reads)
  );

  always_ff @(posedge clk_i) begin
    job_ready_o <= lowest(offered) & {Sources{state_q == Idle}};
    if (read_ready_i) read_o.valid <= 1'b0;
    if (state_q inside {MappingState, MappingLine}) begin
      within_q <= page_q[12:0] & ~(13'h1FFF << layout_i.chunk_shift);
    end
    unique case (state_q)
      Idle:
      if (offered != '0) begin
        for (int c = Sources - 1; c >= 0; c--) if (offered[c]) job_q <= job_i[c];
        state_q <= Folding;
      end
      Folding: begin
        automatic node_index_t line = job_q.ticket.index[31:7] & layout_i.mask;
        line_q  <= 26'(line) < layout_i.lines ? line : line & (layout_i.mask >> 1);
        state_q <= Numbering;
      end
      Numbering: begin
        page_q      <= 26'(line_q[24:10]);
        same_beat_q <= line_q[24:2] == last_beat_q;
        last_beat_q <= line_q[24:2];
        state_q     <= MappingState;
      end
      MappingState: begin
        page_q  <= 26'(line_q) + 26'(layout_i.first_page);
        state_q <= MappingLine;
      end
      MappingLine: begin
        state_page_q <= chunk_page + page_t'(within_q);
        state_q      <= Placing;
      end
      Placing: begin
        line_page_q <= chunk_page + page_t'(within_q);
        state_q     <= Issuing;
      end
      default:
      if (issuing) begin
        read_o <= '{valid: issued.reads, id: '0, beats: 9'd1, beat_addr: state_beat(issued.placed)};
        remembers_q <= job_q.op != ClearLines && !off_i;
        state_q <= Idle;
      end
    endcase
    if (forget_i || off_i || !rst_ni) remembers_q <= 1'b0;
    if (!rst_ni) begin
      state_q      <= Idle;
      read_o.valid <= 1'b0;
    end
  end
endmodule

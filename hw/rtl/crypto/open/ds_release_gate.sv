// Job: let a block's plaintext out to its destination only after its check beat was all zeros.
// RULE 2: this is the one way out for plaintext. The beats of a block that failed are dropped here.
// Latency: two cycles between blocks, then one beat a cycle.
// Backpressure: stalls with the destination. A block is reported once it has got there.
module ds_release_gate
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_crypto_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic       hmb_lost_i,
    input  read_plan_t plan_i,
    input  outcome_e   outcome_i,
    output logic       plan_ready_o,
    input  data_t      beat_i,
    output logic       beat_ready_o,
    output dma_block_t host_block_o,
    input  logic       host_block_ready_i,
    output data_t      host_data_o,
    input  logic       host_data_ready_i,
    input  dma_done_t  host_done_i,
    output ram_write_t chip_write_o,
    input  logic       chip_write_ready_i,
    output logic       loading_o,  // plan_i is for secure memory, which has beats to take.
    output data_t      load_beat_o,
    input  logic       load_beat_ready_i,
    output opened_t    opened_o,
    input  logic       opened_ready_i
);
  typedef enum logic [2:0] {
    Checking,
    Routing,
    ToTheHost,
    ToTheChip,
    Dropping,
    Reporting
  } state_e;

  typedef struct packed {
    opened_t opened;
    logic    in_dma;
  } report_t;

  typedef struct packed {
    logic              valid;
    logic [7:0]        number;
    ds_axi_pkg::beat_t data;
  } chip_beat_t;

  state_e state_q;
  chip_beat_t chip_beat;
  outcome_e outcome_q;
  report_t report_in, report;
  logic [7:0] beat_q;
  logic authentic_q, in_dma_q, report_room, host_room, dma_done, dma_failed, moved, last, reporting;
  logic chip_room, to_memory_q, ended;

  assign moved = beat_i.valid && beat_ready_o;
  assign last = beat_q == 8'((is_short(plan_i.kind) ? ShortBeats : BlockBeats) - 1);
  assign ended = state_q == Reporting && !chip_beat.valid;
  assign plan_ready_o = ended && report_room;
  assign loading_o = to_memory_q && (state_q == ToTheChip || chip_beat.valid);
  assign load_beat_o = '{valid: chip_beat.valid && to_memory_q, data: chip_beat.data};
  assign chip_write_o = '{
          valid: chip_beat.valid && !to_memory_q,
          addr: {plan_i.pages.first[11:0], chip_beat.number},
          strb: '1,
          data: chip_beat.data
      };
  assign report_in = '{
          opened: '{
              valid: ended,
              slot: plan_i.slot,
              outcome: outcome_q,
              to_host: plan_i.to == ToHost,
              row: plan_i.row,
              block: plan_i.position[31:0]
          },
          in_dma: in_dma_q
      };
  assign reporting = report.opened.valid && (!report.in_dma || dma_done) && !opened_o.valid;

  always_comb begin
    unique case (state_q)
      Checking: beat_ready_o = !host_block_o.valid;
      ToTheHost: beat_ready_o = host_room;
      ToTheChip: beat_ready_o = chip_room;
      Dropping: beat_ready_o = 1'b1;
      default: beat_ready_o = 1'b0;
    endcase
  end

  ds_fifo #(
      .T(data_t),
      .Depth(16)
  ) u_host_data (
      .clk_i,
      .rst_ni,
      .in_i({state_q == ToTheHost && beat_i.valid, beat_i.data}),
      .ready_o(host_room),
      .out_o(host_data_o),
      .ready_i(host_data_ready_i)
  );
  ds_fifo #(
      .T(chip_beat_t)
  ) u_chip_data (
      .clk_i,
      .rst_ni,
      .in_i({state_q == ToTheChip && beat_i.valid, beat_q, beat_i.data}),
      .ready_o(chip_room),
      .out_o(chip_beat),
      .ready_i(to_memory_q ? load_beat_ready_i : chip_write_ready_i)
  );
  ds_fifo #(
      .T(report_t),
      .Depth(8)
  ) u_reports (
      .clk_i,
      .rst_ni,
      .in_i(report_in),
      .ready_o(report_room),
      .out_o(report),
      .ready_i(reporting)
  );
  ds_fifo #(
      .T(logic [1:0]),
      .Depth(16),
      .NeverFull(1'b1)
  ) u_dma_results (
      .clk_i,
      .rst_ni,
      .in_i({host_done_i.valid && host_done_i.writer == WriteData, host_done_i.error}),
      .ready_o(),
      .out_o({dma_done, dma_failed}),
      .ready_i(reporting && report.in_dma)
  );

  always_ff @(posedge clk_i) begin
    if (host_block_ready_i) host_block_o.valid <= 1'b0;
    unique case (state_q)
      Checking:
      if (moved) begin
        authentic_q <= beat_i.data == '0;
        state_q     <= Routing;
      end
      Routing: begin
        outcome_q <= outcome_i;
        in_dma_q  <= 1'b0;
        beat_q    <= '0;
        state_q   <= Dropping;
        to_memory_q <= plan_i.to != ToClient;
        if (outcome_i != Good) state_q <= Reporting;
        else if (!authentic_q) outcome_q <= Forged;
        else if (plan_i.to == ToHmb && hmb_lost_i) outcome_q <= Unavailable;
        else if (plan_i.to inside {ToClient, ToMemory, ToMemoryAsIs}) state_q <= ToTheChip;
        else if (plan_i.to != ToNowhere) begin
          host_block_o <= '{valid: 1'b1, pages: plan_i.pages};
          in_dma_q     <= 1'b1;
          state_q      <= ToTheHost;
        end
      end
      Reporting: if (plan_ready_o) state_q <= Checking;
      default:
      if (moved) begin
        beat_q <= beat_q + 1'b1;
        if (last) state_q <= Reporting;
      end
    endcase

    if (opened_ready_i) opened_o.valid <= 1'b0;
    if (reporting) begin
      opened_o <= report.opened;
      if (report.in_dma && dma_failed) opened_o.outcome <= DmaFailed;
    end
    if (!rst_ni) begin
      state_q            <= Checking;
      host_block_o.valid <= 1'b0;
      opened_o.valid     <= 1'b0;
    end
  end
endmodule

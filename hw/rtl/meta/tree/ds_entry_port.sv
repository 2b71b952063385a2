// Job: read or write one 32-byte entry in place: on chip, in the table, or the root.
// Latency: about eight cycles on chip, with up to 32 host accesses in flight. Results keep their
// order, and every access sees all writes before it.
// Backpressure: sources are served lowest first. Results cannot be refused.
module ds_entry_port
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_dma_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
#(
    localparam int Sources = 3
) (
    input  logic               clk_i,
    input  logic               rst_ni,
    input  logic               hmb_lost_i,
    input  logic               no_tree_i,
    input  entry_access_t      access_i[Sources],
    output logic [Sources-1:0] access_ready_o,
    // What a put takes its entry from.
    input  append_t            appended_i,  // Or a replayed record, with its key for a slot.
    input  sealed_t            sealed_node_i,
    input  entry_t             firmware_entry_i,
    output ram_write_t         chip_write_o,
    output ram_read_t          chip_read_o,
    input  data_t              chip_data_i,
    output small_dma_req_t     host_req_o,
    input  dma_rsp_t           host_rsp_i,
    output entry_result_t      result_o,
    output logic               hmb_failed_o,
    output logic               moving_o,
    output logic               busy_o
);
  typedef enum logic [2:0] {
    Idle,
    Sourcing,
    Acting,
    SecondBeat,
    Gathering,
    Queueing
  } state_e;

  typedef struct packed {
    entry_result_t result;
    logic          in_table;
  } pending_t;

  state_e state_q;
  entry_access_t access_q;
  entry_t root_q, entry_q, appended_entry, node_entries[CleanSlots];
  dma_small_t host_write_q;
  dma_read_t host_read_q;
  dma_beat_t host_beat;
  pending_t pending_in, pending;
  logic [15:0] written_pages_q;
  logic [5:0] unwritten_q, written_q;
  logic room, second_q, answered_half_q, answer_failed_q, answering, finishing, wrote, acknowledged;
  logic host_beat_ready;
  logic [3:0] page_hash;

  assign host_beat = host_rsp_i.beat;
  assign host_req_o = '{read: host_read_q, beat_ready: host_beat_ready, write: host_write_q};
  assign page_hash = access_q.page[3:0] ^ access_q.number[3:0];
  assign wrote = host_write_q.valid && host_rsp_i.write_ready;
  assign acknowledged = host_rsp_i.done.valid;
  assign pending_in = '{
          result: '{
              valid: state_q == Queueing && !host_write_q.valid && !host_read_q.valid,
              put: access_q.put,
              to: access_q.from,
              outcome: access_q.outcome,
              entry: entry_q
          },
          in_table: access_q.place == AtTable
      };
  assign host_beat_ready = pending.result.valid && pending.in_table && !pending.result.put;
  assign answering = host_beat.valid && host_beat_ready;
  assign finishing = pending.result.valid &&
      (!pending.in_table || (pending.result.put ? written_q != '0 : answering && answered_half_q));
  assign moving_o = state_q != Idle || result_o.valid;
  assign busy_o = moving_o || pending.result.valid;

  always_comb begin
    automatic logic untaken = state_q == Idle && room;
    for (int c = 0; c < Sources; c++) begin
      access_ready_o[c] = untaken;
      untaken &= !access_i[c].valid;
    end
  end

  ds_ram #(
      .Width($bits(entry_t)),
      .Depth(RingSlots),
      .Style("ultra")
  ) u_appended_entries (
      .clk_i,
      .write_i(appended_i.valid),
      .write_addr_i(appended_i.slot),
      .write_data_i(appended_i.entry),
      .read_i(state_q == Sourcing),
      .read_addr_i(access_q.put ? slot_id_t'(access_q.from.id) : slot_id_t'(access_q.page)),
      .read_data_o(appended_entry)
  );
  ds_fifo #(
      .T(pending_t),
      .Depth(32),
      .NeverFull(1'b1)
  ) u_pending (
      .clk_i,
      .rst_ni,
      .in_i(pending_in),
      .ready_o(room),
      .out_o(pending),
      .ready_i(finishing)
  );

  always_ff @(posedge clk_i) begin
    chip_write_o.valid <= 1'b0;
    chip_read_o.valid  <= 1'b0;
    if (host_rsp_i.write_ready) host_write_q.valid <= 1'b0;
    if (host_rsp_i.read_ready) host_read_q.valid <= 1'b0;
    if (unwritten_q == '0) written_pages_q <= '0;

    unique case (state_q)
      Idle:
      if (room) begin
        for (int c = Sources - 1; c >= 0; c--) begin
          if (access_i[c].valid) begin
            access_q <= access_i[c];
            state_q  <= Sourcing;
          end
        end
      end
      Sourcing: state_q <= Acting;
      Acting: begin
        automatic entry_t entry = access_q.from.asker == ByFirmware ? firmware_entry_i :
            access_q.from.asker == ByCleaner ? node_entries[access_q.from.id[3:0]] : appended_entry;
        automatic ram_addr_t addr = {access_q.page[11:0], access_q.number, 1'b0};
        automatic logic [43:0] host_addr = {access_q.page, access_q.number, 1'b0};
        entry_q <= entry;
        state_q <= Queueing;
        unique case (access_q.place)
          AtChip: begin
            chip_write_o <= '{valid: access_q.put, addr: addr, strb: '1, data: entry[127:0]};
            chip_read_o  <= '{valid: !access_q.put, addr: addr};
            state_q      <= SecondBeat;
          end
          AtTable:
          if (hmb_lost_i) begin
            access_q.place   <= AtNowhere;
            access_q.outcome <= Unavailable;
          end else if (access_q.put) begin
            host_write_q <= '{
                valid: 1'b1,
                two_beats: 1'b1,
                dwords: '1,
                beat_addr: host_addr,
                data: entry
            };
          end else if (written_pages_q[page_hash]) begin
            state_q <= Acting;  // A read can pass a write that the bridge has not acknowledged.
          end else host_read_q <= '{valid: 1'b1, id: '0, beats: 9'd2, beat_addr: host_addr};
          AtRoot:
          if (no_tree_i) entry_q <= '{stored: 1'b1, default: '0};
          else if (access_q.put) root_q <= entry;
          else entry_q <= root_q;
          AtNowhere: entry_q <= '{stored: 1'b1, default: '0};
          default: ;
        endcase
      end
      SecondBeat: begin
        chip_write_o.valid   <= access_q.put;
        chip_write_o.addr[0] <= 1'b1;
        chip_write_o.data    <= entry_q.tag;
        chip_read_o.valid    <= !access_q.put;
        chip_read_o.addr[0]  <= 1'b1;
        second_q             <= 1'b0;
        state_q              <= access_q.put ? Queueing : Gathering;
      end
      Gathering:
      if (chip_data_i.valid) begin
        entry_q[128*second_q+:128] <= chip_data_i.data;
        second_q                   <= 1'b1;
        if (second_q) state_q <= Queueing;
      end
      default: if (pending_in.result.valid) state_q <= Idle;
    endcase

    if (sealed_node_i.valid) node_entries[sealed_node_i.slot.id[3:0]] <= sealed_node_i.entry;
    if (wrote) written_pages_q[page_hash] <= 1'b1;
    unwritten_q <= unwritten_q + 6'(wrote) - 6'(acknowledged);
    written_q <= written_q + 6'(acknowledged) -
        6'(finishing && pending.in_table && pending.result.put);

    hmb_failed_o   <= acknowledged && host_rsp_i.done.error;
    result_o.valid <= 1'b0;
    if (finishing) result_o <= pending.result;
    if (answering) begin
      automatic entry_t low_half = 256'(host_beat.data);
      answered_half_q <= !answered_half_q;
      answer_failed_q <= host_beat.error || (!is_entry(low_half) && !no_tree_i);
      result_o.entry  <= {host_beat.data, result_o.entry.tag};
      if (answered_half_q && (answer_failed_q || host_beat.error)) begin
        result_o.outcome <= Unavailable;
        hmb_failed_o     <= 1'b1;
      end
    end
    if (!rst_ni) begin
      state_q            <= Idle;
      root_q             <= '0;
      unwritten_q        <= '0;
      written_q          <= '0;
      answered_half_q    <= 1'b0;
      chip_write_o.valid <= 1'b0;
      chip_read_o.valid  <= 1'b0;
      host_write_q.valid <= 1'b0;
      host_read_q.valid  <= 1'b0;
      result_o.valid     <= 1'b0;
      hmb_failed_o       <= 1'b0;
    end
  end
endmodule

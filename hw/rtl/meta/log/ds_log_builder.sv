// Job: gather records into log blocks, in two pages that take turns, and have each block sealed.
// A block closes when it is full, or someone waits for it. While the SSD has little else to write,
// it also closes once it is a batch, or 4 to 8 ms old.
// Latency: three cycles a record.
// Backpressure: while a closed block waits for room, no write may be admitted: the sealer works in
// order, and writes ahead of that block could fill the open one.
module ds_log_builder
  import ds_axi_pkg::beat_t;
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_log_pkg::*;
(
    input  logic          clk_i,
    input  logic          rst_ni,
    input  logic [47:0]   time_i,
    input  meta_control_t control_i,
    input  log_step_t     step_i,
    input  new_record_t   record_i,
    output logic          record_ready_o,
    input  logic          hurry_i,
    input  logic          even_empty_i,  // A block is wanted for its header's sake.
    input  logic          ssd_running_dry_i,
    input  ring_ptr_t     batch_i,
    input  progress_t     durable_i,
    input  logic          slot_available_i,
    input  slot_id_t      slot_i,
    output ram_write_t    page_o,
    output seal_job_t     job_o,
    input  logic          job_ready_i,
    input  logic          sealed_i,
    output block_t        mirror_o,  // Of the block that is being sealed.
    output position_t     head_o,  // The number of the open block.
    output position_t     needed_o,  // One past the last closed block that has a record.
    output position_t     stated_o,  // The horizon in the last header.
    output logic [7:0]    open_slots_o,
    output ring_ptr_t     closed_o,  // Where the open block starts.
    output logic          empty_o,
    output logic          blocking_o,
    output logic          idle_o
);
  localparam int PatienceBit = 20;

  typedef enum logic [1:0] {
    Idle,
    Heads,
    Body,
    Header
  } state_e;

  typedef enum logic [1:0] {
    None,
    Waiting,
    Offered,
    Sealing
  } closed_e;

  typedef struct packed {
    logic [7:0]  beats;
    logic [7:0]  records;
    logic [12:0] journal;
    nonce_t      base_nonce;
  } contents_t;

  state_e state_q;
  closed_e closed_q;
  contents_t open_q, sealing_q;
  log_header_t header;
  record_head_t head, even_head_q;
  position_t number_q;
  block_t index_q;
  logic [7:0] pair_beat_q;
  logic [2:0] header_beat_q;
  logic [1:0] age_q;
  logic page_q, tick_q, wraps_q, ripe_q, frozen, full, odd, closing;

  assign frozen = control_i.frozen;
  assign header = '{
          reserved: '0,
          journal: 32'(sealing_q.journal),
          count: 32'(sealing_q.records),
          base_nonce: sealing_q.base_nonce,
          durable: 64'(durable_i.number),
          horizon: 64'(durable_i.horizon),
          unlock_id: control_i.unlock_id
      };
  assign head = '{
          kind: record_i.kind,
          nonce_low: record_i.nonce[NonceLowBits-1:0],
          block: record_i.block,
          reserved: '0
      };
  assign full = open_q.records == 8'(LogRecords);
  assign odd = open_q.records[0];
  assign empty_o = open_q.records == '0;
  assign closing = state_q == Idle && closed_q == None && !frozen &&
      (even_empty_i || (!empty_o && (full || hurry_i || ripe_q)));
  assign record_ready_o = state_q == Body || (state_q == Idle && (frozen || control_i.lab.no_log));
  assign blocking_o = closed_q inside {Waiting, Offered};
  assign idle_o = state_q == Idle && closed_q == None;

  function automatic ram_write_t page_write(logic page, logic [7:0] beat, beat_t data);
    return '{valid: 1'b1, addr: 20'({page, beat}), strb: '1, data: data};
  endfunction

  always_ff @(posedge clk_i) begin
    page_o.valid <= 1'b0;
    tick_q       <= time_i[PatienceBit];
    if (empty_o) age_q <= '0;
    else if (tick_q != time_i[PatienceBit] && !age_q[1]) age_q <= age_q + 1'b1;
    ripe_q  <= ssd_running_dry_i && (age_q[1] || ring_ptr_t'(open_slots_o) >= batch_i);
    wraps_q <= index_q + 1'b1 == control_i.log_blocks;

    unique case (state_q)
      Idle:
      if (closing) begin
        closed_q  <= Waiting;
        sealing_q <= open_q;
        number_q  <= head_o;
        head_o    <= head_o + 1'b1;
        if (!empty_o) needed_o <= head_o + 1'b1;
        closed_o <= closed_o + ring_ptr_t'(open_slots_o);
        page_q <= !page_q;
        open_q <= '{
            beats: 8'(HeaderBeats),
            records: '0,
            journal: open_q.journal + 13'(open_slots_o),
            base_nonce: '0
        };
        pair_beat_q <= 8'(HeaderBeats);
        open_slots_o <= '0;
      end else if (closed_q == Waiting && slot_available_i && !frozen) begin
        header_beat_q <= '0;
        state_q       <= Header;
      end else if (record_i.valid && !record_ready_o && !full) state_q <= Heads;
      Heads: begin
        page_o <= page_write(page_q, pair_beat_q, odd ? {head, even_head_q} : 128'(head));
        even_head_q <= head;
        open_q.beats <= pair_beat_q + 8'd1 + 8'(odd);
        if (empty_o) open_q.base_nonce <= record_i.nonce;
        state_q <= Body;
      end
      Body: begin
        page_o         <= page_write(page_q, open_q.beats, record_i.body);
        open_q.beats   <= open_q.beats + 1'b1;
        open_q.records <= open_q.records + 1'b1;
        if (odd) pair_beat_q <= pair_beat_q + 8'(PairBeats);
        if (record_i.kind != RecordTrim) open_slots_o <= open_slots_o + 1'b1;
        state_q <= Idle;
      end
      default: begin
        page_o        <= page_write(!page_q, 8'(header_beat_q), header[128*header_beat_q+:128]);
        header_beat_q <= header_beat_q + 1'b1;
        if (header_beat_q == 3'd1) stated_o <= durable_i.horizon;
        if (header_beat_q == 3'(HeaderBeats - 1)) begin
          job_o <= '{
              valid: 1'b1,
              filled: 9'(sealing_q.beats),
              slot: '{client: ForLog, id: slot_i},
              kind: KindLog,
              position: number_q,
              pages: '{offset: '0, second: '0, first: page_t'(!page_q)},
              block: control_i.log_start[0] + index_q,
              default: '0
          };
          mirror_o <= control_i.log_start[1] + index_q;
          index_q <= wraps_q ? '0 : index_q + 1'b1;
          closed_q <= Offered;
          state_q <= Idle;
        end
      end
    endcase

    if (job_o.valid && job_ready_i) begin
      job_o.valid <= 1'b0;
      closed_q    <= Sealing;
    end
    if (sealed_i) closed_q <= None;
    if (step_i.restart) begin
      {head_o, needed_o, stated_o} <= {3{step_i.number}};
      index_q                      <= step_i.index;
    end
    if (!rst_ni) begin
      state_q                      <= Idle;
      closed_q                     <= None;
      closed_o                     <= '0;
      page_q                       <= 1'b0;
      open_q                       <= '{beats: 8'(HeaderBeats), default: '0};
      pair_beat_q                  <= 8'(HeaderBeats);
      open_slots_o                 <= '0;
      {head_o, needed_o, stated_o} <= '0;
      page_o.valid                 <= 1'b0;
      job_o.valid                  <= 1'b0;
    end
  end
endmodule

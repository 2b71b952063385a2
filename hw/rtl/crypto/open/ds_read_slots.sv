// Job: remember each read slot's plan, entry and sum, and offer it once it has all three.
// A data block is read while its entry is looked up; a node after, as its entry says where it is.
// A block is hashed as it arrives, under the key in use. If its entry then names the earlier key,
// it is hashed again, and waits for that sum.
// Latency: five cycles. Slots are offered in the order in which they became ready.
module ds_read_slots
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_ssd_pkg::*;
  import ds_crypto_pkg::*;
  import ds_gcm_pkg::*;
  import ds_gcm_kernel_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  key_state_t  keys_i,
    input  read_plan_t  plan_i,
    input  slot_entry_t entry_i,
    input  logic        sum_valid_i,
    input  mac_sum_t    sum_i,
    output logic        sum_ready_o,
    output ssd_req_t    fetch_o,
    input  logic        fetch_ready_i,
    output logic        rehash_o,  // Of the slot in ready_plan_o.
    input  logic        rehash_ready_i,
    output logic [ReadPages-1:0] earlier_o,
    output logic        ready_valid_o,
    output read_plan_t  ready_plan_o,
    output outcome_e    ready_outcome_o,
    output entry_t      ready_entry_o,
    output ghash_t      ready_sum_o,
    input  logic        ready_taken_i
);
  typedef struct packed {
    outcome_e outcome;
    entry_t   entry;
  } found_t;

  typedef struct packed {
    logic       valid;
    read_page_t page;
  } slot_ref_t;

  read_plan_t plans[ReadPages];
  found_t found[ReadPages];
  ghash_t sums[ReadPages];
  logic [ReadPages-1:0] half_q;
  slot_ref_t part_q, complete_q, complete;
  ssd_req_t fetch_q;
  read_page_t planned, entry_page;
  logic alone_q;  // No other part will come.
  logic held_q, judging_q, rehashed_q, needs_rehash;

  assign planned = read_page(plan_i.slot);
  assign entry_page = read_page(entry_i.slot);
  assign sum_ready_o = !entry_i.valid;
  assign needs_rehash = keys_i.has_earlier && !rehashed_q && ready_outcome_o == Good &&
      !is_short(ready_plan_o.kind) && is_earlier(ready_entry_o, keys_i.key_bit);

  ds_fifo #(
      .T(slot_ref_t),
      .Depth(ReadPages),
      .NeverFull(1'b1)
  ) u_complete (
      .clk_i,
      .rst_ni,
      .in_i(complete_q),
      .ready_o(),
      .out_o(complete),
      .ready_i(!held_q)
  );
  ds_fifo #(
      .T(ssd_req_t),
      .Depth(FetchSlots + 1),
      .NeverFull(1'b1)
  ) u_fetches (
      .clk_i,
      .rst_ni,
      .in_i(fetch_q),
      .ready_o(),
      .out_o(fetch_o),
      .ready_i(fetch_ready_i)
  );

  always_ff @(posedge clk_i) begin
    judging_q <= complete.valid && !held_q;
    if (judging_q) {rehash_o, ready_valid_o} <= {needs_rehash, !needs_rehash};
    if (ready_taken_i) {held_q, ready_valid_o} <= '0;
    if (rehash_o && rehash_ready_i) begin
      earlier_o[read_page(ready_plan_o.slot)] <= 1'b1;
      {held_q, rehash_o}                      <= '0;
    end
    if (complete.valid && !held_q) begin
      held_q          <= 1'b1;
      rehashed_q      <= earlier_o[complete.page];
      ready_plan_o    <= plans[complete.page];
      ready_outcome_o <= found[complete.page].outcome;
      ready_entry_o   <= found[complete.page].entry;
      ready_sum_o     <= sums[complete.page];
    end

    complete_q.valid <= 1'b0;
    if (part_q.valid) begin
      automatic logic completes = alone_q || half_q[part_q.page] || earlier_o[part_q.page];
      half_q[part_q.page] <= !completes;
      complete_q          <= '{valid: completes, page: part_q.page};
    end

    part_q.valid  <= 1'b0;
    fetch_q.valid <= 1'b0;
    if (entry_i.valid || sum_valid_i) begin
      automatic read_page_t page = entry_i.valid ? entry_page : sum_i.slot;
      automatic logic fetches = entry_i.valid && entry_i.fetch;
      automatic logic on_ssd = entry_i.outcome == Good && entry_i.entry.stored;
      if (entry_i.valid) found[page] <= '{outcome: entry_i.outcome, entry: entry_i.entry};
      else sums[page] <= sum_i.sum;
      part_q <= '{valid: 1'b1, page: page};
      alone_q <= fetches && !on_ssd;
      fetch_q <= '{
          valid: fetches && on_ssd,
          op: SsdRead,
          fua: 1'b0,
          last: 1'b1,
          slot: entry_i.slot,
          block: entry_i.block
      };
    end

    if (plan_i.valid) begin
      plans[planned]     <= plan_i;
      earlier_o[planned] <= 1'b0;
    end
    if (!rst_ni) begin
      half_q           <= '0;
      earlier_o        <= '0;
      held_q           <= 1'b0;
      judging_q        <= 1'b0;
      rehash_o         <= 1'b0;
      ready_valid_o    <= 1'b0;
      part_q.valid     <= 1'b0;
      complete_q.valid <= 1'b0;
      fetch_q.valid    <= 1'b0;
    end
  end
endmodule

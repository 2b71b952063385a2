// Job: make tickets of the lookups and of a replay's records, and hand each its result.
// A read's lookup of a block that has not retired goes straight to the entry port.
// Backpressure: the reads' lookups go before the journal's.
module ds_ticket_sources
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
(
    input  logic          clk_i,
    input  logic          rst_ni,
    input  logic          paused_i,
    input  lookup_req_t   lookup_req_i[LookupPorts],
    output lookup_rsp_t   lookup_rsp_o[LookupPorts],
    output ticket_t       lookup_o,
    input  logic          lookup_ready_i,
    output entry_access_t access_o,
    input  logic          access_ready_i,
    input  replayed_t     replayed_i,
    output replayed_rsp_t replayed_rsp_o,
    output ticket_t       replay_o,
    input  logic          replay_ready_i,
    input  append_t       appended_i,
    output append_t       kept_o,  // For the entry port to keep until its put.
    input  entry_result_t result_i
);
  lookup_req_t lookup;
  ticket_t ticket;
  logic port, room;

  assign port = !lookup_req_i[ReadLookups].valid;
  assign lookup = lookup_req_i[port];
  assign ticket = '{
          valid: lookup.valid && !lookup.appended,
          put: 1'b0,
          dirties: 1'b0,
          from: sender(ByLookup, request_id_t'({port, lookup.tag})),
          level: KindData,
          index: lookup.block
      };
  assign access_o = '{
          valid: lookup.valid && lookup.appended,
          put: 1'b0,
          from: ticket.from,
          outcome: Good,
          place: AtAppend,
          number: '0,
          page: page_t'(lookup.slot)
      };

  for (genvar p = 0; p < LookupPorts; p++) begin : g_port
    assign lookup_rsp_o[p] = '{
            ready: port == p &&
                (p == ReadLookups && lookup_req_i[p].appended ? access_ready_i : room),
            paused: paused_i,
            found: '{
                valid: result_i.valid && result_i.to.asker == ByLookup &&
                    result_i.to.id[PortedTagBits-1] == p,
                tag: lookup_tag_t'(result_i.to.id),
                outcome: result_i.outcome,
                entry: result_i.entry
            }
        };
  end

  // The ring is empty during a replay, so a record's entry can lie where an append's would.
  assign replay_o = '{
          valid: replayed_i.valid,
          put: 1'b1,
          dirties: 1'b1,
          from: sender(ByReplay, request_id_t'(replayed_i.key)),
          level: KindData,
          index: replayed_i.block
      };
  assign replayed_rsp_o = '{
          ready: replay_ready_i,
          applied: result_i.valid && result_i.to.asker == ByReplay,
          key: replay_key_t'(result_i.to.id)
      };

  always_comb begin
    kept_o = appended_i;
    if (replayed_i.valid) begin
      {kept_o.valid, kept_o.slot, kept_o.entry} = {1'b1, slot_id_t'(replayed_i.key), replayed_i.entry};
    end
  end

  ds_fifo #(
      .T(ticket_t),
      .Depth(32)
  ) u_lookups (
      .clk_i,
      .rst_ni,
      .in_i(ticket),
      .ready_o(room),
      .out_o(lookup_o),
      .ready_i(lookup_ready_i)
  );
endmodule

// Job: seal and open single blocks for firmware, through the same engines as all others.
// Latency: that of the engines and the SSD. One block at a time.
module ds_firmware_blocks
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_buffer_pkg::*;
  import ds_crypto_pkg::*;
  import ds_control_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  block_req_t req_i,
    output block_rsp_t rsp_o,
    output seal_req_t  seal_req_o,
    input  seal_rsp_t  seal_rsp_i,
    output open_req_t  open_req_o,
    input  open_rsp_t  open_rsp_i
);
  localparam entry_t InTheTrailer = '{stored: 1'b1, default: '0};

  sealed_t sealed;
  opened_t opened;
  outcome_e outcome_q;
  logic sealing_q, planning_q, entering_q, copying_q, idle_q, got_entry_q;

  assign sealed = seal_rsp_i.sealed;
  assign opened = open_rsp_i.opened;
  assign rsp_o = '{
          idle: idle_q,
          outcome: outcome_q,
          got_entry: got_entry_q,
          entry: req_i.seal ? sealed.entry : open_rsp_i.trailer
      };

  // Firmware leaves the registers alone until the block is idle again.
  assign seal_req_o.sealed_ready = 1'b1;
  assign seal_req_o.job = '{
          valid: sealing_q,
          filled: is_short(req_i.kind) ? 9'(ShortBeats) : 9'(BlockBeats),
          store: !req_i.loopback,
          fua: !req_i.cached,
          slot: FirmwareSlot,
          kind: req_i.kind,
          position: req_i.position,
          block: req_i.address,
          default: '0
      };
  assign open_req_o.opened_ready = 1'b1;
  assign open_req_o.plan = '{
          valid: planning_q,
          slot: FirmwareSlot,
          to: req_i.check_only ? ToNowhere : ToClient,
          row: '0,
          kind: req_i.kind,
          position: req_i.position,
          pages: '0
      };
  assign open_req_o.entry = '{
          valid: entering_q,
          fetch: !req_i.loopback,
          block: req_i.address,
          slot: FirmwareSlot,
          outcome: Good,
          entry: is_short(req_i.kind) ? InTheTrailer : req_i.entry
      };
  // The self-test opens what it sealed, without an SSD.
  assign open_req_o.copy = '{valid: copying_q, from: FirmwareSlot, to: FirmwareSlot};

  always_ff @(posedge clk_i) begin
    if (seal_rsp_i.job_ready) sealing_q <= 1'b0;
    if (open_rsp_i.plan_ready) planning_q <= 1'b0;
    if (open_rsp_i.entry_ready) entering_q <= 1'b0;
    if (open_rsp_i.copied) copying_q <= 1'b0;
    if (planning_q && open_rsp_i.plan_ready) {entering_q, copying_q} <= {1'b1, req_i.loopback};
    if (req_i.go) begin
      sealing_q  <= req_i.seal;
      planning_q <= !req_i.seal;
      outcome_q  <= Good;
      idle_q     <= 1'b0;
    end
    // Either entry stays for a cycle more.
    got_entry_q <= sealed.valid || (opened.valid && is_short(req_i.kind));
    if (opened.valid) outcome_q <= opened.outcome;
    if (seal_rsp_i.stored && seal_rsp_i.store_failed) outcome_q <= Unreadable;
    if (opened.valid || seal_rsp_i.stored || (sealed.valid && req_i.loopback)) idle_q <= 1'b1;
    if (!rst_ni) begin
      {sealing_q, planning_q, entering_q, copying_q} <= '0;
      idle_q <= 1'b1;
    end
  end
endmodule

// Job: carry out firmware's tree operations, and count dirty nodes so that a sweep can end early.
// Latency: a sweep takes about ten cycles a set until it has found every dirty node of its level.
module ds_tree_upkeep
  import ds_format_pkg::*;
  import ds_common_pkg::*;
  import ds_crypto_pkg::*;
  import ds_meta_pkg::*;
  import ds_tree_pkg::*;
  import ds_cache_kernel_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_ni,
    input  meta_control_t  control_i,
    input  tree_step_t     step_i,
    input  logic           off_i,
    output ticket_t        ticket_o,
    input  logic           ticket_ready_i,
    input  entry_result_t  result_i,
    output logic           command_valid_o,
    output cache_command_t command_o,
    input  logic           command_done_i,
    input  cache_command_t asked_i,  // By anyone.
    input  logic           reply_valid_i,
    input  cache_reply_t   reply_i,
    input  logic [4:0]     free_cleans_i,
    input  logic           cleans_idle_i,
    input  logic           still_i,  // No node or ticket moves.
    output logic           got_o,  // result_i is firmware's get.
    output logic           failed_o,
    output logic           idle_o
);
  localparam int ChipSets = ds_params_pkg::CacheKib / 4 / ds_params_pkg::CacheWays;
  localparam int KeptForParents = 4;

  typedef enum logic [2:0] {
    Get,
    Put,
    Drop,
    WriteBack,
    Forget,
    Touch
  } op_e;

  typedef enum logic [2:0] {
    Idle,
    Offering,
    Awaiting,
    Settling,
    Commanding,
    Sweeping
  } state_e;

  state_e state_q;
  op_e op;
  kind_t level;
  block_t index;
  logic [15:0] dirty_q[8], set_q;
  logic evicted_q, awaited;

  assign op = op_e'(step_i.op);
  assign level = step_i.level;
  assign index = step_i.index;
  assign awaited = result_i.valid && result_i.to.asker == ByFirmware;
  assign got_o = awaited && !result_i.put;
  assign idle_o = state_q == Idle;
  assign command_valid_o = state_q == Commanding;
  assign ticket_o = '{
          valid: state_q == Offering,
          put: op == Put,
          dirties: op != Get,
          from: sender(ByFirmware, '0),
          level: level,
          index: index
      };
  assign command_o = '{
          pad: '0,
          clean_levels: '1,
          flag: 1'b0,
          op: op == Drop ? OpDrop : op == Forget ? OpConfigure : OpSweep,
          level: op == Forget ? control_i.tree.top_level : level,
          index: op == WriteBack ? 25'(set_q) : index[24:0]
      };

  always_ff @(posedge clk_i) begin
    unique case (state_q)
      Idle:
      if (step_i.go) begin
        failed_o <= 1'b0;
        set_q    <= '0;
        unique case (op)
          Get, Put, Touch: state_q <= Offering;
          WriteBack: state_q <= Sweeping;
          default: state_q <= Settling;
        endcase
      end
      Offering: if (ticket_ready_i) state_q <= Awaiting;
      Awaiting:
      if (awaited) begin
        failed_o <= result_i.outcome != Good;
        state_q  <= Idle;
      end
      Settling: if (still_i) state_q <= Commanding;
      Commanding:
      if (command_done_i) begin
        if (!evicted_q) set_q <= set_q == 16'(ChipSets - 1) ? '0 : set_q + 1'b1;
        state_q <= op == WriteBack ? Sweeping : Idle;
      end
      default:
      if (off_i || control_i.frozen) begin
        failed_o <= 1'b1;
        state_q  <= Idle;
      end else if (dirty_q[level] == '0) begin
        if (cleans_idle_i) state_q <= Idle;
      end else if (free_cleans_i > 5'(KeptForParents + 1)) state_q <= Commanding;
    endcase

    if (reply_valid_i) begin
      automatic logic evicts = reply_i.result == ResEvict;
      automatic kind_t changed = evicts ? reply_i.level : asked_i.level;
      evicted_q <= evicts;
      if (evicts || reply_i.dirtied) begin
        dirty_q[changed] <= dirty_q[changed] + (asked_i.op == OpLookup ? 16'd1 : '1);
      end
      if (asked_i.op == OpConfigure) for (int n = 0; n < 8; n++) dirty_q[n] <= '0;
    end
    if (!rst_ni) begin
      state_q  <= Idle;
      failed_o <= 1'b0;
    end
  end
endmodule

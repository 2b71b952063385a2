// Job: GHASH as sums of data * H^exponent, one sum for each slot. The RTL twin of hls/mac.
// Latency: 6 cycles whatever the key or data, at one term a cycle, in any slot order.
// Backpressure: the multiplier never stalls. A term is admitted only if the queue could hold its
//               sum. A term accepted with a hash key, or before it, still uses the previous key.
module mac (
    input  logic                     ap_clk,
    input  logic                     ap_rst_n,
    input  logic [127:0]             hash_key_TDATA,
    input  logic                     hash_key_TVALID,
    output logic                     hash_key_TREADY,
    input  ds_gcm_kernel_pkg::mac_term_t term_TDATA,
    input  logic                     term_TVALID,
    output logic                     term_TREADY,
    output ds_gcm_kernel_pkg::mac_sum_t  sum_TDATA,
    output logic                     sum_TVALID,
    input  logic                     sum_TREADY
);
  import ds_gcm_kernel_pkg::*;

  localparam int MaxExponent = 258;
  localparam int Stages = 4;  // The table of powers, then the multiplier.
  localparam int QueueDepth = 32;
  localparam logic [127:0] One = 128'h80;

  typedef logic [$clog2(QueueDepth)-1:0] place_t;

  typedef enum logic [1:0] {
    Wipe,       // After reset: overwrite every memory, leaving the powers of the zero key.
    Run,
    Multiply,   // Start H^exponent_q * H.
    AwaitPower  // Store it as the next power.
  } phase_e;

  typedef struct packed {
    logic       last;
    logic       first;
    logic [7:0] slot;
  } route_t;

  phase_e phase_q;
  logic [8:0] exponent_q;
  logic table_q;  // The half of powers_mem with the newest key's powers.
  logic [Stages-1:0] active_q;  // Bit n: stage n's output is new.
  logic [Stages-1:0] is_term_q;  // ... and is a term, not a power.
  route_t [Stages-1:0] route_q;
  logic [127:0] data_q, power_q, product;
  place_t written_q, sent_q;

  logic [127:0] powers_mem[1024];
  (* ram_style = "distributed" *) logic [127:0] sums_mem[256];
  (* ram_style = "distributed" *) mac_sum_t queue_mem[QueueDepth];

  logic load_key, accept, wiping, power_ready, send;
  assign load_key = hash_key_TVALID && hash_key_TREADY;
  assign accept = term_TVALID && term_TREADY;
  assign wiping = phase_q == Wipe;
  assign power_ready = active_q[Stages-1] && !is_term_q[Stages-1];
  assign send = sent_q != written_q && !wiping && (!sum_TVALID || sum_TREADY);

  // data_q is busy with a term when a key arrives beside one, so the key waits here.
  logic [127:0] hash_key_q;

  always_ff @(posedge ap_clk) begin
    if (!ap_rst_n || load_key) hash_key_q <= ap_rst_n ? hash_key_TDATA : '0;
  end

  always_ff @(posedge ap_clk) begin
    if (accept || phase_q != Run) begin
      data_q  <= phase_q == Run ? term_TDATA.data : hash_key_q;
      power_q <= powers_mem[phase_q == Run ? {table_q ^ term_TDATA.earlier, term_TDATA.exponent} :
          {table_q, exponent_q}];
    end
    if (wiping || power_ready) begin
      powers_mem[{table_q, exponent_q+9'd1}] <= !wiping ? product : exponent_q == '1 ? One : '0;
    end
  end

  ds_gf128_multiplier u_multiplier (
      .clk_i    (ap_clk),
      .enable_i (active_q[2:0]),
      .a_i      (data_q),
      .b_i      (power_q),
      .product_o(product)
  );

  // The sums are in LUT RAM, read and written in one cycle, so terms need no forwarding.
  always_ff @(posedge ap_clk) begin
    if (!ap_rst_n || send) sum_TDATA <= ap_rst_n ? queue_mem[sent_q] : '0;
    if (is_term_q[Stages-1] || wiping) begin
      automatic route_t route = route_q[Stages-1];
      automatic logic [127:0] sum = wiping ? '0 : route.first ? product :
          product ^ sums_mem[route.slot];
      sums_mem[route.slot] <= sum;
      if (route.last) queue_mem[written_q] <= '{slot: route.slot, sum: sum};
    end
  end

  always_ff @(posedge ap_clk) begin
    if (!ap_rst_n) begin
      phase_q <= Wipe;
      exponent_q <= '0;
      table_q <= 1'b0;
      active_q <= '0;
      is_term_q <= '0;
      route_q <= '0;
      written_q <= '0;
      sent_q <= '0;
      hash_key_TREADY <= 1'b0;
      term_TREADY <= 1'b0;
      sum_TVALID <= 1'b0;
    end else if (term_TVALID || hash_key_TVALID || !term_TREADY || sum_TVALID ||
                 is_term_q != '0 || written_q != sent_q) begin
      hash_key_TREADY <= phase_q == Run && !load_key;
      term_TREADY <= phase_q == Run && !load_key &&
          place_t'(written_q - sent_q) < place_t'(QueueDepth - Stages - 2);
      sum_TVALID <= send || (sum_TVALID && !sum_TREADY);
      if (send) sent_q <= sent_q + 1'b1;
      if (is_term_q[Stages-1] && route_q[Stages-1].last) written_q <= written_q + 1'b1;
      route_q <= {route_q[Stages-2:0], term_TDATA.last, term_TDATA.first, term_TDATA.slot};
      active_q <= {active_q[Stages-2:0], accept || phase_q == Multiply};
      is_term_q <= {is_term_q[Stages-2:0], accept};

      unique case (phase_q)
        Wipe: begin
          // The multiplier runs on zeros, and the last route walks the sums and the queue.
          active_q <= {table_q, exponent_q} == '1 ? '0 : 4'b0111;
          route_q[Stages-1] <= '{last: 1'b1, first: 1'b1, slot: exponent_q[7:0]};
          written_q <= written_q + 1'b1;
          {table_q, exponent_q} <= {table_q, exponent_q} + 10'd1;
          if ({table_q, exponent_q} == '1) phase_q <= Run;
        end
        Run: begin
          exponent_q <= '0;
          if (load_key) begin
            table_q <= !table_q;
            phase_q <= Multiply;
          end
        end
        Multiply: phase_q <= AwaitPower;
        AwaitPower: begin
          if (power_ready) begin
            exponent_q <= exponent_q + 9'd1;
            phase_q <= exponent_q == 9'(MaxExponent - 1) ? Run : Multiply;
          end
        end
      endcase
    end
  end

  logic unused_pad;
  assign unused_pad = ^term_TDATA.pad;
endmodule

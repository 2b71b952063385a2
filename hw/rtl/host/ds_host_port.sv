// Job: decode the host's accesses to BAR0 and BAR4, and firmware's reads of their registers.
// Latency: under ten cycles a beat, for every address outside the window of secure memory. What is
// not mapped reads as zeros.
// Backpressure: one beat at a time.
module ds_host_port
  import ds_axi_pkg::beat_t;
  import ds_common_pkg::*;
  import ds_host_pkg::*;
(
    input  logic             clk_i,
    input  logic             rst_ni,
    input  ds_axi_pkg::req_t req_i,
    output ds_axi_pkg::rsp_t rsp_o,
    input  peek_req_t        peek_i,
    output peek_rsp_t        peek_o,
    output word_access_t     access_o,
    output logic             nvme_o,  // Which block access_o is for.
    output logic             doorbell_o,
    output logic             management_o,
    output logic             loan_o,
    input  logic             word_valid_i,
    input  logic [31:0]      word_i,
    input  beat_t            counters_i,
    input  beat_t            region_i,
    input  beat_t            trace_i,
    input  beat_t            tap_i,
    output window_access_t   window_o,
    input  data_t            window_answer_i,
    output logic             busy_o
);
  typedef enum logic [2:0] {
    Idle,
    Writing,
    Asking,
    Waiting,
    Looking,
    InWindow,
    Answering
  } state_e;

  typedef enum logic [3:0] {
    Nothing,
    Nvme,
    Doorbells,
    Management,
    Counters,
    Regions,
    Trace,
    Tap,
    Loan
  } area_e;

  function automatic area_e area_of(ds_axi_pkg::addr_t addr);
    logic [14:0] offset = addr[14:0];
    if (addr[29:16] == 14'h2001) return Tap;
    if (addr[29:4] == 26'h2002000) return Loan;
    if (addr[27:15] != '0) return Nothing;
    if (!addr[29]) return offset[14:6] == '0 ? Nvme : offset[14:12] == 1 ? Doorbells : Nothing;
    if (offset[14:6] == '0) return Management;
    if (offset[14:10] == 5'h04) return Counters;
    if (offset[14:12] == 2) return Regions;
    return offset[14:12] == 4 ? Trace : Nothing;
  endfunction

  function automatic logic in_window(ds_axi_pkg::addr_t addr);
    return addr[29:28] == '1;
  endfunction

  state_e state_q;
  area_e area_q;
  ds_axi_pkg::addr_t write_addr, read_addr;
  beat_t write_data, beat_q;
  logic [15:0] write_strb;
  logic [15:4] addr_q;
  logic [1:0] dword_q, wait_q;
  logic write_valid, read_valid, read_narrow, narrow_q, answer_ready, peeking_q;

  ds_axi_target u_target (
      .clk_i,
      .rst_ni,
      .req_i,
      .rsp_o,
      .write_valid_o(write_valid),
      .write_addr_o(write_addr),
      .write_strb_o(write_strb),
      .write_data_o(write_data),
      .write_ready_i((state_q == Writing && dword_q == 2'd3) ||
                     (window_answer_i.valid && window_o.write)),
      .read_valid_o(read_valid),
      .read_addr_o(read_addr),
      .read_narrow_o(read_narrow),
      .read_ready_i(state_q == Idle && !write_valid),
      .answer_valid_i(state_q == Answering && !peeking_q),
      .answer_error_i(1'b0),
      .answer_data_i(beat_q),
      .answer_ready_o(answer_ready)
  );

  assign nvme_o       = access_o.valid && area_q == Nvme;
  assign doorbell_o   = access_o.valid && area_q == Doorbells;
  assign management_o = access_o.valid && area_q == Management;
  assign loan_o       = access_o.valid && area_q == Loan;
  assign busy_o       = state_q != Idle;
  assign peek_o.valid = state_q == Answering && peeking_q;
  assign peek_o.word  = beat_q[32*peek_i.offset[3:2]+:32];

  always_ff @(posedge clk_i) begin
    access_o.valid <= 1'b0;
    unique case (state_q)
      Idle:
      if (write_valid) begin
        area_q  <= area_of(write_addr);
        addr_q  <= 12'(write_addr[11:4]);
        dword_q <= '0;
        state_q <= in_window(write_addr) ? InWindow : Writing;
        window_o <= {in_window(write_addr), 1'b1, write_addr[27:4], write_strb, write_data};
      end else if (read_valid) begin
        area_q   <= area_of(read_addr);
        addr_q   <= read_addr[15:4];
        dword_q  <= read_narrow ? read_addr[3:2] : '0;
        narrow_q <= read_narrow;
        beat_q   <= '0;
        state_q  <= in_window(read_addr) ? InWindow : Asking;
        {window_o.valid, window_o.write} <= {in_window(read_addr), 1'b0};
        {window_o.page, window_o.beat} <= read_addr[27:4];
      end else if (peek_i.valid) begin
        area_q <= area_of(ds_axi_pkg::addr_t'({peek_i.management, 12'd0, peek_i.offset, 2'b00}));
        {addr_q, dword_q} <= peek_i.offset[15:2];
        {narrow_q, peeking_q} <= '1;
        beat_q <= '0;
        state_q <= Asking;
      end
      InWindow:
      if (window_answer_i.valid) begin
        window_o.valid <= 1'b0;
        beat_q         <= window_answer_i.data;
        state_q        <= window_o.write ? Idle : Answering;
      end
      Writing: begin
        access_o <= '{
            valid: write_strb[4*dword_q+:4] == '1,
            write: 1'b1,
            addr: {16'd0, addr_q, dword_q, 2'b00},
            data: write_data[32*dword_q+:32]
        };
        dword_q <= dword_q + 1'b1;
        if (dword_q == 2'd3) state_q <= Idle;
      end
      Asking: begin
        access_o.valid <= area_q inside {Nvme, Management, Loan};
        access_o.write <= 1'b0;
        access_o.addr  <= {16'd0, addr_q, dword_q, 2'b00};
        wait_q         <= '1;
        state_q        <= area_q inside {Nvme, Management, Loan} ? Waiting : Looking;
      end
      Waiting:
      if (word_valid_i) begin
        beat_q[32*dword_q+:32] <= word_i;
        dword_q                <= dword_q + 1'b1;
        state_q                <= narrow_q || dword_q == 2'd3 ? Answering : Asking;
      end
      Looking: begin
        wait_q <= wait_q - 1'b1;
        if (area_q == Counters) beat_q <= counters_i;
        if (area_q == Regions) beat_q <= region_i;
        if (area_q == Trace) beat_q <= trace_i;
        if (area_q == Tap) beat_q <= tap_i;
        if (wait_q == '0) state_q <= Answering;
      end
      default: if (answer_ready || peeking_q) {state_q, peeking_q} <= {Idle, 1'b0};
    endcase
    if (!rst_ni) begin
      state_q        <= Idle;
      peeking_q      <= 1'b0;
      access_o.valid <= 1'b0;
      window_o.valid <= 1'b0;
    end
  end
endmodule

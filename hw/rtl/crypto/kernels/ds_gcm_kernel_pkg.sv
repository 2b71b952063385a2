// What travels on the streams of aes_ctr and mac, for both the RTL twins and the HLS builds.
// Byte 0 of a key, block or nonce is bits 7:0. The last field of a struct starts at bit 0.
package ds_gcm_kernel_pkg;

  typedef struct packed {
    logic         bypass;   // Pass the data through unchanged.
    logic [14:0]  user;     // Returned with the response.
    logic [15:0]  counter;
    logic [95:0]  nonce;
    logic [127:0] data;
  } aes_request_t;

  typedef struct packed {
    logic         bypass;
    logic [14:0]  user;
    logic [127:0] data;
  } aes_response_t;

  typedef struct packed {
    logic [3:0]   pad;
    logic         earlier;   // Use the hash key before the newest.
    logic         last;      // Emit the slot's sum.
    logic         first;     // Start the slot's sum afresh.
    logic [7:0]   slot;
    logic [8:0]   exponent;  // 0 to 258.
    logic [127:0] data;
  } mac_term_t;

  typedef struct packed {
    logic [7:0]   slot;
    logic [127:0] sum;
  } mac_sum_t;

endpackage

// Geometry and directory entries of the metadata caches.
package ds_cache_pkg;

  localparam int Ways = ds_params_pkg::CacheWays;
  localparam int WayBits = $clog2(Ways);
  localparam int CacheLines = ds_params_pkg::CacheKib / 4;  // Of each cache.
  localparam int CacheSets = CacheLines / Ways;
  localparam int RowBits = $clog2(2 * CacheSets);  // The leaf sets, then the inner sets.
  localparam logic [2:0] LeafLevel = 3'd1;

  typedef enum logic [2:0] {
    Free,
    Filling,
    Clean,
    Dirty,
    Cleaning,
    Bad
  } line_state_e;

  typedef struct packed {
    logic [2:0]  level;
    logic [24:0] index;
  } node_t;

  typedef logic [WayBits-1:0] way_t;
  typedef logic [Ways-1:0] ways_t;

  typedef struct packed {
    way_t        age;  // The policy's own.
    line_state_e state;
    node_t       node;
  } line_t;

  typedef line_t [Ways-1:0] set_t;

  // The XOR of the node's name taken `bits` at a time, which spreads every power-of-two stride.
  function automatic logic [15:0] fold(node_t node, int bits);
    logic [27:0] folded = '0;
    for (int shift = 0; bits > 0 && shift < 28; shift += bits) folded ^= node >> shift;
    return 16'(folded & ((28'd1 << bits) - 28'd1));
  endfunction

endpackage

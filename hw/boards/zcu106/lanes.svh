// How many lanes each bridge is built with.
`ifdef DS_HOST_X2
`define DS_HOST_LANES 2
`else
`define DS_HOST_LANES 4
`endif
`ifdef DS_SSD_X2
`define DS_SSD_LANES 2
`else
`define DS_SSD_LANES 4
`endif

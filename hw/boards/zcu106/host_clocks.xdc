# The PCIe reference clock from the edge connector.
create_clock -name host_refclk -period 10.000 [get_ports host_refclk_p]

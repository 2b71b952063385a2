# The PCIe reference clock from the FMC.
create_clock -name ssd_refclk -period 10.000 [get_ports ssd_refclk_p]

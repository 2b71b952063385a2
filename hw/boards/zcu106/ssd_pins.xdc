# DP0 to DP3 of HPC0, the FMC's first slot. A transceiver's pins take no I/O standard.
set_property PACKAGE_PIN V8 [get_ports ssd_refclk_p]
set_property PACKAGE_PIN V7 [get_ports ssd_refclk_n]

set_property PACKAGE_PIN R2 [get_ports {ssd_rx_p[0]}]
set_property PACKAGE_PIN R1 [get_ports {ssd_rx_n[0]}]
set_property PACKAGE_PIN R6 [get_ports {ssd_tx_p[0]}]
set_property PACKAGE_PIN R5 [get_ports {ssd_tx_n[0]}]

set_property PACKAGE_PIN U2 [get_ports {ssd_rx_p[1]}]
set_property PACKAGE_PIN U1 [get_ports {ssd_rx_n[1]}]
set_property PACKAGE_PIN T4 [get_ports {ssd_tx_p[1]}]
set_property PACKAGE_PIN T3 [get_ports {ssd_tx_n[1]}]

# board.tcl sources this file as Tcl, and sets `lanes`.
if {$lanes == 4} {
    set_property PACKAGE_PIN P4 [get_ports {ssd_rx_p[2]}]
    set_property PACKAGE_PIN P3 [get_ports {ssd_rx_n[2]}]
    set_property PACKAGE_PIN N6 [get_ports {ssd_tx_p[2]}]
    set_property PACKAGE_PIN N5 [get_ports {ssd_tx_n[2]}]

    set_property PACKAGE_PIN V4 [get_ports {ssd_rx_p[3]}]
    set_property PACKAGE_PIN V3 [get_ports {ssd_rx_n[3]}]
    set_property PACKAGE_PIN U6 [get_ports {ssd_tx_p[3]}]
    set_property PACKAGE_PIN U5 [get_ports {ssd_tx_n[3]}]
}

# The edge connector. A transceiver's pins take no I/O standard.
set_property PACKAGE_PIN AB8 [get_ports host_refclk_p]
set_property PACKAGE_PIN AB7 [get_ports host_refclk_n]

set_property PACKAGE_PIN AE2 [get_ports {host_rx_p[0]}]
set_property PACKAGE_PIN AE1 [get_ports {host_rx_n[0]}]
set_property PACKAGE_PIN AD4 [get_ports {host_tx_p[0]}]
set_property PACKAGE_PIN AD3 [get_ports {host_tx_n[0]}]

set_property PACKAGE_PIN AF4 [get_ports {host_rx_p[1]}]
set_property PACKAGE_PIN AF3 [get_ports {host_rx_n[1]}]
set_property PACKAGE_PIN AE6 [get_ports {host_tx_p[1]}]
set_property PACKAGE_PIN AE5 [get_ports {host_tx_n[1]}]

# board.tcl sources this file as Tcl, and sets `lanes`.
if {$lanes == 4} {
    set_property PACKAGE_PIN AG2 [get_ports {host_rx_p[2]}]
    set_property PACKAGE_PIN AG1 [get_ports {host_rx_n[2]}]
    set_property PACKAGE_PIN AG6 [get_ports {host_tx_p[2]}]
    set_property PACKAGE_PIN AG5 [get_ports {host_tx_n[2]}]

    set_property PACKAGE_PIN AJ2 [get_ports {host_rx_p[3]}]
    set_property PACKAGE_PIN AJ1 [get_ports {host_rx_n[3]}]
    set_property PACKAGE_PIN AH4 [get_ports {host_tx_p[3]}]
    set_property PACKAGE_PIN AH3 [get_ports {host_tx_n[3]}]
}

set_property -dict {PACKAGE_PIN L8 IOSTANDARD LVCMOS33 PULLTYPE PULLUP} [get_ports host_perst_n]
set_false_path -from [get_ports host_perst_n]

# The pins that every stage has.
set_property -dict {PACKAGE_PIN H9 IOSTANDARD LVDS} [get_ports clk_125_p]
set_property -dict {PACKAGE_PIN G9 IOSTANDARD LVDS} [get_ports clk_125_n]
create_clock -name clk_125 -period 8.000 [get_ports clk_125_p]

# Channel 2 of the CP2108.
set_property -dict {PACKAGE_PIN AL17 IOSTANDARD LVCMOS12} [get_ports uart_tx]
set_property -dict {PACKAGE_PIN AH17 IOSTANDARD LVCMOS12} [get_ports uart_rx]

set_property -dict {PACKAGE_PIN AL11 IOSTANDARD LVCMOS12} [get_ports {led[0]}]
set_property -dict {PACKAGE_PIN AL13 IOSTANDARD LVCMOS12} [get_ports {led[1]}]
set_property -dict {PACKAGE_PIN AK13 IOSTANDARD LVCMOS12} [get_ports {led[2]}]
set_property -dict {PACKAGE_PIN AE15 IOSTANDARD LVCMOS12} [get_ports {led[3]}]
set_property -dict {PACKAGE_PIN AM8 IOSTANDARD LVCMOS12} [get_ports {led[4]}]
set_property -dict {PACKAGE_PIN AM9 IOSTANDARD LVCMOS12} [get_ports {led[5]}]
set_property -dict {PACKAGE_PIN AM10 IOSTANDARD LVCMOS12} [get_ports {led[6]}]
set_property -dict {PACKAGE_PIN AM11 IOSTANDARD LVCMOS12} [get_ports {led[7]}]

# On the FMC, both active high.
set_property -dict {PACKAGE_PIN F17 IOSTANDARD LVCMOS18} [get_ports ssd_perst]
set_property -dict {PACKAGE_PIN J16 IOSTANDARD LVCMOS18} [get_ports second_slot_off]

set_false_path -from [get_ports uart_rx]
set_false_path -to [get_ports {uart_tx led[*] ssd_perst second_slot_off}]

# The ZCU106, with an FPGA Drive FMC on HPC0 and the SSD in its first slot.
set part xczu7ev-ffvc1156-2-e
set core_clock_pin u_clocks/u_core/O
set board_clock_pin u_clocks/u_board/O

source [file join $board_dir bridges.tcl]
source [file join $board_dir dram.tcl]
set dram_cell u_dram/u_ddr4

# For each bridge: its instance, PCIe block, and the channels of lanes 0 to 3.
set bridges {
    host {cell u_host/g_endpoint.u_xdma block X0Y0 channels {X0Y7 X0Y6 X0Y5 X0Y4}}
    ssd {cell u_ssd/g_root_port.u_xdma block X0Y1 channels {X0Y14 X0Y13 X0Y15 X0Y12}}
}

proc lanes_of {side} {
    return [string index [dict get $::links $side] end]
}

proc board_create_ip {side} {
    if {$side eq "dram"} {
        create_ip -vendor xilinx.com -library ip -name ddr4 -module_name ddr4_controller -dir .
        configure_ip [get_ips ddr4_controller] $::ddr4_controller
        return [get_ips ddr4_controller]
    }
    set name [dict get {host xdma_endpoint ssd xdma_root_port} $side]
    create_ip -vendor xilinx.com -library ip -name xdma -module_name $name -dir .
    set ip [get_ips $name]
    # Some versions put the block's type before its place.
    regexp {^(.*_)?} [get_property CONFIG.pcie_blk_locn $ip] prefix
    set block $prefix[dict get $::bridges $side block]
    set properties [concat $::bridge_mode [dict get $::link_properties [dict get $::links $side]] \
        $::either_bridge [set ::$name] [list pcie_blk_locn $block]]
    configure_ip $ip $properties [concat $::either_bridge_optional [set ::${name}_optional]]
    return $ip
}

proc board_side_clock_pin {side} {
    if {$side eq "dram"} {return $::dram_cell/c0_ddr4_ui_clk}
    return [dict get $::bridges $side cell]/axi_aclk
}

proc board_constrain {side} {
    if {$side eq "dram"} {
        source [file join $::board_dir dram_pins.tcl]
        set_false_path -through [must [get_pins $::dram_cell/sys_rst] "the reset of the DRAM"]
        return
    }
    set cell [dict get $::bridges $side cell]
    # The IP fixes its lanes in an order of its own, which the pins must override.
    set channels "REF_NAME == GTHE4_CHANNEL && NAME =~ $cell/*"
    set_property LOC {} [must [get_cells -hierarchical -filter $channels] "the channels of $cell"]
    set lanes [lanes_of $side]
    source [file join $::board_dir ${side}_pins.xdc]
    set_false_path -through [must [get_pins $cell/sys_rst_n] "the reset of $cell"]
}

# A design with its lanes on the wrong channels builds well, and never appears in lspci.
proc board_check_placement {side} {
    if {$side eq "dram"} return
    dict with ::bridges $side {}
    set filter "REF_NAME == PCIE40E4 && NAME =~ $cell/*"
    expect_site "the $side's PCIe block" [get_cells -hierarchical -filter $filter] PCIE40E4_$block
    foreach lane {0 1 2 3} channel $channels {
        if {$lane == [lanes_of $side]} break
        set nets [get_nets -segments -of_objects [get_ports "${side}_rx_p\[$lane\]"]]
        set found [get_cells -filter {REF_NAME == GTHE4_CHANNEL} -of_objects $nets]
        expect_site "the $side's lane $lane" $found GTHE4_CHANNEL_$channel
    }
}

# Builds a board's bitstream in the current directory: vivado -mode batch -source build.tcl
# bitstream.py writes settings.tcl there. docs/board-build.md says what a board.tcl must define.
source settings.tcl
source [file join [file dirname [info script]] checks.tcl]
source [file join $board_dir board.tcl]

set wanted_version 2025.2
set tool_version [version -short]
if {![string match $wanted_version* $tool_version]} {
    puts "WARNING: these scripts were written for Vivado $wanted_version, not $tool_version"
}
create_project -in_memory -part $part
# Without these, a card with no firmware or a lane on the wrong pin is only a warning.
set_msg_config -id {Synth 8-4445} -new_severity ERROR
set_msg_config -id {Vivado 12-1411} -new_severity ERROR

set ips [lmap side $sides {board_create_ip $side}]
foreach ip $ips {
    generate_target all $ip
    synth_ip $ip
}

read_verilog -sv $systemverilog
if {[llength $verilog]} {read_verilog $verilog}
set defines {}
foreach side $sides {lappend defines -verilog_define DS_[string toupper $side]}
dict for {side link} $links {
    if {[string match *x2 $link]} {lappend defines -verilog_define DS_[string toupper $side]_X2}
}
read_xdc [list [file join $board_dir pins.xdc]]
# An IP's own constraints look for its reference clock as soon as it is linked in.
foreach side $sides {
    set clocks [file join $board_dir ${side}_clocks.xdc]
    if {[file exists $clocks]} {read_xdc [list $clocks]}
}
synth_design -top ${board}_top -part $part -include_dirs [list $board_dir] \
    -generic CoreMhz=$core_mhz {*}$defines
foreach side $sides {board_constrain $side}

# Every path between these clocks ends in a synchronizer. One period of the fastest clock, the
# DRAM's, bounds it, so that the bits of a Gray count arrive in order, and data before its pointer.
set core_clock [clock_at $core_clock_pin]
foreach pin [lmap side $sides {board_side_clock_pin $side}] {
    set_max_delay -datapath_only 3.3 -from $core_clock -to [clock_at $pin]
    set_max_delay -datapath_only 3.3 -from [clock_at $pin] -to $core_clock
}
set_max_delay -datapath_only 4.0 -from [clock_at $board_clock_pin] -to $core_clock
set resets [get_pins -hierarchical -filter {NAME =~ *released_q_reg*/CLR}]
set_false_path -to [must $resets "the reset synchronizers"]
write_checkpoint -force synthesized.dcp

opt_design
place_design -directive ExtraTimingOpt
check_pins
foreach side $sides {board_check_placement $side}
phys_opt_design -directive AggressiveExplore
route_design -directive AggressiveExplore
if {[worst_slack -setup] < 0} {phys_opt_design -directive AggressiveExplore}
write_checkpoint -force routed.dcp

file mkdir reports
report_timing_summary -max_paths 20 -file reports/timing.txt
report_utilization -hierarchical -file reports/utilization.txt
report_cdc -details -file reports/cdc.txt
report_drc -file reports/drc.txt
report_io -file reports/io.txt
check_slack

set_property BITSTREAM.GENERAL.COMPRESS true [current_design]
write_bitstream -force dshield.bit
write_text result.txt "tool Vivado $tool_version\npart $part
setup_slack_ns [worst_slack -setup]\nhold_slack_ns [worst_slack -hold]"

# Stands in for `vivado -mode batch ... -source FILE`. It builds nothing: it checks files, ports
# and pins, and writes what it was asked to do to calls.txt. A command it lacks is an error.
#   STAND_IN_PORTS    a file of the top level's ports, for each set of defines
#   STAND_IN_VENDOR   the board's vendor/ folder
#   STAND_IN_SLACK    the worst setup slack
#   STAND_IN_IGNORES  IP properties that will not be set
#   STAND_IN_REFUSES  IP properties that are an error to set, and spoil the set that holds them
set calls [open calls.txt a]
fconfigure $calls -buffering line
set properties {}
set ports {}
set constraints {}
set synthesized 0

proc option {arguments name} {
    set at [lsearch -exact $arguments $name]
    return [expr {$at < 0 ? "" : [lindex $arguments $at+1]}]
}
proc options {arguments name} {
    return [lmap at [lsearch -all -exact $arguments $name] {lindex $arguments $at+1}]
}
proc command {name {body {}}} {
    proc $name args "puts \$::calls \[list $name {*}\$args\]\n$body"
}
proc exist {paths} {
    foreach path $paths {
        if {![file isfile $path]} {error "no file $path"}
    }
}
proc leave {path} {
    set file [open $path w]
    puts $file "made by a stand-in"
    close $file
}

foreach name {
    create_project set_msg_config generate_target synth_ip opt_design place_design phys_opt_design
    route_design set_false_path set_max_delay open_hw_manager connect_hw_server
    open_hw_target close_hw_manager create_bd_design apply_bd_automation validate_bd_design
    save_bd_design add_files
} {command $name}
foreach name {
    current_design current_project get_ips get_pins get_clocks get_nets get_files get_board_parts
    create_bd_cell make_wrapper
} {command $name {list [lindex $args end]}}
foreach name {timing_summary utilization cdc drc io} {
    command report_$name {leave [option $args -file]}
}
foreach name {write_checkpoint write_bitstream write_hw_platform} {
    command $name {leave [lindex $args end]}
}
command version {return 2025.2}
command create_ip {
    dict set ::properties [option $args -module_name] {
        CONFIG.pcie_blk_locn X0Y1 CONFIG.c_s_axi_num_read 8 CONFIG.xdma_axilite_slave true
    }
}
command read_verilog {exist [lindex $args end]}
command read_xdc {exist [lappend ::constraints {*}[lindex $args end]]}
command create_clock {if {$::synthesized} {error "the IP's constraints found no clock"}}
command get_hw_targets {return cable}
command get_hw_devices {lsearch -all -inline {xczu7_0 arm_dap_1} [lindex $args end]}
command program_hw_devices {exist [list [get_property PROGRAM.FILE [lindex $args 0]]]}

command synth_design {
    exist firmware.hex
    set file [open $::env(STAND_IN_PORTS)]
    set ::ports [dict get [read $file] [join [options $args -verilog_define] +]]
    close $file
    foreach path $::constraints {source $path}
    set ::synthesized 1
}

command get_ports {
    concat {*}[lmap pattern [lindex $args 0] {
        set found [lsearch -all -inline $::ports [string map {[ \\[ ] \\]} $pattern]]
        if {![llength $found]} {error "no port $pattern"}
        set found
    }]
}

command get_cells {
    set filter [option $args -filter]
    if {[set port [lindex [option $args -of_objects] 0 0]] ne {}} {
        set pin [get_property PACKAGE_PIN [list $port]]
        source [file join $::env(STAND_IN_VENDOR) channels.tcl]
        dict set ::properties $pin LOC [dict get $channels $pin]
        return $pin
    }
    if {[regexp {PCIE40E4.*g_(\w+)\.} $filter -> kind]} {
        dict set ::properties $kind LOC PCIE40E4_[get_property CONFIG.pcie_blk_locn xdma_$kind]
        return $kind
    }
    return cells
}

command set_property {
    set pairs [expr {[lindex $args 0] eq "-dict" ? [lindex $args 1] : [lrange $args 0 1]}]
    foreach name $::env(STAND_IN_REFUSES) {
        if {[dict exists $pairs $name]} {error "cannot set $name"}
    }
    foreach object [lindex $args 2] {
        dict for {name value} $pairs {
            if {$name ni $::env(STAND_IN_IGNORES)} {dict set ::properties $object $name $value}
        }
    }
}

proc get_property {name objects} {
    set object [lindex $objects 0]
    if {[dict exists $::properties $object $name]} {dict get $::properties $object $name}
}

command get_timing_paths {
    set slack [expr {"-setup" in $args ? $::env(STAND_IN_SLACK) : 0.01}]
    dict set ::properties path [list SLACK $slack STARTPOINT_PIN from_reg/C ENDPOINT_PIN to_reg/D]
    expr {"-slack_lesser_than" in $args && $slack >= 0 ? "" : "path"}
}

set script [option $argv -source]
set at [lsearch -exact $argv -tclargs]
set argv [expr {$at < 0 ? "" : [lrange $argv $at+1 end]}]
source $script

set file [open pins.txt a]
foreach port $ports {
    puts $file "$port [get_property PACKAGE_PIN [list $port]] [get_property IOSTANDARD [list $port]]"
}
close $file

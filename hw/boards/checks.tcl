# Vivado goes on after much that it should not. These make it stop.

proc write_text {path text} {
    set file [open $path w]
    puts $file $text
    close $file
}

# bitstream.py shows failure.txt, so that the cause is not lost in the log.
proc fail {message} {
    write_text failure.txt $message
    error $message
}

proc must {objects what} {
    if {![llength $objects]} {fail "Vivado finds nothing for $what"}
    return $objects
}

proc clock_at {pin} {
    return [must [get_clocks -of_objects [must [get_pins $pin] $pin]] "the clock at $pin"]
}

proc same_value {a b} {
    return [expr {[string equal -nocase $a $b] || ([string match 0x* $a] && $a == $b)}]
}

# An IP refuses the whole of a set if it refuses one property, so then it is given them singly.
proc set_all {ip properties vital} {
    if {![catch {set_property -dict $properties $ip}]} return
    catch {set_property -dict $vital $ip}
    dict for {name value} $properties {catch {set_property $name $value $ip}}
}

# An IP ignores a property that another one disables, so each is read back, and noted for the
# manifest. Only one that the card cannot work without stops the build.
proc configure_ip {ip properties {optional {}}} {
    set named {}
    set vital {}
    dict for {name value} $properties {
        dict set named CONFIG.$name $value
        if {$name ni $optional} {dict set vital CONFIG.$name $value}
    }
    set_all $ip $named $vital

    set wrong {}
    set record [open properties.txt a]
    dict for {name value} $properties {
        if {[catch {get_property CONFIG.$name $ip} kept]} {set kept {}}
        set held [same_value $value $kept]
        puts $record [join [list $ip $name $value $kept $held] \t]
        if {!$held && $name ni $optional} {append wrong "\n  $name is '$kept', not '$value'"}
    }
    close $record
    if {$wrong ne {}} {fail "$ip did not keep properties that the card needs:$wrong"}
}

proc expect_site {what cell site} {
    set found [get_property LOC [must $cell $what]]
    if {$found ne $site} {fail "$what is at '$found', not $site"}
}

proc check_pins {} {
    foreach port [get_ports *] {
        if {[get_property PACKAGE_PIN $port] eq {}} {fail "port $port has no pin"}
    }
}

proc worst_slack {kind} {
    return [get_property SLACK [must [get_timing_paths $kind -max_paths 1] "timing paths"]]
}

proc check_slack {} {
    set misses {}
    foreach kind {-setup -hold} {
        foreach path [get_timing_paths $kind -max_paths 10 -slack_lesser_than 0] {
            append misses [format "\n  %s %s ns: %s -> %s" [string range $kind 1 end] \
                {*}[lmap name {SLACK STARTPOINT_PIN ENDPOINT_PIN} {get_property $name $path}]]
        }
    }
    if {$misses eq {}} return
    set advice [expr {$::core_mhz > 125 ? "\nFor a slower card, build with CORE_MHZ=125." : ""}]
    fail "Timing is not met. The worst paths:$misses\nThe design is in [pwd]/routed.dcp.$advice"
}

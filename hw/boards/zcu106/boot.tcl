# Makes BOOT.BIN from dshield.bit, in the current directory. A Zynq's processor must load the
# bitstream from the SD card, so the image starts with the vendor's first-stage boot loader.
# Vivado describes the processor, and Vitis builds the loader for it.
source settings.tcl
source [file join $board_dir .. checks.tcl]

proc run {args} {
    if {[auto_execok [lindex $args 0]] eq {}} {
        fail "[lindex $args 0] is not on PATH. Install AMD Vitis and source its settings64.sh."
    }
    exec {*}$args >@stdout 2>@stdout
}

set board_part [get_board_parts -latest_file_version xilinx.com:zcu106:*]
must $board_part "the ZCU106's board files"
create_project -force processor processor -part [get_property PART_NAME $board_part]
set_property board_part $board_part [current_project]
create_bd_design processor
set cell [create_bd_cell -type ip -vlnv xilinx.com:ip:zynq_ultra_ps_e processor]
apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e -config {apply_board_preset 1} $cell
# The processor gets no bus into the card.
configure_ip $cell {PSU__USE__M_AXI_GP0 0 PSU__USE__M_AXI_GP1 0 PSU__USE__M_AXI_GP2 0}
validate_bd_design
save_bd_design
add_files [make_wrapper -top -files [get_files processor.bd]]
generate_target all [get_files processor.bd]
write_hw_platform -fixed -force processor.xsa

# xsct is deprecated, but some installations have it without Vitis's Python interface.
if {[auto_execok vitis] ne {} || [auto_execok xsct] eq {}} {
    write_text loader.py {
import os
import vitis

client = vitis.create_client()
client.set_workspace(os.path.abspath("loader"))
client.create_platform_component(
    name="processor", hw_design=os.path.abspath("processor.xsa"),
    cpu="psu_cortexa53_0", os="standalone",
).build()
vitis.dispose()
}
    run vitis -s loader.py
    set loader loader/processor/export/processor/sw/boot/fsbl.elf
} else {
    write_text loader.tcl {
        hsi generate_app -hw [hsi open_hw_design processor.xsa] -os standalone \
            -proc psu_cortexa53_0 -app zynqmp_fsbl -compile -sw fsbl -dir loader
    }
    run xsct loader.tcl
    set loader loader/executable.elf
}
if {![file exists $loader]} {fail "Vitis built no boot loader at [pwd]/$loader."}
write_text boot.bif "image: {
    \[bootloader, destination_cpu = a53-0\] $loader
    \[destination_device = pl\] dshield.bit
}"
run bootgen -arch zynqmp -image boot.bif -w -o BOOT.BIN

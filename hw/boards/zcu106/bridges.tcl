# The properties of the two XDMA bridges. docs/board-build.md names the sources.
# The card works whatever becomes of those listed as optional. Some cost speed, and some are only
# the means to a property that is checked.
set bridge_mode {
    functional_mode AXI_Bridge
    mode_selection Advanced
}
# The bus stays 128 bits wide, so half the link's rate is half the clock.
set link_properties {
    gen3x4 {pl_link_cap_max_link_width X4 pl_link_cap_max_link_speed 8.0_GT/s axisten_freq 250}
    gen2x4 {pl_link_cap_max_link_width X4 pl_link_cap_max_link_speed 5.0_GT/s axisten_freq 125}
    gen3x2 {pl_link_cap_max_link_width X2 pl_link_cap_max_link_speed 8.0_GT/s axisten_freq 125}
}
set either_bridge {
    axi_data_width 128_bit
    axi_addr_width 49
    axi_id_width 4
    s_axi_id_width 4
    en_gt_selection true
    plltype QPLL1
    dedicate_perst false
    sys_reset_polarity ACTIVE_LOW
    xdma_axilite_slave true
    en_bridge_slv true
    c_s_axi_num_read 32
    c_s_axi_num_write 32
    c_m_axi_num_read 32
    c_m_axi_num_write 32
    c_s_axi_supports_narrow_burst false
    comp_timeout 50ms
    include_baroffset_reg true
    axibar_num 1
    axibar_0 0x0000000000000000
    axibar2pciebar_0 0x0000000000000000
}
# Three of the four depths are read-only, at 8, in both public ZCU106 designs.
set either_bridge_optional {
    c_s_axi_num_read c_s_axi_num_write c_m_axi_num_read c_m_axi_num_write
    c_s_axi_supports_narrow_burst s_axi_id_width mode_selection en_gt_selection plltype
    pf0_base_class_menu pf0_sub_class_interface_menu
    pf0_class_code_base pf0_class_code_sub pf0_class_code_interface
}

# BAR0 is NVMe, BAR2 the bridge's own registers with the MSI-X table, and BAR4 management
# and secure memory.
# What the bridge leaves of BAR2 goes where the core has nothing.
# The outbound window is all of the host's memory below 2^48.
# User_Reset resets the bridge with its link. Nothing else frees an access begun as the link fell.
set xdma_endpoint {
    device_port_type PCI_Express_Endpoint_device
    select_quad GTH_Quad_224
    axibar_highaddr_0 0x0000FFFFFFFFFFFF
    dma_reset_source_sel User_Reset
    vendor_id 1234
    pf0_device_id D5D1
    pf0_subsystem_vendor_id 1234
    pf0_subsystem_id D5D1
    pf0_base_class_menu Mass_storage_controller
    pf0_sub_class_interface_menu Other_mass_storage_controller
    pf0_class_code_base 01
    pf0_class_code_sub 08
    pf0_class_code_interface 02
    pf0_class_code 010802
    pf0_bar0_enabled true
    pf0_bar0_64bit true
    pf0_bar0_scale Kilobytes
    pf0_bar0_size 128
    pciebar2axibar_0 0x0000000000000000
    pf0_bar2_enabled true
    pf0_bar2_64bit true
    pf0_bar2_scale Kilobytes
    pf0_bar2_size 128
    pciebar2axibar_2 0x0000000000080000
    pf0_bar4_enabled true
    pf0_bar4_64bit true
    pf0_bar4_prefetchable true
    pf0_bar4_scale Megabytes
    pf0_bar4_size 512
    pciebar2axibar_4 0x0000000020000000
    bar_indicator BAR_3:2
    bar0_indicator 0
    bar2_indicator 1
    pf0_interrupt_pin NONE
    pf0_msi_enabled false
    pf0_msix_enabled true
    pf0_msix_cap_table_size 01F
    pf0_msix_cap_table_bir BAR_3:2
    pf0_msix_cap_table_offset 00008000
    pf0_msix_cap_pba_bir BAR_3:2
    pf0_msix_cap_pba_offset 00008FE0
    xdma_num_usr_irq 8
}
# The host reads the MSI-X table's size and offsets from the capability, and prefers it to MSI.
set xdma_endpoint_optional {
    pf0_subsystem_vendor_id pf0_subsystem_id pf0_bar4_prefetchable bar0_indicator bar2_indicator
    pf0_interrupt_pin pf0_msi_enabled
    pf0_msix_cap_table_size pf0_msix_cap_table_offset pf0_msix_cap_pba_offset
}

# The outbound window is 1 MiB, which firmware aims at the SSD's BAR0. ECAM covers two buses.
# The FMC's traces are short, hence the loss profile.
set xdma_root_port {
    device_port_type Root_Port_of_PCI_Express_Root_Complex
    select_quad GTH_Quad_226
    axibar_highaddr_0 0x00000000000FFFFF
    pf0_device_id 9134
    pf0_base_class_menu Bridge_device
    pf0_sub_class_interface_menu PCI_to_PCI_bridge
    pf0_class_code_base 06
    pf0_class_code_sub 04
    pf0_class_code_interface 00
    pf0_class_code 060400
    pf0_bar0_enabled false
    dma_reset_source_sel Phy_Ready
    ins_loss_profile Chip-to-Chip
    INS_LOSS_NYQ 5
    type1_membase_memlimit_enable Enabled
    type1_prefetchable_membase_memlimit 64bit_Enabled
    BASEADDR 0x00000000
    HIGHADDR 0x001FFFFF
    msi_rx_pin_en true
}
set xdma_root_port_optional {
    pf0_device_id pf0_class_code ins_loss_profile INS_LOSS_NYQ type1_prefetchable_membase_memlimit
}

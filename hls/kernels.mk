# The sources of the three kernels, for KERNELS=rtl (the RTL twins) or KERNELS=hls (the C++).
#
#   KERNEL_SV      SystemVerilog, in compile order; needs ds_params_pkg before it
#   KERNEL_CPP     C++ to link into the simulator; needs ds_params.h on the include path
#   KERNEL_CFLAGS  flags for KERNEL_CPP; DS_AP_INCLUDE names the folder that holds ap_int.h

KERNELS ?= rtl
KERNEL_NAMES := aes_ctr mac meta_cache
KERNEL_HLS_DIR := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
KERNEL_RTL_DIR := $(abspath $(KERNEL_HLS_DIR)/../hw/rtl)

KERNEL_SV := $(KERNEL_RTL_DIR)/crypto/kernels/ds_gcm_kernel_pkg.sv \
    $(KERNEL_RTL_DIR)/meta/cache/ds_cache_kernel_pkg.sv

ifeq ($(KERNELS),rtl)
KERNEL_SV += $(KERNEL_RTL_DIR)/common/ds_kernel_variant_pkg.sv \
    $(patsubst %,$(KERNEL_RTL_DIR)/crypto/kernels/%.sv, ds_aes_pkg ds_aes_round ds_aes_key_schedule \
        ds_gf128_pkg ds_clmul32 ds_gf128_multiplier aes_ctr mac) \
    $(patsubst %,$(KERNEL_RTL_DIR)/meta/cache/%.sv, ds_cache_pkg ds_cache_policy_pkg \
        ds_cache_victim meta_cache)
KERNEL_CPP :=
KERNEL_CFLAGS :=
else ifeq ($(KERNELS),hls)
KERNEL_SV += $(patsubst %,$(KERNEL_HLS_DIR)/sim/%.sv, \
    ds_kernel_variant_pkg ds_hls_shell $(KERNEL_NAMES))
KERNEL_CPP := $(foreach name,$(KERNEL_NAMES),$(KERNEL_HLS_DIR)/$(name)/$(name).cpp) \
    $(KERNEL_HLS_DIR)/sim/kernels_dpi.cpp
KERNEL_CFLAGS := -I$(KERNEL_HLS_DIR)/sim -isystem$(DS_AP_INCLUDE) -Wno-unknown-pragmas
else
$(error KERNELS must be rtl or hls, not '$(KERNELS)')
endif

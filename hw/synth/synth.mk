# `make synth`, `make timing` and `make ecp5`: estimates with open tools. Included by hw/Makefile.
TOP ?= ds_shell
PATHS ?= 10
JOBS ?= $(shell nproc)
# Mapped modules, which all three share.
NETLISTS ?= $(ROOT)/build/synth/cache
# Small building blocks are mapped within the modules that use them, as Vivado would.
SYNTH_INLINED = $(basename $(notdir $(wildcard $(HW)/rtl/common/*.sv)))

SYNTH_OPTIONS_synth = $(if $(filter ds_shell,$(TOP)),--board $(HW)/boards/$(BOARD)/vendor/area.toml)
SYNTH_OPTIONS_ecp5 = $(BLOCKS:%=--block %)

# The parameters are generated every time, since DSHIELD_PARAMETERS may have been unset.
.PHONY: synth timing ecp5
synth timing ecp5:
	@$(GENERATE)
	@$(PYTHON) $(HW)/synth/$@.py --inline $(SYNTH_INLINED) --top $(TOP) --output $(BUILD) \
	    --cache $(NETLISTS) --paths $(PATHS) --jobs $(JOBS) $(SYNTH_OPTIONS_$@) \
	    $(if $(filter ds_core ds_shell,$(TOP)),--parameter 'FirmwareFile=""') \
	    $(CORE_GENERATED) $(KERNEL_SV) $(DS_PICORV32) $(CORE_RTL) $(SHELL_RTL)

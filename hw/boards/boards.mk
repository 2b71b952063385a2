# `make bitstream`, and the lint of each board's top level. Included by hw/Makefile.
BOARD ?= zcu106
STAGE ?= 3
CORE_MHZ ?= 250
DRAM ?= yes
HOST_LINK ?= gen3x4
SSD_LINK ?= gen3x4
BOARDS := $(patsubst $(HW)/boards/%/board.tcl,%,$(wildcard $(HW)/boards/*/board.tcl))

# On a board, the HLS kernels are the Verilog that `make hls` made.
BOARD_KERNELS_rtl = $(KERNEL_SV)
BOARD_KERNELS_hls = $(filter %_pkg.sv,$(KERNEL_SV))
BOARD_SOURCES = $(CORE_GENERATED) $(BOARD_KERNELS_$(KERNELS)) $(DS_PICORV32) $(CORE_RTL) $(SHELL_RTL)
BOARD_FIRMWARE_0 := stage0.hex
BOARD_FIRMWARE_1 := stage1.hex
BOARD_FIRMWARE_2 := stage2.hex
BOARD_FIRMWARE_3 := firmware.hex
BITSTREAMS ?= $(ROOT)/bitstreams
# One that has the dshield package, which the tools' own Python lacks.
DSHIELD_PYTHON ?= python3
HLS_BUILD ?= $(ROOT)/build/hls

# The parameters are generated every time, since DSHIELD_PARAMETERS may have been unset.
.PHONY: bitstream
bitstream: export BOARD := $(BOARD)
bitstream: export STAGE := $(STAGE)
bitstream: export CORE_MHZ := $(CORE_MHZ)
bitstream: export DRAM := $(DRAM)
bitstream: export HOST_LINK := $(HOST_LINK)
bitstream: export SSD_LINK := $(SSD_LINK)
bitstream: export KERNELS := $(KERNELS)
bitstream:
	@$(GENERATE)
	@$(MAKE) -s -f $(HW)/Makefile BUILD=$(BUILD) $(BUILD)/$(or $(BOARD_FIRMWARE_$(STAGE)),firmware.hex)
	@$(DSHIELD_PYTHON) $(HW)/boards/bitstream.py --build $(BUILD) --output $(BITSTREAMS) \
	    --hls $(HLS_BUILD) --firmware $(BUILD)/$(BOARD_FIRMWARE_$(STAGE)) $(BOARD_SOURCES)

.PHONY: $(BOARDS:%=lint-board-%)
lint: $(BOARDS:%=lint-board-%)
$(BOARDS:%=lint-board-%): lint-board-%: $(GEN_STAMP)
	$(VERILATOR) --lint-only -Wall --quiet --timescale 1ns/1ps --top-module $*_top \
	    -DDS_HOST -DDS_SSD -DDS_DRAM -I$(HW)/boards/$* -I$(HW)/boards/$*/vendor $(HW)/rtl/lint.vlt $(HW)/boards/lint.vlt \
	    $(CORE_GENERATED) $(KERNEL_SV) $(DS_PICORV32) $(CORE_RTL) $(SHELL_RTL) \
	    $(wildcard $(HW)/boards/$*/vendor/*.sv $(HW)/boards/$*/*.sv)

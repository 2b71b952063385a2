# Builds $(BUILD)/firmware.hex: the RAM's content, one 32-bit word a line, for $readmemh.
FIRMWARE ?= $(HW)/firmware
FIRMWARE_SOURCES := $(FIRMWARE)/start.S $(sort $(wildcard $(FIRMWARE)/*.c $(FIRMWARE)/*/*.c))
FIRMWARE_HEADERS := $(wildcard $(FIRMWARE)/*/*.h)
FIRMWARE_OBJECTS := $(patsubst $(FIRMWARE)/%,$(BUILD)/riscv/%.o,$(FIRMWARE_SOURCES))
# The RAM is 128 KiB, so only what runs for each block or record is built for speed.
FIRMWARE_HOT := base/words hal/background engine/engine engine/log metadata/tree metadata/replay \
	metadata/log_survey metadata/loader metadata/zeroing parse/log_block host/transfer
FIRMWARE_OPTIONS ?= $(if $(filter $(FIRMWARE_HOT),$(basename $*)),-O2,-Os) -flto -Werror
FIRMWARE_CFLAGS = -march=rv32im -mabi=ilp32 -mstrict-align -std=gnu11 -g -ffreestanding \
	-flto-partition=one -fno-tree-loop-distribute-patterns -fno-strict-aliasing --param=min-pagesize=0 \
	-Wall -Wextra -Wshadow -Wconversion -Wstack-usage=1536 \
	-I$(FIRMWARE) -I$(FIRMWARE)/libc -I$(GEN) $(FIRMWARE_OPTIONS)

.PHONY: firmware
firmware: $(BUILD)/firmware.hex

$(BUILD)/riscv/%.o: $(FIRMWARE)/% $(FIRMWARE_HEADERS) $(GEN_STAMP)
	@mkdir -p $(@D)
	@$(RISCV_PREFIX)gcc $(FIRMWARE_CFLAGS) -c $< -o $@

$(BUILD)/firmware.elf: $(FIRMWARE_OBJECTS) $(FIRMWARE)/link.ld
	@$(RISCV_PREFIX)gcc $(FIRMWARE_CFLAGS) -nostdlib -T $(FIRMWARE)/link.ld \
		-Wl,--no-warn-rwx-segments $(FIRMWARE_OBJECTS) -lgcc -o $@

$(BUILD)/firmware.hex: $(BUILD)/firmware.elf
	$(RISCV_PREFIX)objcopy -O binary $< $(BUILD)/firmware.bin
	od -An -v -w4 -tx4 --endian=little $(BUILD)/firmware.bin | tr -d ' ' > $@

.PHONY: lint lint-firmware
lint: lint-firmware
lint-firmware: $(GEN_STAMP)
	clang-tidy --quiet --header-filter='/firmware/' $(filter %.c,$(FIRMWARE_SOURCES)) -- \
		--target=riscv32 -std=gnu11 -ffreestanding -I$(FIRMWARE) -I$(FIRMWARE)/libc -isystem $(GEN)

# The firmware's tests: the soak as one unit, with the checks of sim.mk, and the parser fuzzer.
.PHONY: lint-firmware-tests
lint: lint-firmware-tests
lint-firmware-tests: $(GEN_STAMP)
	@printf '#include "%s"\n' $(SOAK_SOURCES) >$(BUILD)/soak.lint.cpp
	$(filter-out --header-filter=%,$(SIM_TIDY)) --header-filter=/tests/soak/ $(BUILD)/soak.lint.cpp \
		-- -std=c++20 -I$(SIM) -I$(GEN)
	clang-tidy --quiet --checks=-bugprone-signed-bitwise $(ROOT)/tests/firmware/parsers.c -- \
		-I$(FIRMWARE) -isystem $(GEN)

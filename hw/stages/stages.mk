# The firmware of bring-up stages 0 to 2: the card's own, each with another main().
STAGE_OBJECTS = $(filter-out $(BUILD)/riscv/main.c.o,$(FIRMWARE_OBJECTS))
STAGE_SOURCES := $(wildcard $(HW)/stages/*.c)

$(BUILD)/stage0.elf $(BUILD)/stage0-short.elf: $(HW)/stages/dram_test.c
# For the simulator, where all 512 MiB take minutes.
$(BUILD)/stage0-short.elf: STAGE_OPTIONS := -DTESTED_PAGES=256
$(BUILD)/stage1.elf: $(HW)/stages/ram_disk.c
$(BUILD)/stage2.elf: $(HW)/stages/ssd_test.c
$(patsubst %,$(BUILD)/stage%.elf,0 0-short 1 2): $(STAGE_OBJECTS) $(FIRMWARE)/link.ld
	@$(RISCV_PREFIX)gcc $(FIRMWARE_CFLAGS) $(STAGE_OPTIONS) -nostdlib -T $(FIRMWARE)/link.ld \
		-Wl,--no-warn-rwx-segments $(filter %.o %.c,$^) -lgcc -o $@

$(BUILD)/stage%.hex: $(BUILD)/stage%.elf
	$(RISCV_PREFIX)objcopy -O binary $< $(@:.hex=.bin)
	od -An -v -w4 -tx4 --endian=little $(@:.hex=.bin) | tr -d ' ' > $@

.PHONY: lint-stages
lint: lint-stages
lint-stages: $(GEN_STAMP)
	clang-tidy --quiet --config-file=$(FIRMWARE)/.clang-tidy $(STAGE_SOURCES) -- \
		--target=riscv32 -std=gnu11 -ffreestanding -I$(FIRMWARE) -I$(FIRMWARE)/libc -isystem $(GEN)

# The virtual card, its benchmark and its tests. Included by hw/Makefile.
# Each program has a twin, NAME-waves, with tracing compiled in; --waves switches to it.
# NAME-fast gives the same results as NAME. It takes longer to build, which pays in long runs.
SIM := $(HW)/sim
SIM_OBJ := $(BUILD)/sim
SCENARIOS ?= $(ROOT)/tests/rtl

include $(ROOT)/hls/kernels.mk

SIM_INCLUDES := -I$(SIM) -I$(GEN) -isystem $(DS_CPP_INCLUDE)
SIM_CXXFLAGS := -std=c++20 -Wall -Wextra -Wno-missing-field-initializers -MMD -MP $(SIM_INCLUDES)
SIM_COMPILE = $(OBJCACHE) $(CXX) $(SIM_CXXFLAGS)
SIM_LIBS := -pthread -latomic

# The models. A folder is compiled as one unit, since the standard headers cost more than its code.
APART := card/core.cpp base/command_line.cpp ssd/model_file.cpp
sim_sources = $(filter-out $(APART:%=$(SIM)/%),$(sort $(wildcard $(SIM)/$(1)/*.cpp)))
MODELS := $(patsubst %,$(SIM_OBJ)/%.o,base pcie ssd bridge card)
PARSERS := $(SIM_OBJ)/command_line.o $(SIM_OBJ)/model_file.o

.PRECIOUS: $(SIM_OBJ)/%.unit.cpp
$(SIM_OBJ)/%.unit.cpp: $(SIM)/%/.
	@mkdir -p $(@D)
	@printf '#include "%s"\n' $(patsubst $(SIM)/%,%,$(call sim_sources,$*)) >$@

$(MODELS) $(patsubst %,$(SIM_OBJ)/%.o,vfio qemu host bench steady attack): \
    $(SIM_OBJ)/%.o: $(SIM_OBJ)/%.unit.cpp | $(GEN_STAMP)
	$(SIM_COMPILE) -O2 -c $< -o $@

# CLI11 and toml++ are slow to compile, and run once.
$(SIM_OBJ)/command_line.o: $(SIM)/base/command_line.cpp
$(SIM_OBJ)/model_file.o: $(SIM)/ssd/model_file.cpp $(GEN)/ssd_models.inc
$(PARSERS):
	@mkdir -p $(@D)
	$(SIM_COMPILE) -O0 -c $(firstword $(filter %.cpp,$^)) -o $@

$(GEN)/ssd_models.inc: $(sort $(wildcard $(SIM)/ssd/models/*.toml)) | $(GEN_STAMP)
	@for model in $^; do \
	    printf '{"%s", R"toml(%s)toml"},\n' $$(basename $$model .toml) "$$(cat $$model)"; done >$@

# Needs no core, so that a wrong model file is named before any long build.
$(BUILD)/ssd-model: $(SIM_OBJ)/apps/ssd_model.o $(SIM_OBJ)/model_file.o
	$(CXX) -o $@ $^

$(SIM_OBJ)/apps/%.o: $(SIM)/apps/%.cpp | $(GEN_STAMP)
	@mkdir -p $(@D)
	$(SIM_COMPILE) -O1 -c $< -o $@

$(SIM_OBJ)/scenarios/%.o: $(SCENARIOS)/%.cpp | $(GEN_STAMP)
	@mkdir -p $(@D)
	$(SIM_COMPILE) -O0 -c $< -o $@

SOAK_SOURCES := $(sort $(wildcard $(ROOT)/tests/soak/*.cpp))
$(SIM_OBJ)/soak.o: $(SOAK_SOURCES) | $(GEN_STAMP)
	@mkdir -p $(@D)
	@printf '#include "%s"\n' $(SOAK_SOURCES) >$(@:.o=.cpp)
	$(SIM_COMPILE) -O1 -c $(@:.o=.cpp) -o $@

# The core.
VERILATOR_INCLUDE := $(shell $(VERILATOR) --getenv VERILATOR_ROOT 2>/dev/null)/include
VERILATED_FLAGS = -isystem $(VERILATOR_INCLUDE) -isystem $(VERILATOR_INCLUDE)/vltstd
KERNEL_OBJECTS := $(patsubst $(ROOT)/%.cpp,$(SIM_OBJ)/%.o,$(KERNEL_CPP))
CORE_GENERATED := $(patsubst %,$(GEN)/ds_%.sv,params_pkg format_pkg counters_pkg \
    $(foreach block,control diagnostics loan management nvme,$(block)_regs_pkg $(block)_regs))
CORE_RTL := $(addprefix $(HW)/rtl/,$(shell sed 's/\#.*//' $(HW)/rtl/sources.txt))
CORE_SOURCES := $(wildcard $(HW)/rtl/*.vlt) $(CORE_GENERATED) $(KERNEL_SV) $(DS_PICORV32) \
    $(CORE_RTL) $(SIM)/ds_sim_top.sv
CORE_OPT ?= -O2 -fno-align-jumps -fno-align-labels -fno-schedule-insns2
# Most branches of the core are enables that are off. Saying so keeps a cycle's code together.
MOSTLY_OFF := \#define if(...) if (__builtin_expect_with_probability(bool(__VA_ARGS__), 1, 0.15))
# Assertions are switched on and off as one, and Verilator's finer question costs 8% of a run.
ASSERTS_AS_ONE := s/assertCtlGet([^)]*)/assertOn()/
core_opt = $(if $(filter %-profiling,$(1)),-O2 -fprofile-generate,$(if $(filter %-waves,$(1)),-O1,$(CORE_OPT)))
VERILATE = $(VERILATOR) --cc --top-module ds_sim_top --assert --no-assert-case -O3 --x-assign fast \
    --x-initial unique --output-split 20000 --output-split-cfuncs 2000 --no-timing \
    --timescale 1ns/1ps -Wno-fatal -Wno-lint -Wno-style -Wno-MULTIDRIVEN -Wno-SYMRSVDWORD \
    --quiet

CORE_MAKE = $(MAKE) -s -f Vds_sim_top.mk CXX=$(CXX) LINK=$(CXX) AR=ar OBJCACHE=$(OBJCACHE) \
    OPT_GLOBAL=-O1 libVds_sim_top.a libverilated.a

$(CORE_GENERATED): $(GEN_STAMP) ;

# $(1): suffix of the variant; $(2): more Verilator flags; $(3): more compiler flags;
# $(4): more sources
define core_variant
$(BUILD)/core$(1)/.built: $(CORE_SOURCES) $(4) $(SIM)/waves.vlt
	$(VERILATE) $(2) --Mdir $$(@D) $(CORE_SOURCES) $(4)
	$(if $(filter %-profiling %-waves,$(1)),,sed -i 's/^.include "Vds_sim_top__pch.h"/&\n$$(MOSTLY_OFF)/' $$(@D)/*root__*[0-9].cpp)
	sed -i '$$(ASSERTS_AS_ONE)' $$(@D)/*root__*[0-9].cpp
	+$$(CORE_MAKE) -C $$(@D) OPT_FAST="$(call core_opt,$(1))"
	@touch $$@

$(SIM_OBJ)/core$(1).o: $(SIM)/card/core.cpp $(BUILD)/core$(1)/.built
	@mkdir -p $$(@D)
	$(SIM_COMPILE) -O2 $(VERILATED_FLAGS) -isystem $(BUILD)/core$(1) $(3) -c $$< -o $$@
endef
$(eval $(call core_variant,,,))
TRACING := --trace-fst --trace-structs $(SIM)/waves.vlt
$(eval $(call core_variant,-waves,$(TRACING),-DVM_TRACE_FST=1))
# The core on a clock of its own, behind the board's crossings.
SHELL_RTL := $(HW)/rtl/shell/ds_shell_pkg.sv \
    $(filter-out %_pkg.sv,$(sort $(wildcard $(HW)/rtl/shell/*.sv)))
OWN_CLOCK_SOURCES := $(SHELL_RTL) $(SIM)/ds_sim_shell.sv
BACKDOOR := $(SIM)/steady/backdoor.vlt
shell_variant = $(call core_variant,-own-clock$(1),-DDS_OWN_CLOCK $(2),-DDS_OWN_CLOCK $(3),\
    $(BACKDOOR) $(OWN_CLOCK_SOURCES))
$(eval $(call shell_variant,,,))
$(eval $(call shell_variant,-waves,$(TRACING),-DVM_TRACE_FST=1))

# A fast core is compiled with the profile of a job that reads, writes and misses. It has no LTO,
# which every program would pay for again as it links. $(1): the variant that it is the twin of
define fast_variant
$(BUILD)/core$(1)-fast/.built: $(BUILD)/profiler$(1)
	rm -rf $$(@D) $(BUILD)/core$(1)-profiling/*.gcda
	$$< --only card --start cold --rw randrw --bs 8K --span 64M --ios 512 >/dev/null
	cp -a $(BUILD)/core$(1)-profiling $$(@D)
	cd $$(@D) && rm verilated.o *.a && for profile in *.gcda; do rm $$$${profile%.gcda}.o; done
	+$$(CORE_MAKE) -C $$(@D) OPT_FAST="-O2 -fprofile-use" OPT_GLOBAL=-O2
	@touch $$@

$(SIM_OBJ)/core$(1)-fast.o: $(SIM_OBJ)/core$(1)-profiling.o $(BUILD)/core$(1)-fast/.built
	cp $$< $$@
endef
$(eval $(call core_variant,-profiling,,,$(BACKDOOR)))
$(eval $(call shell_variant,-profiling,,))
$(eval $(call fast_variant,))
$(eval $(call fast_variant,-own-clock))

$(KERNEL_OBJECTS): $(SIM_OBJ)/%.o: $(ROOT)/%.cpp | $(GEN_STAMP)
	@mkdir -p $(@D)
	$(OBJCACHE) $(CXX) -std=c++17 -O2 -MMD -MP -I$(GEN) $(VERILATED_FLAGS) $(KERNEL_CFLAGS) -c $< -o $@

# $(1): program; $(2): its core's variant; $(3): its own objects; $(4): its own libraries
define sim_program
$(BUILD)/$(1): $(3) $(MODELS) $(PARSERS) $(KERNEL_OBJECTS) $(SIM_OBJ)/core$(2).o \
    | $(BUILD)/firmware.hex
	$(CXX) -o $$@.new $$^ $(patsubst %,$(BUILD)/core$(2)/lib%.a,Vds_sim_top verilated) \
	    $(4) $(if $(filter %-waves,$(2)),-llz4 -lz) $(SIM_LIBS)
	@mv $$@.new $$@
endef
CARD_OBJECTS := $(SIM_OBJ)/apps/dshield_card.o $(SIM_OBJ)/vfio.o $(SIM_OBJ)/qemu.o
BENCH_OBJECTS := $(SIM_OBJ)/apps/card_bench.o $(patsubst %,$(SIM_OBJ)/%.o,bench steady host)
ATTACK_OBJECTS := $(SIM_OBJ)/apps/card_attack.o $(SIM_OBJ)/attack.o $(SIM_OBJ)/host.o
TEST_OBJECTS := $(SIM_OBJ)/host.o $(SIM_OBJ)/soak.o \
    $(patsubst $(SCENARIOS)/%.cpp,$(SIM_OBJ)/scenarios/%.o,$(sort $(wildcard $(SCENARIOS)/*.cpp)))

# $(1): program; $(2): the variant that its twins are variants of; $(3), $(4): as above
with_twins = $(eval $(call sim_program,$(1),$(2),$(3),$(4))) \
    $(foreach twin,-waves -fast,$(eval $(call sim_program,$(1)$(twin),$(2)$(twin),$(3),$(4))))
$(call with_twins,dshield-card,,$(CARD_OBJECTS))
$(call with_twins,card-attack,,$(ATTACK_OBJECTS),-lcrypto)
$(call with_twins,card-tests,,$(TEST_OBJECTS),-lcrypto)
$(call with_twins,card-bench,-own-clock,$(BENCH_OBJECTS),-lcrypto)
$(eval $(call sim_program,card-tests-own-clock,-own-clock,$(TEST_OBJECTS),-lcrypto))
PROFILER_LIBS := -lcrypto -fprofile-generate
$(eval $(call sim_program,profiler,-profiling,$(BENCH_OBJECTS),$(PROFILER_LIBS)))
$(eval $(call sim_program,profiler-own-clock,-own-clock-profiling,$(BENCH_OBJECTS),$(PROFILER_LIBS)))

# The analyzer would take minutes here, and signed-bitwise flags every shift count.
SIM_TIDY = clang-tidy --quiet --config-file=$(ROOT)/.clang-tidy --header-filter='/(hw/sim|tests/rtl)/' \
    --checks=-clang-analyzer-*,-bugprone-signed-bitwise,-bugprone-suspicious-include
SIM_TIDIED := \
    $(patsubst %,$(SIM_OBJ)/%.unit.cpp,base pcie ssd bridge card vfio qemu host bench steady attack) \
    $(SIM)/base/command_line.cpp $(SIM)/ssd/model_file.cpp \
    $(wildcard $(SIM)/apps/*.cpp $(SCENARIOS)/*.cpp)

.PHONY: lint-sim
lint: lint-sim
lint-sim: $(SIM_TIDIED:%=%.tidy)
$(SIM_TIDIED:%=%.tidy): %.tidy: % $(GEN_STAMP) $(GEN)/ssd_models.inc
	$(SIM_TIDY) $< -- -std=c++20 $(SIM_INCLUDES)

-include $(wildcard $(SIM_OBJ)/*.d $(SIM_OBJ)/*/*.d $(SIM_OBJ)/hls/*/*.d)

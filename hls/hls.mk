# `make hls` and the linters of the HLS C++. Included by hw/Makefile.
HLS_KERNELS := aes_ctr mac meta_cache
# Co-simulation of a free-running kernel may never end, so it runs only with "csim cosim package".
HLS_STEPS ?= csim package
# How long one step of one kernel may take.
HLS_TIMEOUT ?= 60m
HLS_LINT_FLAGS = -std=c++14 -I$(ROOT)/hls/sim -I$(GEN) -isystem $(DS_AP_INCLUDE)

.PHONY: hls vitis-installed $(HLS_KERNELS:%=hls-%) $(HLS_KERNELS:%=lint-hls-%) lint-hls-sim
hls: $(HLS_KERNELS:%=hls-%)

vitis-installed:
	@command -v v++ >/dev/null && command -v vitis-run >/dev/null || { \
	    echo "Vitis HLS is not on PATH. Install AMD Vitis 2025.2 and source its settings64.sh," \
	         "or use KERNELS=rtl, which needs no HLS." >&2; exit 1; }

hls_run = timeout --verbose --kill-after 10 $(HLS_TIMEOUT) $(1) --mode hls --$(2) \
    --config $*.cfg --work_dir $(BUILD)/$* </dev/null
hls_step = $(if $(filter $(1),$(HLS_STEPS)),$(call hls_run,vitis-run,$(1)),true)
HLS_UNKNOWN_STEPS = $(filter-out csim cosim package,$(HLS_STEPS))

$(HLS_KERNELS:%=hls-%): hls-%: vitis-installed $(GEN_STAMP)
	$(if $(HLS_UNKNOWN_STEPS),$(error HLS_STEPS takes csim, cosim and package, not $(HLS_UNKNOWN_STEPS)))
	rm -rf $(BUILD)/$*/hls/syn
	cd $(ROOT)/hls/$* && $(call hls_step,csim) && $(call hls_run,v++,compile)
	$(PYTHON) $(HW)/boards/hls_report.py $* $(BUILD)
	cd $(ROOT)/hls/$* && $(call hls_step,cosim) && $(call hls_step,package)

lint: $(HLS_KERNELS:%=lint-hls-%) lint-hls-sim

$(HLS_KERNELS:%=lint-hls-%) lint-hls-sim: lint-hls-%: $(GEN_STAMP)
	clang-tidy --quiet --header-filter='/hls/' $(wildcard $(ROOT)/hls/$*/*.cpp) -- $(HLS_LINT_FLAGS)

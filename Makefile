# Every target installs what it needs: system packages with apt, and the rest in dshield's cache.
KERNELS ?= rtl
BOARD_BUILD ?= build/board
PYTHON ?= python3
CACHE := $(or $(DSHIELD_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dshield)
VENV := $(CACHE)/checkouts/$(firstword $(shell pwd -P | cksum))
BIN := $(VENV)/bin
LOCK := requirements.lock
TOOLS = tools=$$(PATH="$(BIN):$$PATH" dshield setup --print-env) && eval "$$tools" &&

.PHONY: help demo shell setup test test-slow test-own-clock test-hostile test-board test-system test-conformance deb lint format lock synth timing ecp5 hls bitstream program soak bench env system system-developer system-packager

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 18

demo: $(VENV)/.user ## boot Linux with the card, run fio, and tamper with the SSD
	$(BIN)/dshield demo --kernels $(KERNELS)

shell: $(VENV)/.user ## boot Linux with the card, and give a shell
	$(BIN)/dshield sim --kernels $(KERNELS)

setup: $(VENV)/.user ## fetch the tools and the guest, and build the fast simulator
	$(BIN)/dshield setup --kernels $(KERNELS)

test: $(VENV)/.developer ## run the linters and the tests (TESTS=PATH picks some)
	@$(MAKE) -s -j2 lint $(if $(TESTS),,setup)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 10 $(TESTS)

test-slow: $(VENV)/.developer ## run the tests that are too long for `make test`
	$(BIN)/pytest -m slow --ignore tests/conformance $(TESTS)

test-own-clock: $(VENV)/.developer ## run the card's scenarios behind a board's clock crossings
	$(BIN)/pytest -m slow tests/board/test_own_clock.py

test-hostile: $(VENV)/.developer ## face a hostile SSD 10,000 times
	$(BIN)/pytest -m slow -s tests/attack/test_hostile_ssd.py

test-board: $(VENV)/.developer ## run the system tests on a real card, ERASING it (DEVICE=/dev/nvme0|virtual)
	@$(BIN)/python tests/on_card.py "$$DEVICE" $(TESTS)

test-system: $(VENV)/.developer ## install the packages in a clean Debian, and boot systemd
	$(BIN)/pytest -m slow $(or $(TESTS),tests/administration)

test-conformance: $(VENV)/.developer ## run blktests and smartctl on the simulated card (BLKTESTS=URL)
	$(BIN)/pytest -m slow $(or $(TESTS),tests/conformance)

deb: $(VENV)/.user | system-packager ## build the Debian packages, in dist/
	@MAKEFLAGS= $(BIN)/python packaging/build_deb.py dist

lint: $(VENV)/.developer ## run the linters and mypy
	@$(TOOLS) MAKEFLAGS= .ci/lint

format: $(VENV)/.developer ## lay out the Python, C and C++
	@$(TOOLS) .ci/lint --fix

lock: | system ## pin what pyproject.toml adds (UPGRADE=1 moves every pin to its newest version)
	@$(PYTHON) -m venv $(VENV) && $(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
	  --no-annotate --custom-compile-command 'make lock' $(if $(UPGRADE),--upgrade) -o $(LOCK)

synth: $(VENV)/.user ## estimate area and logic depth with Yosys (TOP=MODULE, PATHS=N)
	@$(TOOLS) $(MAKE) -s -C hw KERNELS=rtl BUILD=../build/synth synth

timing: $(VENV)/.user ## estimate each path in ns, and fail above 4 (TOP=MODULE, PATHS=N)
	@$(TOOLS) $(MAKE) -s -C hw KERNELS=rtl BUILD=../build/timing timing

ecp5: $(VENV)/.developer ## rank the blocks by place and route on an ECP5 (BLOCKS="MODULE...")
	@$(TOOLS) $(MAKE) -s -C hw KERNELS=rtl BUILD=../build/ecp5 ecp5

soak: $(VENV)/.developer ## cut the power 2,000 times (SOAK="--cuts N --first-seed S --jobs J")
	@$(TOOLS) python tests/soak/soak.py --kernels $(KERNELS) $(SOAK)

bench: $(VENV)/.user ## make the tables and plots of docs/performance.md (BENCH="PART... --cores N")
	$(BIN)/python -m dshield.bench.evaluation $(BENCH)

hls: $(VENV)/.user ## simulate, synthesize and export the kernels with Vitis HLS
	@$(TOOLS) $(MAKE) -s -C hw KERNELS=hls BUILD=../build/hls hls

bitstream: $(VENV)/.user ## build a board's image with Vivado (variables: docs/board-build.md)
	@$(TOOLS) $(MAKE) -s -C hw KERNELS=$(KERNELS) BUILD=$(abspath $(BOARD_BUILD)) \
	  DSHIELD_PYTHON=$(BIN)/python bitstream

program: $(VENV)/.user ## lock the card, load that image, and find the card again (STEPS, DEVICE)
	@$(BIN)/python hw/boards/program.py

env: $(VENV)/.developer ## put dshield and every tool on PATH: eval "$(make -s env)"
	@PATH="$(BIN):$$PATH" dshield setup --print-env

system:
	@.ci/system-packages $(PYTHON) >&2

system-developer: system
	@.ci/system-packages $(PYTHON) git shellcheck >&2

system-packager: system
	@.ci/system-packages $(PYTHON) dpkg-buildpackage:dpkg-dev dh:debhelper dh_dkms:dh-dkms \
	  dh_python3:dh-python >&2

define install
@$(PYTHON) -m venv $(VENV)
@echo 'Installing Python packages into $(VENV)' >&2
@$(BIN)/pip install --quiet --disable-pip-version-check --no-compile \
  --constraint $(LOCK) --editable $(1) >&2
endef

$(VENV)/.user: pyproject.toml $(LOCK) | system
	$(call install,. systemrdl-compiler)
	@touch $@

$(VENV)/.developer: pyproject.toml $(LOCK) | system-developer
	$(call install,'.[dev]')
	@touch $@ $(VENV)/.user

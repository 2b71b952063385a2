#include "card/card.h"

#include <filesystem>

#include "base/command_line.h"

namespace ds {
namespace {

constexpr unsigned kResetCycles = 32;
// idle_o is only a hint, so the core gets this long after each jump to notice the new time.
constexpr unsigned kSettleCycles = 6;

}  // namespace

Card::Card(Simulation& simulation, Link& host_link, Link& ssd_link, CardOptions options,
           Random random)
    : simulation_(simulation),
      host_link_(host_link),
      ssd_link_(ssd_link),
      options_(std::move(options)),
      random_(random) {
  if (options_.firmware.empty()) {
    options_.firmware = std::filesystem::path(executable_path()).replace_filename("firmware.hex");
  }
  if (!options_.waves.path.empty() && !options_.waves.show_key_commands) {
    key_watch_.emplace(host_link_, endpoint_function_);
  }
  power_cycle();
  simulation_.set_clocked(this);
}

void Card::power_cycle() {
  WaveOptions waves = options_.waves;
  if (!waves.path.empty() && power_ups_ > 0) {
    waves.path = std::filesystem::path(waves.path).replace_extension(text(power_ups_, ".fst"));
  }
  ++power_ups_;
  dram_.lose_content();
  core_.reset();
  core_ = std::make_unique<Core>(random_.next(), options_.firmware, options_.core_mhz, waves);
  enter_reset();
}

void Card::perst() {
  endpoint_function_.reset();
  enter_reset();
}

void Card::enter_reset() {
  host_ltssm_.reset();
  drive_ssd_perst(true);
  reset_endpoint();
  reset_root_port();
  dram_.reset_controller();
  inputs_ = {.serial = options_.serial, .dram_ready = options_.dram.present};
  reset_cycles_ = kResetCycles;
  quiet_cycles_ = 0;
}

void Card::reset_endpoint() {
  endpoint_.reset();
  endpoint_ = std::make_unique<Endpoint>(BridgeContext{"host", simulation_, host_link_.device,
                                                       endpoint_function_, options_.host_bridge,
                                                       random_.fork()});
  inputs_.host = {};
  outputs_.host = {};
  outputs_.irq_req = 0;
}

void Card::reset_root_port() {
  root_port_.reset();
  root_function_.reset();
  root_port_ = std::make_unique<RootPort>(BridgeContext{
      "SSD", simulation_, ssd_link_.root, root_function_, options_.ssd_bridge, random_.fork()});
  inputs_.ssd = {};
  outputs_.ssd = {};
}

void Card::hot_reset() {
  host_ltssm_.hot_reset();
  if (Core::has_shell()) reset_endpoint();
  endpoint_->hot_reset();
  simulation_.after(10 * kMicrosecond, [this] { host_link_.set_up(reset_cycles_ == 0); });
}

void Card::drive_ssd_perst(bool asserted) {
  ssd_perst_ = asserted;
  if (asserted) {
    ssd_ltssm_.reset();
    root_function_.write(kRootPortLayout.express_offset + pci::kLinkControl2, bytes_of(u8{3}));
  }
  if (on_ssd_perst) on_ssd_perst(asserted);
}

void Card::tick() {
  const u64 cycle = simulation_.now() / kCycle;
  if (cycle != inputs_.cycle + 1) quiet_cycles_ = 0;
  if (reset_cycles_ == 0) {
    endpoint_->tick(outputs_.host, inputs_.host);
    root_port_->tick(outputs_.ssd, inputs_.ssd);
    dram_.tick(outputs_.dram, inputs_.dram);
    inputs_.host_reset = endpoint_->resetting();
    inputs_.irq_ack = endpoint_->tick_interrupts(outputs_.irq_req);
    if (outputs_.ssd_reset != ssd_perst_) {
      drive_ssd_perst(outputs_.ssd_reset);
      // PERST resets the bridge too. Only the shell can bear that on the data ports.
      if (ssd_perst_) Core::has_shell() ? reset_root_port() : root_port_->reset_control();
    }
    uart_.tick(outputs_, inputs_);
  } else if (--reset_cycles_ == 0) {
    inputs_.reset = false;
    host_link_.set_up(options_.host_present);
    drive_ssd_perst(true);
  }
  inputs_.cycle = cycle;
  inputs_.entropy = static_cast<u32>(random_.next());
  if (read_pins()) quiet_cycles_ = calm_cycles_ = 0;
  inputs_.unrecorded = key_watch_ && key_watch_->key_in_transit();
  const axi::Request& dram = outputs_.dram;
  const bool calm = models_quiet() && !dram.aw.valid && !dram.w.valid && !dram.ar.valid;
  calm_cycles_ = calm ? calm_cycles_ + 1 : 0;
  if (outputs_.cpu_alone && calm_cycles_ > kSettleCycles) {
    core_->clock_cpu(inputs_, outputs_);
  } else {
    core_->clock(inputs_, outputs_);
  }

  if (quiet()) {
    ++quiet_cycles_;
  } else {
    quiet_cycles_ = 0;
    last_busy_ = simulation_.now();
  }
}

// Returns whether the core has something to notice.
bool Card::read_pins() {
  const auto changes = [](auto& pin, auto value) { return std::exchange(pin, value) != value; };
  bool changed = inputs_.typed_valid;
  changed |= changes(inputs_.host_link_up, host_link_.up());
  changed |= changes(inputs_.ssd_link_up, ssd_link_.up());
  changed |= changes(inputs_.ltssm, std::array{host_ltssm_.state(), ssd_ltssm_.state()});
  changed |= changes(inputs_.ticking, std::array{host_ltssm_.has_clock(), ssd_ltssm_.has_clock()});
  return changed;
}

bool Card::models_quiet() const {
  return reset_cycles_ == 0 && uart_.quiet(outputs_) && endpoint_->quiet() &&
         endpoint_->interrupts_quiet() && root_port_->quiet() && dram_.quiet();
}

bool Card::quiet() const { return outputs_.idle && models_quiet(); }

// Jumps grow with the length of the rest, so that a short firmware timer is not overshot by much.
Time Card::may_sleep() const {
  // Behind the shell, the core may have only every other cycle.
  if (quiet_cycles_ < (Core::has_shell() ? 3 : 1) * kSettleCycles || !quiet()) return 0;
  return std::clamp((simulation_.now() - last_busy_) / 8, 20 * kMicrosecond, 10 * kMillisecond);
}

}  // namespace ds

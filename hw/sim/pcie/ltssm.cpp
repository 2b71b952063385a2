#include "pcie/ltssm.h"

#include <utility>

namespace ds {
namespace {

// cfg_ltssm_state of the UltraScale+ PCIe block.
enum LtssmState : u8 {
  kDetectQuiet = 0x00,
  kDetectActive = 0x01,
  kPollingActive = 0x02,
  kPollingCompliance = 0x03,
  kPollingConfiguration = 0x04,
  kConfigurationIdle = 0x0A,
  kRecoveryLock = 0x0B,
  kRecoverySpeed = 0x0C,
  kRecoveryConfigure = 0x0D,
  kRecoveryIdle = 0x0E,
  kL0 = 0x10,
  kInHotReset = 0x27,
  kEqualization0 = 0x28,
};

constexpr Time kDetectTimeout = 12 * kMillisecond, kTrainingTimeout = 24 * kMillisecond;

}  // namespace

Ltssm::Ltssm(Simulation& simulation, Link& link, Function& function, const LinkOptions& options)
    : options(options), simulation_(simulation), link_(link), function_(function) {
  link_.trainer = [this](bool ready) {
    if (std::exchange(partner_, ready) == ready) return;
    ready ? detect() : go_down({kRecoveryLock, kTrainingTimeout});
  };
  if (function_.layout().root_port) {
    function_.on_retrain = [this] {
      if (link_.up()) change_speed();
    };
  }
}

void Ltssm::play(std::deque<Step> steps, Stage next) {
  const Step step = steps.front();
  steps.pop_front();
  state_ = step.state;
  simulation_.after(step.lasts, [this, steps, next, plays = ++plays_] {
    if (plays == plays_) steps.empty() ? (this->*next)() : play(steps, next);
  });
}

void Ltssm::go_down(Step step) {
  play({link_.up() ? step : Step{kDetectQuiet}}, &Ltssm::detect);
  link_.set_trained(false);
}

void Ltssm::reset() {
  partner_ = false;
  go_down({kDetectQuiet});
}

void Ltssm::hot_reset() {
  partner_ = false;
  go_down({kInHotReset, 2 * kMillisecond});
}

void Ltssm::inflict(LinkFault fault) {
  options.fault = fault;
  lose_link();
}

void Ltssm::lose_link() { go_down({kRecoveryLock, kTrainingTimeout}); }

void Ltssm::recover() {
  if (state_ != kL0) return;
  play({{kRecoveryLock}, {kRecoveryConfigure}, {kRecoveryIdle}}, &Ltssm::enter_l0);
}

void Ltssm::detect() {
  if (!has_clock()) {
    state_ = kDetectQuiet;
    ++plays_;
  } else if (!partner_ || options.fault == LinkFault::kNoReceiver) {
    play({{kDetectQuiet, kDetectTimeout}, {kDetectActive}}, &Ltssm::detect);
  } else {
    play({{kDetectQuiet, 2 * kMicrosecond}, {kDetectActive}}, &Ltssm::poll);
  }
}

void Ltssm::poll() {
  if (options.fault == LinkFault::kNoSignal) {
    play({{kPollingActive, kTrainingTimeout}, {kPollingCompliance, kSecond}}, &Ltssm::detect);
    return;
  }
  std::deque<Step> steps{{kPollingActive}};
  for (u8 state = kPollingConfiguration; state <= kConfigurationIdle; ++state) {
    steps.push_back({state});
  }
  steps.push_back({kL0});
  play(steps, generation() == 1 ? &Ltssm::enter_l0 : &Ltssm::change_speed);
}

u32 Ltssm::generation() const {
  return std::min(options.most.generation, function_.target_generation());
}

// A real link may fall back to the speed before. These never do, which is the case to debug.
void Ltssm::change_speed() {
  std::deque<Step> steps{{kRecoveryLock}, {kRecoveryConfigure}, {kRecoverySpeed}, {kRecoveryLock}};
  bool fails = generation() > 1 && options.fault == LinkFault::kGen2Fails;
  if (generation() == 3 && !fails) {
    fails = options.fault == LinkFault::kGen3Fails;
    // Only the port that faces upstream has phase 0.
    for (int phase = function_.layout().root_port ? 1 : 0; phase <= (fails ? 1 : 3); ++phase) {
      steps.push_back({static_cast<u8>(kEqualization0 + phase)});
    }
    if (!fails) steps.push_back({kRecoveryLock});
  }
  if (fails) {
    steps.back().lasts = kTrainingTimeout;
    steps.push_back({kRecoverySpeed});
  } else {
    steps.insert(steps.end(), {{kRecoveryConfigure}, {kRecoveryIdle}});
  }
  play(steps, fails ? &Ltssm::lose_link : &Ltssm::enter_l0);
}

void Ltssm::enter_l0() {
  state_ = kL0;
  link_.training = {generation(), options.most.lanes};
  function_.show_link(link_.training.generation, link_.training.lanes);
  link_.set_trained(true);
}

}  // namespace ds

// The training of one of the card's links, state by state as the bridge shows it. A good link
// trains in 7 us, far faster than a real one; a bad one waits for the specification's timeouts.
#pragma once

#include "pcie/function.h"
#include "pcie/link.h"

namespace ds {

enum class LinkFault : u8 {
  kNone,
  kNoClock,     // no reference clock
  kNoReceiver,  // open lanes
  kNoSignal,    // terminated lanes on which nothing arrives
  kGen3Fails,   // equalization never ends
  kGen2Fails,   // nothing locks above 2.5 GT/s
};

struct LinkOptions {
  Training most;  // what both ends can do
  LinkFault fault = LinkFault::kNone;
};

class Ltssm {
 public:
  // `function` is the card's own on this link.
  Ltssm(Simulation& simulation, Link& link, Function& function, const LinkOptions& options);
  Ltssm(const Ltssm&) = delete;
  Ltssm& operator=(const Ltssm&) = delete;

  // Each takes the link down, until it is set up again.
  void reset();
  void hot_reset();
  // Takes the link down, and trains it again with this fault.
  void inflict(LinkFault fault);
  // Goes through Recovery, as after a bit error. The link stays up.
  void recover();

  [[nodiscard]] u8 state() const { return state_; }
  [[nodiscard]] bool has_clock() const { return options.fault != LinkFault::kNoClock; }

  LinkOptions options;

 private:
  static constexpr Time kBrief = 250 * kNanosecond;

  struct Step {
    u8 state;
    Time lasts = kBrief;
  };
  using Stage = void (Ltssm::*)();

  void play(std::deque<Step> steps, Stage next);
  void go_down(Step step);
  void detect();
  void poll();
  void change_speed();
  void lose_link();
  void enter_l0();
  [[nodiscard]] u32 generation() const;

  Simulation& simulation_;
  Link& link_;
  Function& function_;
  u8 state_ = 0;
  bool partner_ = false;
  u64 plays_ = 0;
};

}  // namespace ds

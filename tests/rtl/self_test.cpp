// Needs firmware that expects a wrong answer, which tests/firmware/test_self_test.py builds.
#include "scenario.h"

namespace ds {
namespace {

SCENARIO(a_card_that_fails_its_self_test_takes_no_key) {
  constexpr u32 kSelfTestReason = 5;
  Machine machine(test.options);
  machine.prefill({1});
  machine.boot();
  CHECK_EQUAL(machine.control.recover(machine.volume), vendor::kSelfTestFailed);
  CHECK_EQUAL(machine.control.format(machine.volume), vendor::kSelfTestFailed);
  const nvme::Command test_ciphers{.opcode = 0xE2, .cdw10 = 2};
  CHECK_EQUAL(machine.driver.require_admin(test_ciphers, Bytes(64)).data[0], 1);
  CHECK_EQUAL(machine.control.status().state, CardState::kLocked);
  CHECK_EQUAL(machine.control.status().reason, kSelfTestReason);
}

}  // namespace
}  // namespace ds

#include "host/table_loan.h"

#include "base/failure.h"
#include "bridge/endpoint.h"

namespace ds {
namespace {

constexpr u64 kLoanList = 0x20000, kLoanRequest = 0x20008, kLoanState = 0x2000C;
constexpr Time kLoanTimeout = 300 * kSecond;

TableLoan::Holding holding_of(u32 state) { return static_cast<TableLoan::Holding>(state & 3); }

}  // namespace

TableLoan::Holding TableLoan::holding() {
  return holding_of(root_.read32(kManagementBar, kLoanState));
}

u32 TableLoan::await_state(const std::function<bool(u32)>& wanted) {
  const Time start = simulation_.now();
  while (true) {
    const u32 state = root_.read32(kManagementBar, kLoanState);
    if (state != ~0U && wanted(state)) return state;
    const Time waited = simulation_.now() - start;
    if (state == ~0U || waited > kLoanTimeout) fail("the loan's state stays at ", hex(state));
    simulation_.run_for(waited / 8 + kMicrosecond);
  }
}

TableLoan::Holding TableLoan::request(Action action) {
  const u8 ticket = (root_.read32(kManagementBar, kLoanRequest) >> 24) + 1;
  root_.write32(kManagementBar, kLoanList, static_cast<u32>(memory_.list()));
  root_.write32(kManagementBar, kLoanList + 4, memory_.list() >> 32);
  root_.write32(kManagementBar, kLoanRequest,
                u32{ticket} << 24 | u32{action} << 16 | memory_.chunks().size());
  return holding_of(await_state([&](u32 state) { return state >> 24 == ticket; }));
}

bool TableLoan::lend(u64 size) {
  take_back();
  memory_.allocate(size, chunk);
  memory_.open();
  if (request(kLend) == kHeld) return true;
  forget();
  return false;
}

void TableLoan::take_back() {
  if (memory_.size() == 0) return;
  if (request(kTakeBack) != kNoLoan) fail("the card does not give the table's memory back");
  forget();
}

void TableLoan::renew() {
  if (memory_.size() == 0 || !answers) return;
  Holding now = holding_of(await_state([](u32 state) { return holding_of(state) != kHeld; }));
  if (now == kAsking) memory_.open();
  while (now == kAsking) now = request(kLendAgain);
  if (now == kNoLoan) forget();
}

}  // namespace ds

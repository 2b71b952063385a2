// The bench for C simulation and co-simulation, for any parameters. Exits non-zero on a mismatch.
#include "meta_cache.hpp"

#include <set>

#include "../common/bench.hpp"

namespace {

using namespace ds::cache;

// Sends a command about a leaf.
Reply send(Op op, uint64_t index, bool flag = false) {
  hls::stream<Command> command;
  hls::stream<Reply> reply;
  Command word = 0;
  Index::set(word, index);
  Level::set(word, 1);
  CommandOp::set(word, static_cast<uint64_t>(op));
  CommandFlag::set(word, flag ? 1 : 0);
  CommandCleanLevels::set(word, 1);
  command.write(word);
  for (int call = 0; call < 2 && reply.empty(); call++) meta_cache(command, reply);
  return reply.read();
}

bool is(const Reply& reply, Result result) {
  return ReplyResult::get(reply) == static_cast<uint64_t>(result);
}

// Makes leaves dirty, and returns how many different lines they got.
int fill(int first, int count) {
  std::set<uint64_t> lines;
  for (int index = first; index < first + count; index++) {
    send(Op::kAllocate, index);
    send(Op::kFilled, index, true);
    const Reply hit = send(Op::kLookup, index, true);
    if (is(hit, Result::kHit) && ReplyDirtied::get(hit) != 0) lines.insert(ReplyLine::get(hit));
  }
  return static_cast<int>(lines.size());
}

}  // namespace

int main() {
  ds::Checks checks;
  checks.expect(is(send(Op::kLookup, 0), Result::kMiss), "it starts empty");
  checks.expect(fill(0, kCacheLines) == kCacheLines, "consecutive leaves fill the leaf cache");

  const int outsider = 5000;
  const Reply victim = send(Op::kAllocate, outsider);
  checks.expect(is(victim, Result::kEvict), "a dirty set asks for a write-back");
  checks.expect(is(send(Op::kAllocate, outsider, true), Result::kFull), "and for only one");
  checks.expect(is(send(Op::kLookup, Index::get(victim), true), Result::kBusy),
                "a line cannot be written during its write-back");
  send(Op::kCleaned, Index::get(victim));
  const Reply taken = send(Op::kAllocate, outsider);
  checks.expect(is(taken, Result::kAllocated) && ReplyLine::get(taken) == ReplyLine::get(victim),
                "the cleaned line is taken");
  send(Op::kFilled, outsider, false);
  checks.expect(is(send(Op::kLookup, outsider), Result::kBad), "a forged node is reported");
  checks.expect(is(send(Op::kLookup, outsider), Result::kMiss), "and then forgotten");

  send(Op::kConfigure, 0);
  checks.expect(fill(1024, kCacheLines) == kCacheLines, "configuring frees every line");
  return checks.exit_status();
}

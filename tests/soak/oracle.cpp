#include "oracle.h"

#include "base/failure.h"

namespace ds {

void fill_version(u64 block, Content version, ByteSpan bytes) {
  fill_block(block, version, bytes);
  for (size_t offset = 13; offset < bytes.size(); offset += 32) std::memset(&bytes[offset], 0, 3);
}

Content identify_content(u64 block, ByteView bytes) {
  const auto version = load<Content>(bytes, 8);
  Block expected{};
  if (version != kZeros) fill_version(block, version, expected);
  if (std::memcmp(bytes.data(), expected.data(), kBlockSize) != 0) {
    fail("wrong data: block ", block, " holds bytes that were never written to it");
  }
  return version;
}

std::string name_of(Content content) {
  if (content == kUnreadable) return "error";
  return content == kZeros ? "zeros" : std::to_string(content);
}

Oracle::Moment Oracle::begin_change(const Io& io) {
  changes_.push_back({.io = io, .begun = now()});
  return changes_.back().begun;
}

void Oracle::end_change(Moment begun, bool succeeded) {
  Change& change = *std::ranges::find(changes_, begun, &Change::begun);
  change.ended = now();
  change.succeeded = succeeded;
  // The card promises that a trim is durable when it completes.
  if (succeeded && change.io.kind != Io::kWrite) change.final_at = 0;
  if (succeeded && change.io.fua) change.final_at = simulation_.now() + kHorizonDelay;
}

void Oracle::flushed(Moment sent, bool final) {
  const Time final_at = final ? 0 : simulation_.now() + kHorizonDelay;
  for (Change& change : changes_) {
    if (change.succeeded && change.ended < sent) {
      change.final_at = std::min(change.final_at, final_at);
    }
  }
}

void Oracle::may_fail(u64 first, u64 count) {
  for (u64 block = first; block < first + count; ++block) doubts_[block] = now();
}

void Oracle::data_damaged(u64 block) {
  may_fail(block, 1);
  damaged_.insert(block);
}

void Oracle::can_write_all() {
  if (!unwritable_) return;
  const u64 block = *unwritable_;
  unwritable_.reset();
  may_fail(block, 1);
  unwritten_.insert(block);
}

std::set<u64> Oracle::in_doubt() const {
  std::set<u64> blocks;
  for (const auto& [block, since] : doubts_) blocks.insert(block);
  if (unwritable_) blocks.insert(*unwritable_);
  return blocks;
}

std::set<Content> Oracle::candidates(u64 block, const Counts& counts) const {
  Moment latest = 0;
  for (const Change& change : changes_) {
    if (change.covers(block) && counts(change)) latest = change.begun;
  }
  std::set<Content> allowed;
  if (latest == 0) allowed.insert(settled_.contains(block) ? settled_.at(block) : kZeros);
  for (const Change& change : changes_) {
    if (change.covers(block) && change.ended > latest) allowed.insert(change.content());
  }
  if (block == unwritable_ || (doubts_.contains(block) && doubts_.at(block) > latest)) {
    allowed.insert(kUnreadable);
  }
  return allowed;
}

void Oracle::require(u64 block, Content found, const std::set<Content>& allowed, const char* when) {
  if (allowed.contains(found)) return;
  std::string names;
  for (const Content content : allowed) names += " " + name_of(content);
  fail(found == kUnreadable ? "false error" : "lost change", ": block ", block, " read as ",
       name_of(found), " ", when, "; it may hold:", names);
}

std::set<Content> Oracle::readable(u64 block, Moment sent) const {
  return candidates(
      block, [sent](const Change& change) { return change.succeeded && change.ended < sent; });
}

void Oracle::check_read(u64 block, Content found, Moment sent) const {
  require(block, found, readable(block, sent), "while unlocked");
}

void Oracle::check_failed_read(const Io& io, Moment sent) const {
  for (u64 block = io.block + 1; block < io.block + io.count; ++block) {
    if (readable(block, sent).contains(kUnreadable)) return;
  }
  check_read(io.block, kUnreadable, sent);
}

std::set<u64> Oracle::unsettled() const {
  std::set<u64> blocks;
  for (const Change& change : changes_) {
    const u64 first = change.io.block, end = first + change.io.count;
    if (change.io.kind == Io::kWrite) {
      for (u64 block = first; block < end; ++block) blocks.insert(block);
    }
    for (auto known = settled_.lower_bound(first); known != settled_.lower_bound(end); ++known) {
      blocks.insert(known->first);
    }
  }
  return blocks;
}

void Oracle::check_after_cut(u64 block, Content found) const {
  const auto holds = [&, cut = std::min(cut_at_, simulation_.now())](const Change& change) {
    if (change.io.kind != Io::kWrite) return change.durable();
    if (block == unwritable_ || unwritten_.contains(block)) return false;
    return damaged_.contains(block) ? change.final_at <= cut : change.durable();
  };
  require(block, found, candidates(block, holds), "after a power cut");
}

void Oracle::settle(const std::map<u64, Content>& found) {
  for (const u64 block : unsettled()) {
    if (!found.contains(block)) fail("block ", block, " was not read after the cut");
  }
  for (const auto& [block, content] : found) check_after_cut(block, content);
  for (const auto& [block, content] : found) {
    settled_[block] = content;
    doubts_.erase(block);
  }
  std::erase_if(settled_, [](const auto& known) { return known.second == kZeros; });
  changes_.clear();
  damaged_.clear();
  unwritten_.clear();
  cut_at_ = kNever;
}

}  // namespace ds

// What each block may hold, going only by the commands that the host sent and saw complete.
#pragma once

#include "host/checked_io.h"

namespace ds {

// A write's version, or one of these two.
using Content = u64;
constexpr Content kZeros = 0, kUnreadable = ~u64{0};

// Bytes 13 to 15 of every 32 are zeros, as they are in a node: see DriveWatch.
void fill_version(u64 block, Content version, ByteSpan bytes);
// Throws a Failure for bytes that no write of this block had.
Content identify_content(u64 block, ByteView bytes);
std::string name_of(Content content);

class Oracle {
 public:
  using Moment = u64;
  // So long after a Flush, damage to a block that it covered can no longer undo the write.
  static constexpr Time kHorizonDelay = 10 * kMillisecond;

  explicit Oracle(const Simulation& simulation) : simulation_(simulation) {}

  Moment now() { return ++clock_; }
  // What a block held before the card saw the drive.
  void assume(u64 block, Content content) { settled_[block] = content; }
  // The moment of a write is also its version.
  Moment begin_change(const Io& io);
  void end_change(Moment begun, bool succeeded);
  // A Flush that was sent at that moment has succeeded; or if `final`, a Sync, Checkpoint, Lock or
  // shutdown.
  void flushed(Moment sent, bool final = false);
  void check_read(u64 block, Content found, Moment sent) const;
  // The error is right if it is for any one of the blocks.
  void check_failed_read(const Io& io, Moment sent) const;

  // These may read as errors, until they are changed again.
  void may_fail(u64 first, u64 count);
  // The same; and a cut may also undo a write of it that was flushed only just before.
  void data_damaged(u64 block);
  // While that lasts, the block may read as an error, and no write of it is durable.
  void cannot_write(u64 block) { unwritable_ = block; }
  void can_write_all();
  [[nodiscard]] bool flush_may_fail() const { return unwritable_.has_value(); }
  // Those of which `may_fail` or the like was said, and that have not been read since.
  [[nodiscard]] std::set<u64> in_doubt() const;

  void power_lost() { cut_at_ = std::min(cut_at_, simulation_.now()); }
  // Blocks that a power cut has left open to doubt. `settle` must see each, before any new change.
  [[nodiscard]] std::set<u64> unsettled() const;
  void check_after_cut(u64 block, Content found) const;
  // Checks what these blocks were found to hold after a power cut, and takes it as certain.
  void settle(const std::map<u64, Content>& found);
  // Any other block holds zeros, unless it is unsettled or in doubt.
  [[nodiscard]] const std::map<u64, Content>& settled() const { return settled_; }

 private:
  static constexpr Moment kNotYet = ~u64{0};

  struct Change {
    Io io;
    Moment begun = 0;
    Moment ended = kNotYet;
    bool succeeded = false;
    Time final_at = kNever;  // known once it is durable

    [[nodiscard]] bool durable() const { return final_at != kNever; }
    [[nodiscard]] bool covers(u64 block) const { return block - io.block < io.count; }
    [[nodiscard]] Content content() const { return io.kind == Io::kWrite ? begun : kZeros; }
  };
  using Counts = std::function<bool(const Change&)>;

  // What no change that `counts` has certainly replaced.
  [[nodiscard]] std::set<Content> candidates(u64 block, const Counts& counts) const;
  [[nodiscard]] std::set<Content> readable(u64 block, Moment sent) const;
  static void require(u64 block, Content found, const std::set<Content>& allowed, const char* when);

  const Simulation& simulation_;
  std::map<u64, Content> settled_;
  std::map<u64, Moment> doubts_;
  std::optional<u64> unwritable_;
  // These four are since the last `settle`.
  std::vector<Change> changes_;
  std::set<u64> damaged_, unwritten_;
  Time cut_at_ = kNever;
  Moment clock_ = 0;
};

}  // namespace ds

#include "trial_cut.h"

#include "base/failure.h"
#include "recovery.h"

namespace ds {
namespace {

// The medium, with a random part of the SSD's cache.
class DriveAfterCut : public Medium {
 public:
  DriveAfterCut(Machine& machine, Random& random)
      : medium_(machine.medium),
        cache_(machine.ssd().cache()),
        tears_(!machine.ssd().options().atomic_blocks),
        keep_percent_(random.below(5) * 25),
        seed_(random.next()) {}

  [[nodiscard]] u64 size() const override { return medium_.size(); }
  void read(u64 offset, ByteSpan bytes) const override {
    if (offset / kBlockSize == gone) {
      std::ranges::fill(bytes, 0);
      return;
    }
    medium_.read(offset, bytes);
    Block cached;
    cache_.read(offset, cached);
    Random fate(seed_ + offset);
    const u64 kept = tears_ && fate.percent(25)    ? fate.next()
                     : fate.percent(keep_percent_) ? 0xFF
                                                   : 0;
    for (u64 at = 0; at < kBlockSize; at += WriteCache::kSector) {
      if ((kept >> at / WriteCache::kSector & 1) != 0) {
        std::copy_n(&cached[at], WriteCache::kSector, &bytes[at]);
      }
    }
  }
  void write(u64 /*offset*/, ByteView /*bytes*/) override { fail("a trial cut only reads"); }
  void discard(u64 /*first_block*/, u64 /*count*/) override { fail("a trial cut only reads"); }

  std::optional<u64> gone;

 private:
  const Medium& medium_;
  const WriteCache& cache_;
  bool tears_;
  unsigned keep_percent_;
  u64 seed_;
};

u64 draw_copy(const Recovery& found, Random& random) {
  const Layout& layout = found.tree().layout();
  if (random.percent(30)) return layout.superblocks()[random.below(3)];
  const unsigned top = layout.top_level();
  if (random.percent(20) && found.tree().good_copies(top, 0) == 2) {
    return found.tree().drive_block(top, 0, random.below(2));
  }
  return layout.log_block(found.end() - random.between(1, 4), random.below(2));
}

}  // namespace

void try_cut(Machine& machine, const Oracle& oracle, Random& random, bool bad_copy) {
  DriveAfterCut drive(machine, random);
  // A migration that is not yet complete is left to real cuts.
  if (read_superblock(drive, machine.volume).version == 1) return;
  if (bad_copy) drive.gone = draw_copy(Recovery(drive, machine.volume), random);
  if (read_superblock(drive, machine.volume).version == 1) return;
  try {
    const Recovery found(drive, machine.volume);
    const std::optional<Anchor>& anchor = machine.volume.anchor;
    if (anchor && anchor->unlock_id == found.superblock().unlock_id &&
        anchor->checkpoint > found.end()) {
      fail("the log ends at ", found.end(), ", before the anchor at ", anchor->checkpoint);
    }
    std::set<u64> blocks = oracle.unsettled();
    for (const auto& [block, content] : oracle.settled()) {
      if (random.percent(10)) blocks.insert(block);
    }
    for (const u64 block : blocks) {
      const std::optional<Block> bytes = found.read(block);
      oracle.check_after_cut(block, bytes ? identify_content(block, *bytes) : kUnreadable);
    }
  } catch (const Failure& failure) {
    fail("in a trial cut", drive.gone ? text(" without block ", *drive.gone) : "", ": ",
         failure.what());
  }
}

}  // namespace ds

// Makes single blocks of the SSD go bad, and tells the oracle what that may cost.
#pragma once

#include "host/machine.h"
#include "oracle.h"
#include "recovery.h"

namespace ds {

// The data blocks below a node.
constexpr u64 kLeaf = Layout::kFanOut, kInnerNode = kLeaf * Layout::kFanOut;

enum class Part : u8 { kHeader, kSuperblock, kLog, kJournal, kTopNode, kInnerNode, kLeaf, kData };
constexpr std::array kPartNames{"header",   "superblock", "log",  "journal",
                                "top_node", "inner_node", "leaf", "data"};

enum class Fault : u8 { kFlipped, kZeroed, kStale, kUnreadable, kUnwritable };
constexpr std::array kFaultNames{"flipped", "zeroed", "stale", "unreadable", "unwritable"};

class BadBlocks {
 public:
  BadBlocks(Machine& machine, Oracle& oracle)
      : machine_(machine), oracle_(oracle), random_(machine.random.fork()) {}

  // A block of that part which matters to the volume's `block`, or for kUnwritable one that soon
  // will. Returns nothing, and does nothing, if there is none or if its other copy is bad already.
  std::optional<u64> strike(Part part, Fault fault, u64 block);
  // Any block of the drive; the oracle is not told.
  void inflict(Fault fault, u64 drive_block);
  // Every block can be read and written again. What they hold stays as it is.
  void lift();
  // Of the SSD's media errors, only those of this class remain.
  void end_passing_faults();
  // A write cures a block that is unreadable, and what was there before is its stale content.
  void see_write(u64 drive_block, ByteView bytes);

  [[nodiscard]] const std::set<u64>& unwritable() const { return unwritable_; }
  // Those, and the blocks that were put back behind the card and not written since.
  [[nodiscard]] std::set<u64> not_the_cards() const;

 private:
  std::optional<u64> choose(Part part, bool to_be_written, u64 block);
  std::optional<u64> choose_node(const CheckpointReader& tree, unsigned level, bool to_be_written,
                                 u64 block);
  [[nodiscard]] Block stale_content(u64 drive_block) const;

  Machine& machine_;
  Oracle& oracle_;
  Random random_;
  std::set<u64> unreadable_, unwritable_, stale_;
  std::set<u64> moved_leaves_;
  std::map<u64, std::deque<Block>> contents_;  // the last few of each block, the latest first
};

}  // namespace ds

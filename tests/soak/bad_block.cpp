#include "bad_block.h"

#include "base/failure.h"

namespace ds {

std::optional<u64> BadBlocks::choose_node(const CheckpointReader& tree, unsigned level,
                                          bool to_be_written, u64 block) {
  const Layout& layout = tree.layout();
  const u64 index = block >> (7 * level);
  const TreeEntry entry = tree.entry(level, index);
  const bool stored = entry.state() == TreeEntry::kStored;
  const unsigned copy = random_.below(layout.copies(level));
  if (to_be_written) {
    // An entry has room for one spare.
    if (level == 1 && !moved_leaves_.insert(index).second) return std::nullopt;
    return layout.node_block(level, index, entry.slot() ^ 1, copy);
  }
  if (!stored || (level > 1 && tree.good_copies(level, index) < 2)) return std::nullopt;
  return tree.drive_block(level, index, copy);
}

std::optional<u64> BadBlocks::choose(Part part, bool to_be_written, u64 block) {
  const Recovery found(machine_.medium, machine_.volume);
  const Layout& layout = found.tree().layout();
  const u64 tail = found.superblock().tail;
  switch (part) {
    case Part::kHeader:
      return layout.headers()[random_.below(3)];
    case Part::kSuperblock:
      return layout.superblocks()[random_.below(3)];
    case Part::kLog: {
      const bool ahead = to_be_written || found.end() == tail;
      const u64 number =
          ahead ? found.end() + random_.below(3)
                : found.end() - random_.between(1, random_.between(1, found.end() - tail));
      return layout.log_block(number, random_.below(2));
    }
    case Part::kJournal:
      if (to_be_written) return layout.journal_block(random_.below(4));
      return found.journal_copy(block);
    case Part::kTopNode:
      return choose_node(found.tree(), layout.top_level(), to_be_written, block);
    case Part::kInnerNode:
      return choose_node(found.tree(), 2, to_be_written, block);
    case Part::kLeaf:
      return choose_node(found.tree(), 1, to_be_written, block);
    case Part::kData:
      break;
  }
  return layout.data_start + block;
}

std::optional<u64> BadBlocks::strike(Part part, Fault fault, u64 block) {
  const bool unwritable = fault == Fault::kUnwritable;
  const std::optional<u64> target = choose(part, unwritable, block);
  if (!target) return std::nullopt;
  inflict(fault, *target);
  if (unwritable) {
    if (part == Part::kData) oracle_.cannot_write(block);
  } else if (part == Part::kData || part == Part::kJournal) {
    oracle_.data_damaged(block);
  } else if (part == Part::kLeaf) {
    oracle_.may_fail(block / kLeaf * kLeaf, kLeaf);
  }
  return target;
}

Block BadBlocks::stale_content(u64 drive_block) const {
  const auto known = contents_.find(drive_block);
  if (known == contents_.end()) return {};
  const std::deque<Block>& contents = known->second;
  const auto stored = std::ranges::find(contents, machine_.medium.block(drive_block));
  return contents.end() - stored > 1 ? stored[1] : Block{};
}

void BadBlocks::inflict(Fault fault, u64 drive_block) {
  Block bytes{};
  switch (fault) {
    case Fault::kFlipped:
      bytes = machine_.medium.block(drive_block);
      bytes[random_.below(kBlockSize)] ^= 1U << random_.below(8);
      break;
    case Fault::kZeroed:
      break;
    case Fault::kStale:
      bytes = stale_content(drive_block);
      stale_.insert(drive_block);
      break;
    case Fault::kUnreadable:
      // Its content goes too, so that an image of the drive lacks what the card lacks.
      unreadable_.insert(drive_block);
      end_passing_faults();
      break;
    case Fault::kUnwritable:
      unwritable_.insert(drive_block);
      return end_passing_faults();
  }
  machine_.medium.set_block(drive_block, bytes);
}

std::set<u64> BadBlocks::not_the_cards() const {
  std::set<u64> blocks = unwritable_;
  blocks.insert(stale_.begin(), stale_.end());
  return blocks;
}

void BadBlocks::lift() {
  unreadable_.clear();
  unwritable_.clear();
  oracle_.can_write_all();
  end_passing_faults();
}

void BadBlocks::see_write(u64 drive_block, ByteView bytes) {
  constexpr size_t kKept = 3;
  stale_.erase(drive_block);
  if (unreadable_.erase(drive_block) != 0) end_passing_faults();
  std::deque<Block>& contents = contents_[drive_block];
  if (contents.empty()) contents.push_front(machine_.medium.block(drive_block));
  if (!std::ranges::equal(contents.front(), bytes)) contents.push_front(load<Block>(bytes));
  if (contents.size() > kKept) contents.pop_back();
}

void BadBlocks::end_passing_faults() {
  Ssd& ssd = machine_.ssd();
  ssd.clear_media_errors();
  for (const u64 block : unreadable_) ssd.add_media_error({block, 1, true, false});
  for (const u64 block : unwritable_) ssd.add_media_error({block, 1, false, true});
}

}  // namespace ds

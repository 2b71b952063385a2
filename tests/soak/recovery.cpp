#include "recovery.h"

#include "base/failure.h"

namespace ds {

Recovery::Recovery(const Medium& medium, const VolumeParameters& volume)
    : medium_(medium),
      key_(volume.key),
      tree_(medium, volume),
      durable_(superblock().durable),
      horizon_(superblock().horizon),
      end_(superblock().tail) {
  if ((superblock().flags & Superblock::kClean) != 0) return;
  for (const u64 found = find_last_block(); end_ < std::max(found, durable_); ++end_) {
    const std::optional<LogBlock> block = log_block(end_);
    if (!block && end_ < durable_) fail("log block ", end_, " was durable, and has no good copy");
    if (!block) break;
    add_records(*block, end_ < horizon_);
  }
  std::ranges::reverse(records_);
}

std::optional<LogBlock> Recovery::log_block(u64 number) const {
  std::optional<LogBlock> block = read_log_block(medium_, key_, superblock(), number, 0);
  return block ? block : read_log_block(medium_, key_, superblock(), number, 1);
}

// Returns the number after that block's.
u64 Recovery::find_last_block() {
  const u64 size = tree_.layout().log_blocks;
  u64 next = superblock().tail;
  const auto try_step = [&](u64 step) {
    if (next + step > superblock().tail + size) return;
    const std::optional<LogBlock> block = log_block(next + step - 1);
    if (!block) return;
    next += step;
    durable_ = std::max(durable_, block->durable);
    horizon_ = std::max(horizon_, block->horizon);
  };
  for (u64 before = ~next; std::exchange(before, next) != next;) {
    for (u64 step = std::bit_floor(size - 1); step != 0; step /= 2) try_step(step);
    try_step(3);
  }
  return next;
}

void Recovery::add_records(const LogBlock& block, bool final) {
  for (size_t index = 0; index < block.count; ++index) {
    const LogBlock::Head& head = block.head(index);
    if (head.kind == LogBlock::kNothing) continue;
    const TreeEntry entry = block.entry(index);
    records_.push_back({head.block, head.kind == LogBlock::kTrim ? load<u32>(entry.tag) : 0, entry,
                        tree_.layout().journal_block(u64{block.journal} + index), final});
  }
}

std::optional<Block> Recovery::open(const Record& record, u64 drive_block) const {
  Block bytes = medium_.block(drive_block);
  if (!unseal(key_, 0, record.first, record.entry, bytes)) return std::nullopt;
  return bytes;
}

std::optional<Block> Recovery::read(u64 block) const {
  for (const Record& record : records_) {
    if (block - record.first < record.trimmed) return Block{};
    if (block != record.first || record.trimmed != 0) continue;
    std::optional<Block> bytes = open(record, tree_.layout().data_start + block);
    if (!bytes && !record.final) bytes = open(record, record.journal_block);
    if (bytes || record.final) return bytes;
  }
  try {
    return tree_.read(0, block);
  } catch (const Failure&) {
    return std::nullopt;
  }
}

std::optional<u64> Recovery::journal_copy(u64 block) const {
  for (const Record& record : records_) {
    if (record.first == block && !record.final && open(record, record.journal_block)) {
      return record.journal_block;
    }
  }
  return std::nullopt;
}

}  // namespace ds

#include "drive_watch.h"

#include "base/failure.h"

namespace ds {

std::optional<NodePlace> node_at(const Layout& layout, u64 drive_block) {
  for (unsigned level = 1; level <= layout.top_level(); ++level) {
    for (unsigned copy = 0; copy < layout.copies(level); ++copy) {
      const u64 place = drive_block - layout.node_block(level, 0, 0, copy);
      const u64 nodes = layout.nodes(level);
      if (place >= 2 * nodes) continue;
      const unsigned slot = layout.interleaved ? place % 2 : place / nodes;
      return NodePlace{level, slot, copy, layout.interleaved ? place / 2 : place % nodes};
    }
  }
  return std::nullopt;
}

Region region_of(const Layout& layout, u64 drive_block) {
  const auto within = [=](u64 start, u64 blocks) { return drive_block - start < blocks; };
  if (within(layout.data_start, layout.data_blocks)) return Region::kData;
  if (within(layout.journal_start, layout.journal_blocks)) return Region::kJournal;
  if (within(layout.spare_start, layout.spare_blocks)) return Region::kSpare;
  if (node_at(layout, drive_block)) return Region::kTree;
  if (std::ranges::count(layout.superblocks(), drive_block) != 0) return Region::kSuperblock;
  for (const u64 start : layout.log_starts) {
    if (start != 0 && within(start, layout.log_blocks)) return Region::kLog;
  }
  return Region::kHeader;
}

DriveWatch::Fingerprint DriveWatch::fingerprint(u64 drive_block, ByteView bytes) const {
  std::array<u8, 256> stream{};
  const Region region = region_of(drive_block);
  if (region == Region::kLog || region == Region::kSuperblock) {
    auto entry = load<TreeEntry>(bytes, kBlockSize - sizeof(TreeEntry));
    seal(machine_.volume.key, 0, 0, entry, stream);
  } else {
    std::copy_n(bytes.begin(), stream.size(), stream.begin());
  }
  Fingerprint print;
  for (size_t index = 0; index < print.size(); ++index) {
    print[index] = stream[index / 3 * 32 + 13 + index % 3];
  }
  return print;
}

void DriveWatch::check_slot(const Superblock& superblock, u64 drive_block, ByteView bytes) const {
  const std::optional<NodePlace> node = node_at(superblock.layout(), drive_block);
  if (!node) return;
  TreeEntry entry;
  try {
    entry = CheckpointReader(machine_.medium, machine_.volume.key, superblock)
                .entry(node->level, node->index);
  } catch (const Failure&) {
    return;  // a node above it was damaged on purpose
  }
  if (entry.state() != TreeEntry::kStored || entry.slot() != node->slot) return;
  Bytes same(bytes.begin(), bytes.end());
  if (unseal(machine_.volume.key, node->level, node->index, entry, same)) return;
  fail("checkpoint overwritten: node ", node->index, " of level ", node->level,
       " went to its slot in generation ", superblock.generation);
}

void DriveWatch::check_log(const Superblock& superblock, u64 drive_block, ByteView bytes) const {
  if (superblock.version == 1 || (superblock.flags & Superblock::kClean) != 0) return;
  const Layout layout = superblock.layout();
  const unsigned copy = drive_block >= layout.log_starts[1] ? 1 : 0;
  const u64 place = drive_block - layout.log_starts[copy], size = layout.log_blocks;
  const u64 number = superblock.tail + (place + size - superblock.tail % size) % size;
  if (read_log_block(machine_.medium, machine_.volume.key, superblock, number, copy) &&
      !std::ranges::equal(machine_.medium.block(drive_block), bytes)) {
    fail("log overwritten: generation ", superblock.generation, " still needs block ", number);
  }
}

void DriveWatch::see(u64 drive_block, ByteView bytes, const std::set<u64>& not_its_own) {
  const Region region = region_of(drive_block);
  if (region == Region::kHeader) return;
  if (bytes.size() != kBlockSize) fail("a part of block ", drive_block, " was written");
  const size_t hash = hash_of(bytes);
  if (seen_.emplace(fingerprint(drive_block, bytes), hash).first->second != hash) {
    fail("nonce used twice: the second time for block ", drive_block, " of the drive");
  }
  if (region != Region::kTree && region != Region::kLog) return;
  for (unsigned copy = 0; copy < 3; ++copy) {
    const auto superblock = read_superblock(machine_.medium, machine_.volume, copy);
    if (!superblock || not_its_own.contains(machine_.layout.superblocks()[copy])) continue;
    if (region == Region::kTree) {
      check_slot(*superblock, drive_block, bytes);
    } else {
      check_log(*superblock, drive_block, bytes);
    }
  }
}

}  // namespace ds

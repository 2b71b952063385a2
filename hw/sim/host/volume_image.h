// The on-disk format of docs/format.md, written and read with OpenSSL and none of the card's code.
#pragma once

#include "host/card_control.h"
#include "host/volume_layout.h"
#include "ssd/medium.h"

namespace ds {

struct TreeEntry {
  enum Flag : u8 { kSlot = 1, kStored = 2, kZeros = 4, kLost = 8, kKey = 16, kMovedSlot = 32 };
  std::array<u8, 12> nonce{};
  u32 flags = kZeros;
  std::array<u8, 16> tag{};

  [[nodiscard]] unsigned slot() const { return flags & kSlot; }
  [[nodiscard]] u32 state() const { return flags & (kStored | kZeros | kLost); }
  // Which spare, from 1, stands in for this slot of the node; 0 if none does.
  [[nodiscard]] u32 spare_for(unsigned slot) const {
    return ((flags & kMovedSlot) != 0) == (slot != 0) ? flags >> 16 : 0;
  }
};
static_assert(sizeof(TreeEntry) == 32);

// Data blocks are kind 0, and a node's kind is its level.
constexpr u8 kLogKind = 6, kSuperblockKind = 7;
// A log block or superblock is this much ciphertext, and then its own entry.
constexpr size_t kSealedSize = kBlockSize - sizeof(TreeEntry);

// Format 1 has the same fields up to `root`, and `rung`. Its `generation` is the checkpoint number.
struct Superblock {
  enum Flag : u8 { kClean = 1, kNeedsAnchor = 2, kMigrated = 4 };
  struct Unlock {
    Id id;
    u64 end;
  };

  std::array<char, 8> magic;
  u32 version, flags;
  Id uuid;
  u64 drive_blocks, generation;
  Id unlock_id;
  TreeEntry root;
  u64 tail, durable, horizon;
  u32 rung, spares_used, mended, atomic_drive;
  std::array<u8, 24> reserved;
  RegionTable regions;
  std::array<Unlock, 64> history;
  std::array<u8, kSealedSize - 1792> unused;

  [[nodiscard]] unsigned copies() const { return version == 1 ? 2 : 3; }
  [[nodiscard]] Layout layout() const {
    return version == 1 ? Layout::of_format_1(drive_blocks) : Layout(drive_blocks, regions);
  }
};
static_assert(sizeof(Superblock) == kSealedSize && offsetof(Superblock, history) == 256);

inline size_t hash_of(ByteView bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

// AES-256-GCM in place. `seal` takes the entry's nonce and fills in its tag.
void seal(const Key& key, u8 kind, u64 position, TreeEntry& entry, ByteSpan bytes);
[[nodiscard]] bool unseal(const Key& key, u8 kind, u64 position, const TreeEntry& entry,
                          ByteSpan bytes);
// For a log block or superblock. The nonce follows from the content.
Block seal_with_trailer(const Key& key, u8 kind, u64 position, ByteView content);
[[nodiscard]] bool unseal_with_trailer(const Key& key, u8 kind, u64 position, Block& block);

std::optional<Superblock> read_superblock(const Medium& medium, const VolumeParameters& volume,
                                          unsigned copy);
// The copy that counts. Throws a Failure if none is authentic.
Superblock read_superblock(const Medium& medium, const VolumeParameters& volume);
// Every copy.
void write_superblocks(Medium& medium, const VolumeParameters& volume,
                       const Superblock& superblock);

// Makes `medium` a cleanly locked volume in which each of `blocks` (ascending) holds what
// `content` gives for it, and the rest are zeros. Data blocks take no memory.
void build_volume(MemoryMedium& medium, const VolumeParameters& volume,
                  const std::vector<u64>& blocks, const MemoryMedium::Generator& content,
                  u32 version = 2);

// Reads the tree of the last checkpoint, in either format; it does not replay the log. Throws a
// Failure for anything that has no authentic copy.
class CheckpointReader {
 public:
  CheckpointReader(const Medium& medium, const VolumeParameters& volume)
      : CheckpointReader(medium, volume.key, read_superblock(medium, volume)) {}
  CheckpointReader(const Medium& medium, const Key& key, const Superblock& superblock)
      : medium_(medium), key_(key), superblock_(superblock), layout_(superblock.layout()) {}

  [[nodiscard]] const Superblock& superblock() const { return superblock_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  // Level 0 is the data.
  [[nodiscard]] TreeEntry entry(unsigned level, u64 index) const;
  [[nodiscard]] u64 drive_block(unsigned level, u64 index, unsigned copy = 0) const;
  [[nodiscard]] Block read(unsigned level, u64 index) const;
  // How many copies of a stored item are authentic.
  [[nodiscard]] unsigned good_copies(unsigned level, u64 index) const;

 private:
  [[nodiscard]] u64 locate(unsigned level, u64 index, const TreeEntry& entry, unsigned copy) const;

  const Medium& medium_;
  Key key_;
  Superblock superblock_;
  Layout layout_;
};

}  // namespace ds

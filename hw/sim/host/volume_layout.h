// Where the parts of a volume lie, written by hand from docs/format.md.
#pragma once

#include "base/bytes.h"

namespace ds {

// The rungs of a lab build. A real volume has rung 0.
constexpr u32 kRelayRung = 1, kEncryptionRung = 2, kAuthenticationRung = 3, kFullRung = 5;

// A layout as the superblock holds it.
struct RegionTable {
  static constexpr u32 kInterleaved = 1;
  u32 data_start, data_blocks;
  std::array<u32, 2> log_starts;
  u32 log_blocks, journal_start, journal_blocks, spare_start, spare_blocks, flags, top_level;
  std::array<u32, 3> reserved;
  std::array<u32, 5> level_starts, mirror_starts;
  bool operator==(const RegionTable&) const = default;
};
static_assert(sizeof(RegionTable) == 96);

struct Layout {
  static constexpr u64 kFanOut = 128;
  static constexpr u64 kLogStart = 1280;

  // Of a new volume.
  explicit Layout(u64 drive_blocks);
  Layout(u64 drive_blocks, const RegionTable& table);
  // Has one log, no journal, no spares and no mirrors.
  static Layout of_format_1(u64 drive_blocks);
  static Layout migrated(u64 drive_blocks);

  [[nodiscard]] RegionTable table() const;
  [[nodiscard]] std::array<u64, 3> headers() const { return {0, 1024, drive_blocks - 64}; }
  [[nodiscard]] std::array<u64, 3> superblocks() const { return {32, 1056, drive_blocks - 32}; }

  [[nodiscard]] unsigned top_level() const { return level_starts.size(); }
  [[nodiscard]] unsigned top_level_on(u32 rung) const {
    if (rung == kRelayRung || rung == kEncryptionRung) return 0;
    return rung == kAuthenticationRung ? 1 : top_level();
  }
  // Level 0 is the data.
  [[nodiscard]] u64 nodes(unsigned level) const {
    return divide_up(data_blocks, u64{1} << (7 * level));
  }
  [[nodiscard]] unsigned copies(unsigned level) const {
    return level > 0 && mirror_starts.at(level - 1) != 0 ? 2 : 1;
  }
  [[nodiscard]] u64 node_block(unsigned level, u64 index, unsigned slot, unsigned copy = 0) const {
    return (copy == 0 ? level_starts : mirror_starts).at(level - 1) +
           (interleaved ? 2 * index + slot : index + slot * nodes(level));
  }
  [[nodiscard]] u64 log_block(u64 number, unsigned copy = 0) const {
    return log_starts.at(copy) + number % log_blocks;
  }
  [[nodiscard]] u64 journal_block(u64 place) const {
    return journal_start + place % journal_blocks;
  }

  u64 drive_blocks = 0;
  u64 data_start = 0, data_blocks = 0;
  std::array<u64, 2> log_starts{};
  u64 log_blocks = 0;
  u64 journal_start = 0, journal_blocks = 0;
  u64 spare_start = 0, spare_blocks = 0;
  bool interleaved = false;
  std::vector<u64> level_starts;   // leaves first
  std::vector<u64> mirror_starts;  // 0 for a level that has no copy

 private:
  Layout() = default;
  void place_tree_and_data(u64 start);
};

}  // namespace ds

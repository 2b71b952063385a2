// The log of docs/format.md, in both formats: reads it, and writes what a crash would leave.
#pragma once

#include "host/volume_image.h"

namespace ds {

struct LogBlock {
  static constexpr size_t kRecords = 166;
  enum Kind : u8 { kNothing, kWrite, kTrim };
  struct Head {
    u32 block;
    std::array<u8, 3> nonce;
    Kind kind;
  };
  using Body = std::array<u8, 16>;  // a write's tag, or a trim's count of blocks
  struct Pair {
    std::array<Head, 2> heads;
    std::array<Body, 2> bodies;
  };

  Id unlock_id;
  u64 horizon, durable;
  std::array<u8, 12> nonce;  // the base of the records'
  u32 count, journal;
  std::array<u8, 28> reserved;
  std::array<Pair, kRecords / 2> pairs;

  [[nodiscard]] const Head& head(size_t record) const {
    return pairs[record / 2].heads[record % 2];
  }
  // Of a write.
  [[nodiscard]] TreeEntry entry(size_t record) const;
};
static_assert(sizeof(LogBlock) == kSealedSize);

// Nothing, unless that copy is authentic and of the superblock's unlock.
std::optional<LogBlock> read_log_block(const Medium& medium, const Key& key,
                                       const Superblock& superblock, u64 number, unsigned copy);

struct LoggedChange {
  u64 block = 0;
  u32 trimmed = 0;  // or else this is a write of `data`
  Block data{};
  bool arrived = true;  // the data reached the drive
};

// Makes a locked volume of either format a crashed one, with a log block for each of `log`. The
// last one puts the first `settled` below the horizon.
void crash_with_log(Medium& medium, const VolumeParameters& volume,
                    const std::vector<std::vector<LoggedChange>>& log, u64 settled);

}  // namespace ds

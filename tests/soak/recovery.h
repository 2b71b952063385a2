// What a recovery must find on a drive, by docs/format.md and with none of the card's code. It is
// quick enough to run at every write that the SSD sees.
#pragma once

#include <set>

#include "host/log_image.h"

namespace ds {

class Recovery {
 public:
  // Throws a Failure if the log lacks a block that was durable.
  Recovery(const Medium& medium, const VolumeParameters& volume);

  // Nothing for a block that reads as an error.
  [[nodiscard]] std::optional<Block> read(u64 block) const;
  // Where the journal holds a write of the block, from the horizon on: the latest.
  [[nodiscard]] std::optional<u64> journal_copy(u64 block) const;
  [[nodiscard]] const CheckpointReader& tree() const { return tree_; }
  [[nodiscard]] const Superblock& superblock() const { return tree_.superblock(); }
  [[nodiscard]] u64 horizon() const { return horizon_; }
  // The number after the last block's.
  [[nodiscard]] u64 end() const { return end_; }

 private:
  struct Record {
    u64 first, trimmed;
    TreeEntry entry;
    u64 journal_block;
    bool final;
  };

  [[nodiscard]] std::optional<LogBlock> log_block(u64 number) const;
  [[nodiscard]] std::optional<Block> open(const Record& record, u64 drive_block) const;
  u64 find_last_block();
  void add_records(const LogBlock& block, bool final);

  const Medium& medium_;
  Key key_;
  CheckpointReader tree_;
  u64 durable_, horizon_, end_;
  std::vector<Record> records_;  // the latest first
};

}  // namespace ds

// Checks every block that reaches the SSD, with the key but with none of the card's code.
#pragma once

#include "host/log_image.h"
#include "host/machine.h"

namespace ds {

enum class Region : u8 { kHeader, kSuperblock, kLog, kJournal, kTree, kSpare, kData };

struct NodePlace {
  unsigned level, slot, copy;
  u64 index;
};

Region region_of(const Layout& layout, u64 drive_block);
std::optional<NodePlace> node_at(const Layout& layout, u64 drive_block);

class DriveWatch {
 public:
  explicit DriveWatch(const Machine& machine) : machine_(machine) {}

  [[nodiscard]] Region region_of(u64 drive_block) const {
    return ds::region_of(machine_.layout, drive_block);
  }
  // Throws a Failure for a nonce that is used again, or a write over
  // a node or log block that a superblock still needs.
  // The card need not spare a superblock among `not_its_own`.
  void see(u64 drive_block, ByteView bytes, const std::set<u64>& not_its_own);
  [[nodiscard]] size_t nonces() const { return seen_.size(); }

 private:
  // Bytes 13 to 15 of the first eight groups of 32 bytes of the key stream. That stands for the
  // nonce, and needs no entry: in nodes, and in the soak's data, the plaintext there is zeros.
  using Fingerprint = std::array<u8, 24>;

  [[nodiscard]] Fingerprint fingerprint(u64 drive_block, ByteView bytes) const;
  void check_slot(const Superblock& superblock, u64 drive_block, ByteView bytes) const;
  void check_log(const Superblock& superblock, u64 drive_block, ByteView bytes) const;

  const Machine& machine_;
  std::map<Fingerprint, size_t> seen_;  // with a hash of the ciphertext
};

}  // namespace ds

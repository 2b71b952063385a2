#include "host/log_image.h"

#include "base/failure.h"

namespace ds {
namespace {

struct Format1Position {
  static constexpr size_t kOffset = 96;  // in the superblock
  Id chain;
  u64 number;
};

struct Format1LogBlock {
  struct Record {
    u64 first;
    u32 count, kind;
    TreeEntry entry{.flags = 0};
  };
  Id chain;
  u64 horizon;
  u32 count, reserved;
  std::array<Record, 84> records;
};
static_assert(sizeof(Format1LogBlock) == kSealedSize);

std::array<u8, 12> nonce_of_record(u64 number, u8 record) {
  std::array<u8, 12> nonce{record, 0, 0, 0x10};
  store(nonce, 4, number);
  return nonce;
}

TreeEntry write_logged_data(Medium& medium, const Key& key, const Layout& layout,
                            const LoggedChange& change, const std::array<u8, 12>& nonce) {
  TreeEntry entry{.nonce = nonce, .flags = TreeEntry::kStored};
  Block bytes = change.data;
  seal(key, 0, change.block, entry, bytes);
  if (change.arrived) medium.set_block(layout.data_start + change.block, bytes);
  return entry;
}

void write_format_1_log(Medium& medium, const Key& key, const Superblock& superblock,
                        const std::vector<std::vector<LoggedChange>>& log, u64 settled) {
  const Layout layout = superblock.layout();
  auto [chain, number] = load<Format1Position>(bytes_of(superblock), Format1Position::kOffset);
  const u64 horizon = number + settled;
  for (const std::vector<LoggedChange>& changes : log) {
    Format1LogBlock block{.chain = chain, .horizon = std::min(number, horizon)};
    for (const LoggedChange& change : changes) {
      Format1LogBlock::Record& record = block.records.at(block.count);
      record = {change.block, change.trimmed, LogBlock::kTrim};
      if (change.trimmed == 0) {
        record = {
            change.block, 1, LogBlock::kWrite,
            write_logged_data(medium, key, layout, change, nonce_of_record(number, block.count))};
      }
      ++block.count;
    }
    const Block sealed = seal_with_trailer(key, kLogKind, number, bytes_of(block));
    medium.set_block(layout.log_block(number++), sealed);
    chain = load<TreeEntry>(sealed, kSealedSize).tag;
  }
}

void write_format_2_log(Medium& medium, const Key& key, const Superblock& superblock,
                        const std::vector<std::vector<LoggedChange>>& log, u64 settled) {
  const Layout layout = superblock.layout();
  u64 number = superblock.tail;
  for (const std::vector<LoggedChange>& changes : log) {
    LogBlock block{.unlock_id = superblock.unlock_id,
                   .horizon = std::min(number, superblock.tail + settled),
                   .durable = number,
                   .nonce = nonce_of_record(number, 0)};
    for (const LoggedChange& change : changes) {
      const u8 record = block.count++;
      LogBlock::Pair& pair = block.pairs.at(record / 2);
      LogBlock::Body& body = pair.bodies[record % 2];
      LogBlock::Head& head = pair.heads[record % 2];
      head = {static_cast<u32>(change.block), {}, LogBlock::kTrim};
      store(body, 0, change.trimmed);
      if (change.trimmed == 0) {
        head = {head.block, {record}, LogBlock::kWrite};
        body = write_logged_data(medium, key, layout, change, nonce_of_record(number, record)).tag;
      }
    }
    const Block sealed = seal_with_trailer(key, kLogKind, number, bytes_of(block));
    for (const unsigned copy : {0, 1}) medium.set_block(layout.log_block(number, copy), sealed);
    ++number;
  }
}

}  // namespace

TreeEntry LogBlock::entry(size_t record) const {
  TreeEntry found{nonce, TreeEntry::kStored, pairs[record / 2].bodies[record % 2]};
  const std::array<u8, 3>& low = head(record).nonce;
  // The base, plus what it takes to end in those three bytes.
  u64 carry = ((low[0] | low[1] << 8 | low[2] << 16) - load<u32>(nonce)) & 0xFF'FFFF;
  for (u8& byte : found.nonce) {
    carry += byte;
    byte = static_cast<u8>(carry);
    carry >>= 8;
  }
  return found;
}

std::optional<LogBlock> read_log_block(const Medium& medium, const Key& key,
                                       const Superblock& superblock, u64 number, unsigned copy) {
  Block block = medium.block(superblock.layout().log_block(number, copy));
  if (!unseal_with_trailer(key, kLogKind, number, block) ||
      load<Id>(block) != superblock.unlock_id) {
    return std::nullopt;
  }
  return load<LogBlock>(block);
}

void crash_with_log(Medium& medium, const VolumeParameters& volume,
                    const std::vector<std::vector<LoggedChange>>& log, u64 settled) {
  Superblock superblock = read_superblock(medium, volume);
  if (log.size() > superblock.layout().log_blocks) fail("the log has no room for that many blocks");
  superblock.flags &= ~u32{Superblock::kClean};
  write_superblocks(medium, volume, superblock);
  (superblock.version == 1 ? write_format_1_log : write_format_2_log)(medium, volume.key,
                                                                      superblock, log, settled);
}

}  // namespace ds

#include "host/volume_image.h"

#include <openssl/evp.h>

#include "base/failure.h"

namespace ds {
namespace {

bool run_gcm(bool encrypt, const Key& key, u8 kind, u64 position, TreeEntry& entry,
             ByteSpan bytes) {
  static const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owner(
      EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* context = owner.get();
  const std::array<u64, 2> associated{position, kind};
  const int size = static_cast<int>(bytes.size());
  const int tag_size = sizeof entry.tag;
  int length = 0;
  return EVP_CipherInit_ex(context, EVP_aes_256_gcm(), nullptr, key.data(), entry.nonce.data(),
                           encrypt ? 1 : 0) == 1 &&
         EVP_CipherUpdate(context, nullptr, &length, bytes_of(associated).data(),
                          sizeof associated) == 1 &&
         EVP_CipherUpdate(context, bytes.data(), &length, bytes.data(), size) == 1 &&
         (encrypt ||
          EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, tag_size, entry.tag.data()) == 1) &&
         EVP_CipherFinal_ex(context, bytes.data(), &length) == 1 &&
         (!encrypt ||
          EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, tag_size, entry.tag.data()) == 1);
}

// Each item is sealed once, so its own name serves as its nonce.
TreeEntry seal_once(const Key& key, u8 kind, u64 position, ByteSpan bytes) {
  TreeEntry entry{.flags = TreeEntry::kStored};
  store(entry.nonce, 0, position);
  store<u32>(entry.nonce, 8, 0x5EED'0000 | kind);
  seal(key, kind, position, entry, bytes);
  return entry;
}

// The lowest lab rungs keep no entry, so a block's number is its nonce.
TreeEntry seal_data(const Key& key, u32 rung, u64 block, ByteSpan bytes) {
  if (rung != kRelayRung && rung != kEncryptionRung) return seal_once(key, 0, block, bytes);
  TreeEntry entry;
  store(entry.nonce, 0, block);
  if (rung == kEncryptionRung) seal(key, 0, block, entry, bytes);
  return entry;
}

using Level = std::vector<std::pair<u64, TreeEntry>>;

Block empty_node() {
  Block node;
  for (size_t offset = 0; offset < node.size(); offset += sizeof(TreeEntry)) {
    store(node, offset, TreeEntry{});
  }
  return node;
}

Level store_level(MemoryMedium& medium, const VolumeParameters& volume, const Layout& layout,
                  unsigned level, const Level& children) {
  Level nodes;
  for (auto child = children.begin(); child != children.end();) {
    const u64 index = child->first / Layout::kFanOut;
    Block node = empty_node();
    for (; child != children.end() && child->first / Layout::kFanOut == index; ++child) {
      store(node, child->first % Layout::kFanOut * sizeof(TreeEntry), child->second);
    }
    const bool plain = volume.rung == kAuthenticationRung;
    nodes.emplace_back(index, plain ? TreeEntry{.flags = TreeEntry::kStored}
                                    : seal_once(volume.key, level, index, node));
    for (unsigned copy = 0; copy < layout.copies(level); ++copy) {
      medium.set_block(layout.node_block(level, index, 0, copy), node);
    }
  }
  return nodes;
}

Superblock first_superblock(const VolumeParameters& volume, u32 version, const TreeEntry& root) {
  constexpr size_t kFormat1Chain = 96;
  Superblock superblock{.version = version,
                        .flags = Superblock::kClean,
                        .uuid = volume.uuid,
                        .drive_blocks = volume.drive_blocks,
                        .generation = 1,
                        .unlock_id = volume.uuid,
                        .root = root,
                        .rung = volume.rung};
  std::ranges::copy(std::string_view(volume.rung == 0 ? "DSHSUPER" : "DSHLABSB"),
                    superblock.magic.begin());
  if (version == 1) {
    store(writable_bytes_of(superblock), kFormat1Chain, superblock.unlock_id);
  } else {
    superblock.tail = superblock.durable = superblock.horizon = 1;
    superblock.regions = Layout(volume.drive_blocks).table();
  }
  return superblock;
}

}  // namespace

void seal(const Key& key, u8 kind, u64 position, TreeEntry& entry, ByteSpan bytes) {
  if (!run_gcm(true, key, kind, position, entry, bytes)) fail("OpenSSL cannot run AES-256-GCM");
}

bool unseal(const Key& key, u8 kind, u64 position, const TreeEntry& entry, ByteSpan bytes) {
  TreeEntry copy = entry;
  return run_gcm(false, key, kind, position, copy, bytes);
}

Block seal_with_trailer(const Key& key, u8 kind, u64 position, ByteView content) {
  Block block{};
  std::ranges::copy(content, block.begin());
  TreeEntry entry{.flags = TreeEntry::kStored};
  store(entry.nonce, 0, hash_of(block) + position);
  store<u32>(entry.nonce, 8, 0x5EED'0000 | kind);
  seal(key, kind, position, entry, ByteSpan(block).first(kSealedSize));
  store(block, kSealedSize, entry);
  return block;
}

bool unseal_with_trailer(const Key& key, u8 kind, u64 position, Block& block) {
  return unseal(key, kind, position, load<TreeEntry>(block, kSealedSize),
                ByteSpan(block).first(kSealedSize));
}

std::optional<Superblock> read_superblock(const Medium& medium, const VolumeParameters& volume,
                                          unsigned copy) {
  Block block = medium.block(Layout(volume.drive_blocks).superblocks().at(copy));
  if (!unseal_with_trailer(volume.key, kSuperblockKind, copy, block)) return std::nullopt;
  return load<Superblock>(block);
}

Superblock read_superblock(const Medium& medium, const VolumeParameters& volume) {
  std::optional<Superblock> best;
  for (unsigned copy = 0; copy < 3; ++copy) {
    const std::optional<Superblock> found = read_superblock(medium, volume, copy);
    if (found && (!best || std::pair(found->version, found->generation) >
                               std::pair(best->version, best->generation))) {
      best = found;
    }
  }
  if (!best) fail("no superblock is authentic");
  return *best;
}

void write_superblocks(Medium& medium, const VolumeParameters& volume,
                       const Superblock& superblock) {
  for (unsigned copy = 0; copy < superblock.copies(); ++copy) {
    medium.set_block(superblock.layout().superblocks().at(copy),
                     seal_with_trailer(volume.key, kSuperblockKind, copy, bytes_of(superblock)));
  }
}

void build_volume(MemoryMedium& medium, const VolumeParameters& volume,
                  const std::vector<u64>& blocks, const MemoryMedium::Generator& content,
                  u32 version) {
  const Layout layout =
      version == 1 ? Layout::of_format_1(volume.drive_blocks) : Layout(volume.drive_blocks);
  const auto make = [content, key = volume.key, rung = volume.rung](u64 block, Block& bytes) {
    content(block, bytes);
    return seal_data(key, rung, block, bytes);
  };
  const auto ciphertext = std::make_shared<MemoryMedium::Generator>(
      [make, start = layout.data_start](u64 block, Block& bytes) { make(block - start, bytes); });

  Level entries;
  for (const u64 block : blocks) {
    Block bytes;
    entries.emplace_back(block, make(block, bytes));
    medium.generate(layout.data_start + block, ciphertext);
  }
  if (volume.rung == kRelayRung || volume.rung == kEncryptionRung) entries.clear();
  for (unsigned level = 1; level <= layout.top_level_on(volume.rung); ++level) {
    entries = store_level(medium, volume, layout, level, entries);
  }
  const Superblock superblock =
      first_superblock(volume, version, entries.empty() ? TreeEntry{} : entries.front().second);
  write_superblocks(medium, volume, superblock);
  for (unsigned copy = 0; copy < superblock.copies(); ++copy) {
    medium.set_block(layout.headers().at(copy), Block{'D', 'S', 'H', 'I', 'E', 'L', 'D'});
  }
}

TreeEntry CheckpointReader::entry(unsigned level, u64 index) const {
  if (level == layout_.top_level()) return superblock_.root;
  const Block parent = read(level + 1, index / Layout::kFanOut);
  return load<TreeEntry>(parent, index % Layout::kFanOut * sizeof(TreeEntry));
}

u64 CheckpointReader::locate(unsigned level, u64 index, const TreeEntry& entry,
                             unsigned copy) const {
  if (level == 0) return layout_.data_start + index;
  const u32 spare = entry.spare_for(entry.slot());
  return spare != 0 ? layout_.spare_start + spare - 1
                    : layout_.node_block(level, index, entry.slot(), copy);
}

u64 CheckpointReader::drive_block(unsigned level, u64 index, unsigned copy) const {
  return locate(level, index, entry(level, index), copy);
}

Block CheckpointReader::read(unsigned level, u64 index) const {
  const TreeEntry found = entry(level, index);
  if (found.state() == TreeEntry::kZeros) return level == 0 ? Block{} : empty_node();
  for (unsigned copy = 0; copy < layout_.copies(level); ++copy) {
    Block bytes = medium_.block(locate(level, index, found, copy));
    if (found.state() == TreeEntry::kStored && unseal(key_, level, index, found, bytes)) {
      return bytes;
    }
  }
  fail("item ", index, " of level ", level, " is not authentic; its flags are ", found.flags);
}

unsigned CheckpointReader::good_copies(unsigned level, u64 index) const {
  const TreeEntry found = entry(level, index);
  unsigned good = 0;
  for (unsigned copy = 0; copy < layout_.copies(level); ++copy) {
    Block bytes = medium_.block(locate(level, index, found, copy));
    good += unseal(key_, level, index, found, bytes) ? 1 : 0;
  }
  return good;
}

}  // namespace ds

// The card's vendor commands and counters, as in docs/vendor-commands.md.
#pragma once

#include "host/driver.h"

namespace ds {

namespace vendor {
enum Opcode : u8 {
  kStart = 0xC0,
  kFormat = 0xC1,
  kStatus = 0xC2,
  kLock = 0xC4,
  kRecover = 0xC5,
  kCounters = 0xC6,
  kCheckpoint = 0xC8,
  kWriteHeader = 0xC9,
  kReadHeader = 0xCA,
  kStoredRanges = 0xCE,
  kSync = 0xD4,
  kChangeKey = 0xD5,
  kEarlierRanges = 0xD6,
  kLargeSectors = 0xD8,
  kDropKey = 0xDC,
  kGrow = 0xE4,
  kLoad = 0x80,
  kReseal = 0x81,
  kStore = 0x84,
};
enum Status : u16 {
  kNotAuthentic = 0x2C0,
  kLostPage = 0x2C1,
  kNoSsd = 0x701,
  kWrongState = 0x702,
  kWrongKey = 0x703,
  kRollback = 0x704,
  kNeedsAnchor = 0x705,
  kSsdFailed = 0x706,
  kDriveTooSmall = 0x707,
  kNewerFormat = 0x708,
  kSelfTestFailed = 0x709,
  kFork = 0x70A,
  kWrongRung = 0x70B,
  kOutOfReach = 0x70C,
  kDamaged = 0x70D,
  kTableTooSmall = 0x70E,
};
}  // namespace vendor

// What `dshield` gives a vendor command.
constexpr Time kDshieldTimeout = 3600 * kSecond;

using Key = std::array<u8, 32>;
using Id = std::array<u8, 16>;

struct Anchor {
  Id unlock_id{};
  u64 checkpoint = 0;  // a place in the log
  u32 flags = 0;
  bool operator==(const Anchor&) const = default;
};

struct VolumeParameters {
  Key key{};
  Id uuid{};
  u64 drive_blocks = 0;
  u32 rung = 0;
  std::optional<Anchor> anchor;
  bool accept_rollback = false;
  bool needs_anchor = false;
  bool assume_atomic_writes = false;
  bool read_only = false;
  std::optional<Key> earlier_key;
  std::optional<Anchor> host_anchor;  // the one that a host keeps by default
};

enum class CardState : u8 { kNoSsd, kUnformatted, kLocked, kRecovered, kUnlocked, kReadOnly };
enum class Mode : u8 { kPro, kBasic };

struct CardStatus {
  enum Flag : u32 {
    kPro = 1,
    kAfterCrash = 2,
    kRepairedSuperblock = 4,
    kNeedsAnchor = 8,
    kLab = 16,
    kAtomicWrites = 32,
    kDiscards = 64,
    kHlsKernels = 128,
    kDram = 256,
    kSsdStarting = 512,
    kSsdWantsMemory = 1024,
    kOutOfReach = 2048,
    kJournalsOverwrites = 1 << 12,
    kMigrated = 1 << 13,
    kLacksMirrors = 1 << 14,
    kOffersLargeSectors = 1 << 15,
    kEarlierKey = 1 << 16,
    kWritesNothing = 1 << 17,
  };

  CardState state;
  u32 reason;
  u32 flags;
  u32 failed_ssd_step;
  u64 ssd_blocks;
  u64 volume_blocks;
  Anchor anchor;
  u32 sector_size;
  u32 hmb_kib;  // of the table, whoever lent it
  u32 replayed_records;
  u32 format_version;
  u32 replay_done, replay_total;  // log blocks
  u32 failed_blocks;
  u32 mended;
  u32 unwritable_blocks;
  u32 table_leaves, volume_leaves;
  bool table_is_lent;
  u32 damage_kind;  // kLogKind, or a node's level
  u64 damage_position;
  u32 resealed;
  u64 drive_blocks;
  std::array<u32, 16> first_unwritable;
  Bytes page;

  [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
};

struct StoredRange {
  enum Kind : u8 { kStored = 1, kBad = 2 };
  u64 first;
  u32 count, kind;
  bool operator==(const StoredRange&) const = default;
};

using Counters = std::map<std::string, u64>;

// Commands return their NVMe status.
class CardControl {
 public:
  CardControl(Driver& driver, Random random) : driver_(driver), random_(random) {}

  // Asks again for as long as the SSD is starting.
  CardStatus status();
  CardStatus status_now();
  // Polls, for some seconds at most, until the card has an SSD.
  CardStatus wait_for_ssd();
  u16 format(const VolumeParameters& volume) { return send(vendor::kFormat, volume); }
  u16 recover(const VolumeParameters& volume) { return send(vendor::kRecover, volume); }
  u16 start(Mode mode = Mode::kPro);
  u16 checkpoint() { return run_long(vendor::kCheckpoint); }
  u16 sync() { return run_long(vendor::kSync); }
  u16 lock() { return run_long(vendor::kLock); }
  // Of the whole volume. Throws a Failure if the card refuses.
  std::vector<StoredRange> stored_ranges();
  u16 change_key(const VolumeParameters& volume) { return send(vendor::kChangeKey, volume); }
  u16 drop_key() { return run_long(vendor::kDropKey); }
  u16 grow() { return run_long(vendor::kGrow); }
  u16 use_large_sectors() { return run_long(vendor::kLargeSectors); }
  // Copy 2 lies at the end of `drive_blocks`, or of the SSD if that is 0.
  u16 write_header(u32 copy, u32 block, Bytes data, u32 drive_blocks = 0);
  Response read_header(u32 copy, u32 block, u32 drive_blocks = 0);

  // Read through the management BAR, so they cost the firmware nothing.
  Counters counters();
  u64 counter(const std::string& name);

  // For the commands that take as long as the SSD makes them.
  Time timeout = kAdminTimeout;
  // Whether one that outlasts it gets a controller reset, as from Linux, or is a Failure.
  bool resets_if_late = false;
  // The host's random bytes for every Format and Recover from now on; normally fresh each time.
  std::optional<std::array<u8, 32>> fixed_randomness;

 private:
  u16 send(u8 opcode, const VolumeParameters& volume);
  u16 run_long(u8 opcode, Bytes data = {});

  Driver& driver_;
  Random random_;
};

}  // namespace ds

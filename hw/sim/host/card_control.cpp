#include "host/card_control.h"

#include "bridge/endpoint.h"

namespace ds {
namespace {

constexpr u64 kCounterPage = 0x1000;
constexpr u64 kCounterPageSize = 1024;

const std::map<std::string, u64>& counter_offsets() {
  static const std::map<std::string, u64> offsets{
#include "ds_counter_offsets.inc"
  };
  return offsets;
}

}  // namespace

CardStatus CardControl::status() {
  CardStatus now = status_now();
  while (now.has(CardStatus::kSsdStarting)) now = status_now();
  return now;
}

CardStatus CardControl::status_now() {
  const Bytes page = driver_.require_admin({.opcode = vendor::kStatus}, Bytes(512)).data;
  return {.state = static_cast<CardState>(load<u32>(page, 8)),
          .reason = load<u32>(page, 12),
          .flags = load<u32>(page, 16),
          .failed_ssd_step = load<u32>(page, 20),
          .ssd_blocks = load<u64>(page, 24),
          .volume_blocks = load<u64>(page, 32),
          .anchor = {load<Id>(page, 56), load<u64>(page, 72), load<u32>(page, 80)},
          .sector_size = load<u32>(page, 84),
          .hmb_kib = load<u32>(page, 88),
          .replayed_records = load<u32>(page, 104),
          .format_version = load<u32>(page, 112),
          .replay_done = load<u32>(page, 116),
          .replay_total = load<u32>(page, 120),
          .failed_blocks = load<u32>(page, 200),
          .mended = load<u32>(page, 204),
          .unwritable_blocks = load<u32>(page, 208),
          .table_leaves = load<u32>(page, 212),
          .volume_leaves = load<u32>(page, 216),
          .table_is_lent = load<u32>(page, 220) != 0,
          .damage_kind = load<u32>(page, 224),
          .damage_position = load<u64>(page, 232),
          .resealed = load<u32>(page, 244),
          .drive_blocks = load<u64>(page, 248),
          .first_unwritable = load<std::array<u32, 16>>(page, 256),
          .page = page};
}

CardStatus CardControl::wait_for_ssd() {
  for (Time pause = 100 * kMicrosecond;; pause *= 2) {
    CardStatus now = status();
    if (now.state != CardState::kNoSsd || pause > 4 * kSecond) return now;
    driver_.simulation().run_for(pause);
  }
}

u16 CardControl::send(u8 opcode, const VolumeParameters& volume) {
  Bytes page(256);
  store(page, 0, volume.key);
  random_.fill(ByteSpan(page).subspan(32, 32));
  if (fixed_randomness) store(page, 32, *fixed_randomness);
  store(page, 64, volume.uuid);
  store(page, 80, volume.drive_blocks);
  store<u32>(page, 88,
             (volume.anchor ? 1 : 0) | (volume.accept_rollback ? 2 : 0) |
                 (volume.needs_anchor ? 4 : 0) | (volume.assume_atomic_writes ? 8 : 0) |
                 (volume.earlier_key ? 16 : 0) | (volume.read_only ? 32 : 0) |
                 (volume.host_anchor ? 128 : 0));
  if (volume.earlier_key) store(page, 128, *volume.earlier_key);
  if (opcode == vendor::kChangeKey) store<u32>(page, 160, load<u32>(volume.key) | 1);
  store(page, 92, volume.rung);
  for (const auto& [at, anchor] : {std::pair{96, volume.anchor}, {224, volume.host_anchor}}) {
    if (!anchor) continue;
    store(page, at, anchor->unlock_id);
    store(page, at + 16, anchor->checkpoint);
    store(page, at + 24, anchor->flags);
  }
  return run_long(opcode, std::move(page));
}

u16 CardControl::run_long(u8 opcode, Bytes data) {
  Request request{{.opcode = opcode}, std::move(data)};
  request.timeout = timeout;
  request.may_be_late = resets_if_late;
  return driver_.execute(Driver::kAdminQueue, std::move(request)).status;
}

u16 CardControl::start(Mode mode) {
  const u16 status =
      driver_.admin({.opcode = vendor::kStart, .cdw10 = static_cast<u32>(mode)}).status;
  if (status == nvme::kSuccess) driver_.scan_namespace();
  return status;
}

std::vector<StoredRange> CardControl::stored_ranges() {
  std::vector<StoredRange> ranges;
  for (u64 next = 0, end = status().volume_blocks; next < end;) {
    const nvme::Command command{.opcode = vendor::kStoredRanges, .cdw10 = static_cast<u32>(next)};
    const Bytes page = driver_.require_admin(command, Bytes(kBlockSize)).data;
    for (u32 index = 1; index <= load<u32>(page, 8); ++index) {
      ranges.push_back(load<StoredRange>(page, index * sizeof(StoredRange)));
    }
    next = load<u64>(page);
  }
  return ranges;
}

u16 CardControl::write_header(u32 copy, u32 block, Bytes data, u32 drive_blocks) {
  data.resize(kBlockSize);
  const nvme::Command command{
      .opcode = vendor::kWriteHeader, .cdw10 = copy, .cdw11 = block, .cdw12 = drive_blocks};
  return driver_.admin(command, std::move(data)).status;
}

Response CardControl::read_header(u32 copy, u32 block, u32 drive_blocks) {
  return driver_.admin(
      {.opcode = vendor::kReadHeader, .cdw10 = copy, .cdw11 = block, .cdw12 = drive_blocks},
      Bytes(kBlockSize));
}

Counters CardControl::counters() {
  Bytes page(kCounterPageSize);
  driver_.root().read_bar(kManagementBar, kCounterPage, page);
  Counters values;
  for (const auto& [name, offset] : counter_offsets()) values[name] = load<u64>(page, offset);
  return values;
}

u64 CardControl::counter(const std::string& name) {
  u64 value = 0;
  driver_.root().read_bar(kManagementBar, kCounterPage + counter_offsets().at(name),
                          writable_bytes_of(value));
  return value;
}

}  // namespace ds

#include "host/volume_layout.h"

#include <algorithm>

namespace ds {
namespace {

u64 journal_size(u64 share) { return std::clamp<u64>(std::bit_floor(share), 128, 8192); }

}  // namespace

void Layout::place_tree_and_data(u64 start) {
  for (unsigned level = 1; nodes(level - 1) > 1; ++level) {
    level_starts.push_back(start);
    start += 2 * nodes(level);
  }
  mirror_starts.resize(level_starts.size());
  data_start = divide_up(start, 256) * 256;
}

Layout::Layout(u64 drive_blocks)
    : drive_blocks(drive_blocks),
      log_blocks(std::max<u64>(drive_blocks / 400, 256)),
      journal_start(kLogStart + log_blocks),
      journal_blocks(journal_size(drive_blocks / 256)),
      spare_start(journal_start + journal_blocks),
      spare_blocks(std::clamp<u64>(drive_blocks / 65536, 16, 1024)) {
  const u64 room = drive_blocks - spare_start - spare_blocks - log_blocks - 64 - 255 - 20;
  data_blocks = room * 8128 / 8257 / 256 * 256;
  place_tree_and_data(spare_start + spare_blocks);
  u64 next = data_start + data_blocks;
  for (unsigned level = 2; level <= top_level(); ++level) {
    mirror_starts[level - 1] = next;
    next += 2 * nodes(level);
  }
  log_starts = {kLogStart, next};
}

Layout::Layout(u64 drive_blocks, const RegionTable& table)
    : drive_blocks(drive_blocks),
      data_start(table.data_start),
      data_blocks(table.data_blocks),
      log_starts{table.log_starts[0], table.log_starts[1]},
      log_blocks(table.log_blocks),
      journal_start(table.journal_start),
      journal_blocks(table.journal_blocks),
      spare_start(table.spare_start),
      spare_blocks(table.spare_blocks),
      interleaved((table.flags & RegionTable::kInterleaved) != 0) {
  for (u32 level = 0; level < table.top_level; ++level) {
    level_starts.push_back(table.level_starts.at(level));
    mirror_starts.push_back(table.mirror_starts.at(level));
  }
}

Layout Layout::of_format_1(u64 drive_blocks) {
  Layout layout;
  layout.drive_blocks = drive_blocks;
  layout.interleaved = true;
  layout.log_starts = {kLogStart, 0};
  layout.log_blocks = std::clamp<u64>(drive_blocks / 4096, 1024, 32768);
  const u64 tree_start = kLogStart + layout.log_blocks;
  layout.data_blocks = (drive_blocks - tree_start - 512) / 129 * 127 / 256 * 256;
  layout.place_tree_and_data(tree_start);
  return layout;
}

Layout Layout::migrated(u64 drive_blocks) {
  Layout layout = of_format_1(drive_blocks);
  const u64 old_log = layout.log_blocks;
  layout.log_blocks = std::max<u64>(old_log / 8, 256);
  layout.log_starts[1] = kLogStart + old_log - layout.log_blocks;
  layout.journal_start = kLogStart + layout.log_blocks;
  layout.journal_blocks = journal_size(old_log / 8);
  layout.spare_start = 1088;
  layout.spare_blocks = 64;
  u64 next = layout.journal_start + layout.journal_blocks;
  for (unsigned level = layout.top_level(); level >= 2; --level) {
    if (next + 2 * layout.nodes(level) > layout.log_starts[1]) break;
    layout.mirror_starts[level - 1] = next;
    next += 2 * layout.nodes(level);
  }
  return layout;
}

RegionTable Layout::table() const {
  const auto word = [](u64 value) { return static_cast<u32>(value); };
  RegionTable table{.data_start = word(data_start),
                    .data_blocks = word(data_blocks),
                    .log_starts = {word(log_starts[0]), word(log_starts[1])},
                    .log_blocks = word(log_blocks),
                    .journal_start = word(journal_start),
                    .journal_blocks = word(journal_blocks),
                    .spare_start = word(spare_start),
                    .spare_blocks = word(spare_blocks),
                    .flags = interleaved ? RegionTable::kInterleaved : 0,
                    .top_level = top_level()};
  std::ranges::transform(level_starts, table.level_starts.begin(), word);
  std::ranges::transform(mirror_starts, table.mirror_starts.begin(), word);
  return table;
}

}  // namespace ds

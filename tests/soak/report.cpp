#include "report.h"

#include <iomanip>
#include <iostream>

#include "base/failure.h"

namespace ds {

Report::Report(Rig& rig, std::string folder) : rig_(rig), folder_(std::move(folder)) {
  const VolumeParameters& volume = rig.machine.volume;
  std::cout << "volume " << volume.drive_blocks << ' ' << std::hex << std::setfill('0');
  for (const u8 byte : volume.key) std::cout << std::setw(2) << +byte;
  std::cout << std::dec << '\n';
}

void Report::save_image() {
  if (folder_.empty()) return;
  const std::string name = text(++images_, ".img");
  rig_.machine.medium.save(folder_ + "/" + name);
  std::cout << "image " << name << '\n';
}

void Report::excuse(u64 first, u64 count) const {
  if (!folder_.empty()) std::cout << "excuse " << first << ' ' << count << '\n';
}

void Report::tell_content() const {
  if (folder_.empty()) return;
  std::cout << "unread";
  for (const u64 block : rig_.oracle.in_doubt()) std::cout << ' ' << block;
  std::cout << "\ncontent";
  for (const auto& [block, content] : rig_.oracle.settled()) {
    std::cout << ' ' << block << '=' << name_of(content);
  }
  std::cout << '\n';
}

void Report::tell_counts() const {
  for (const auto& [name, count] : counts_) std::cout << "count " << name << ' ' << count << '\n';
}

}  // namespace ds

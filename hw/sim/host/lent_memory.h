// Chunks of host memory for the card's table, and the list of descriptors that names them.
#pragma once

#include "host/memory.h"

namespace ds {

class LentMemory {
 public:
  explicit LentMemory(HostMemory& memory) : memory_(memory) {}

  // The card cannot reach it until `open`. The last chunk may be smaller than the rest.
  void allocate(u64 size, u64 chunk);
  void open() { set_access(HostMemory::kDeviceReadsAndWrites); }
  void close() { set_access(HostMemory::kNone); }
  void release();

  [[nodiscard]] u64 size() const { return size_; }
  [[nodiscard]] u64 list() const { return list_.address; }
  [[nodiscard]] const std::vector<HostMemory::Buffer>& chunks() const { return chunks_; }
  [[nodiscard]] u64 address(u64 offset) const {
    return chunks_.at(offset / chunks_.front().size).address + offset % chunks_.front().size;
  }

 private:
  void set_access(HostMemory::Access access);

  HostMemory& memory_;
  std::vector<HostMemory::Buffer> chunks_;
  HostMemory::Buffer list_;
  u64 size_ = 0;
};

}  // namespace ds

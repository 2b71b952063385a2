#include "host/lent_memory.h"

namespace ds {

void LentMemory::allocate(u64 size, u64 chunk) {
  list_ = memory_.allocate(16 * divide_up(size, chunk), HostMemory::kNone);
  for (size_ = 0; size_ < size; size_ += chunks_.back().size) {
    chunks_.push_back(memory_.allocate(std::min(chunk, size - size_), HostMemory::kNone));
    const std::array<u64, 2> descriptor{chunks_.back().address, chunks_.back().size / kBlockSize};
    memory_.write(list_.address + size_ / chunk * 16, bytes_of(descriptor));
  }
}

void LentMemory::set_access(HostMemory::Access access) {
  for (const HostMemory::Buffer chunk : chunks_) memory_.set_access(chunk, access);
  memory_.set_access(list_, static_cast<HostMemory::Access>(access & HostMemory::kDeviceReads));
}

void LentMemory::release() {
  for (const HostMemory::Buffer chunk : std::exchange(chunks_, {})) memory_.release(chunk);
  memory_.release(std::exchange(list_, {}));
  size_ = 0;
}

}  // namespace ds

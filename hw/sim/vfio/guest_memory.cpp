#include "vfio/guest_memory.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <iostream>

#include "base/failure.h"

namespace ds {

int GuestMemory::map(u64 address, u64 size, const File& file, u64 offset, bool writable) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return errno;
  const u64 file_size = status.st_size;
  if (offset > file_size || size > file_size - offset) return EINVAL;

  // Behind an IOMMU each page may be a region, and a process may have only 65,530 mappings.
  std::shared_ptr<u8>& whole = files_[{status.st_dev, status.st_ino, file_size, writable}];
  if (!whole) {
    const int protection = PROT_READ | (writable ? PROT_WRITE : 0);
    void* start = mmap(nullptr, file_size, protection, MAP_SHARED, file.get(), 0);
    if (start == MAP_FAILED) return errno;
    whole.reset(static_cast<u8*>(start), [file_size](u8* bytes) { munmap(bytes, file_size); });
  }
  regions_[address] = {whole.get() + offset, size, writable};
  return 0;
}

void GuestMemory::unmap(u64 address, u64 size) {
  auto region = regions_.lower_bound(address);
  while (region != regions_.end() && region->first - address < size) {
    region = regions_.erase(region);
  }
}

u8* GuestMemory::find(u64 address, u64 size, bool is_write) {
  constexpr u64 kFaultsReported = 10;
  auto next = regions_.upper_bound(address);
  if (next != regions_.begin()) {
    const auto& [start, region] = *--next;
    if (address - start + size <= region.size && (region.writable || !is_write)) {
      return region.bytes + (address - start);
    }
  }
  if (++faults_ <= kFaultsReported) {
    std::cerr << "dshield-card: DMA " << (is_write ? "write" : "read") << " of " << size
              << " bytes at " << hex(address) << ", which the guest has not mapped for that\n";
  }
  return nullptr;
}

bool GuestMemory::dma_read(u64 address, ByteSpan bytes) {
  const u8* source = find(address, bytes.size(), false);
  if (source != nullptr) std::copy_n(source, bytes.size(), bytes.begin());
  return source != nullptr;
}

void GuestMemory::dma_write(u64 address, ByteView bytes) {
  u8* target = find(address, bytes.size(), true);
  if (target == nullptr) return;
  // The guest runs meanwhile. It must see the last dword, which holds a phase bit, last.
  const size_t head = bytes.size() - std::min<size_t>(bytes.size(), 4);
  std::ranges::copy(bytes.first(head), target);
  std::atomic_thread_fence(std::memory_order_release);
  if (bytes.size() >= 4) {
    std::memcpy(target + head, &bytes[head], 4);
  } else {
    std::ranges::copy(bytes, target);
  }
}

}  // namespace ds

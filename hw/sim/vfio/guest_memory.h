// The guest's memory, as far as its hypervisor has mapped it for the device.
#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "base/file.h"
#include "pcie/root_complex.h"

namespace ds {

class GuestMemory : public DmaTarget {
 public:
  // Returns 0 or an errno value.
  int map(u64 address, u64 size, const File& file, u64 offset, bool writable);
  void unmap(u64 address, u64 size);

  bool dma_read(u64 address, ByteSpan bytes) override;
  void dma_write(u64 address, ByteView bytes) override;

  [[nodiscard]] u64 faults() const { return faults_; }

 private:
  struct Region {
    u8* bytes;
    u64 size;
    bool writable;
  };

  u8* find(u64 address, u64 size, bool is_write);

  // By device, inode, size, and whether it is writable.
  std::map<std::tuple<u64, u64, u64, bool>, std::shared_ptr<u8>> files_;
  std::map<u64, Region> regions_;
  u64 faults_ = 0;
};

}  // namespace ds

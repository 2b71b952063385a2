#include "vfio/device.h"

#include <linux/vfio.h>
#include <sys/eventfd.h>

#include "vfio/socket.h"

namespace ds {
namespace {

enum Command : u16 {
  kVersion = 1,
  kDmaMap = 2,
  kDmaUnmap = 3,
  kGetInfo = 4,
  kGetRegionInfo = 5,
  kGetIrqInfo = 7,
  kSetIrqs = 8,
  kRegionRead = 9,
  kRegionWrite = 10,
  kReset = 13,
};

struct Header {
  u16 id;
  u16 command;
  u32 size;
  u32 flags;
  u32 error;
};
constexpr u32 kReply = 0x01, kNoReply = 0x10, kError = 0x20;
constexpr u32 kMaxTransfer = 64 * kKiB;

struct DeviceInfo {
  u32 size, flags, regions, interrupts;
};
struct DmaMap {
  u32 size, flags;
  u64 offset, address, length;
};
struct DmaUnmap {
  u32 size, flags;
  u64 address, length;
};
struct InterruptSet {
  u32 size, flags, index, start, count;
};
struct RegionAccess {
  u64 offset;
  u32 region, count;
};

template <typename T>
T take(const Bytes& body) {
  if (body.size() < sizeof(T)) fail("a vfio-user message is too short");
  return load<T>(body);
}

template <typename T>
void append(Bytes& bytes, const T& value) {
  bytes.resize(bytes.size() + sizeof value);
  store(bytes, bytes.size() - sizeof value, value);
}

}  // namespace

VfioDevice::VfioDevice(Simulation& simulation, Slot& slot)
    : slot_(slot),
      root_(simulation, slot.host_link(), memory_),
      vectors_(slot.function().layout().vectors) {
  slot_.function().bypass_msix_table();
  root_.on_interrupt = [this](unsigned vector) {
    if (!lose_interrupts && vector < vectors_.size()) eventfd_write(vectors_[vector].get(), 1);
  };
}

void VfioDevice::reconnect() {
  root_.wait_for_link();
  root_.assign_bars();
}

bool VfioDevice::serve(const File& socket) {
  Header header{};
  Message message;
  if (!receive_exactly(socket, writable_bytes_of(header), message.files)) return false;
  if (header.size < sizeof header || header.size > 2 * kMaxTransfer) {
    fail("a vfio-user message claims ", header.size, " bytes");
  }
  message.body.resize(header.size - sizeof header);
  if (!receive_exactly(socket, message.body, message.files)) return false;

  header.error = dispatch(header.command, message);
  if ((header.flags & kNoReply) != 0) return true;
  if (header.error != 0) message.reply.clear();
  header.flags = kReply | (header.error != 0 ? kError : 0);
  header.size = sizeof header + message.reply.size();
  message.reply.insert(message.reply.begin(), bytes_of(header).begin(), bytes_of(header).end());
  return send_all(socket, message.reply);
}

int VfioDevice::dispatch(u16 command, Message& message) {
  switch (command) {
    case kVersion: {
      const std::string capabilities =
          text(R"({"capabilities":{"max_msg_fds":16,"max_data_xfer_size":)", kMaxTransfer, "}}");
      append(message.reply, u32{0});  // version 0.0
      message.reply.insert(message.reply.end(), capabilities.begin(), capabilities.end());
      message.reply.push_back(0);
      return 0;
    }
    case kDmaMap:
      return map_dma(message);
    case kDmaUnmap:
      return unmap_dma(message);
    case kGetInfo:
      append(message.reply,
             DeviceInfo{sizeof(DeviceInfo), VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET,
                        VFIO_PCI_NUM_REGIONS, VFIO_PCI_NUM_IRQS});
      return 0;
    case kGetRegionInfo:
      return describe_region(message);
    case kGetIrqInfo:
      return describe_interrupt(message);
    case kSetIrqs:
      return set_interrupts(message);
    case kRegionRead:
    case kRegionWrite:
      return access_region(message, command == kRegionWrite);
    case kReset:
      reset();
      return 0;
    default:
      return ENOTSUP;
  }
}

int VfioDevice::map_dma(Message& message) {
  const auto map = take<DmaMap>(message.body);
  // What comes without a file is ROM or another device's BAR, where no DMA should go.
  if (message.files.empty()) return 0;
  const bool writable = (map.flags & VFIO_DMA_MAP_FLAG_WRITE) != 0;
  return memory_.map(map.address, map.length, message.files.front(), map.offset, writable);
}

int VfioDevice::unmap_dma(Message& message) {
  const auto unmap = take<DmaUnmap>(message.body);
  const bool everything = (unmap.flags & VFIO_DMA_UNMAP_FLAG_ALL) != 0;
  memory_.unmap(unmap.address, everything ? ~u64{0} : unmap.length);
  append(message.reply, unmap);
  return 0;
}

u64 VfioDevice::region_size(u32 region) const {
  const auto& sizes = slot_.function().layout().bar_sizes;
  if (region == VFIO_PCI_CONFIG_REGION_INDEX) return pci::kConfigSize;
  return region < sizes.size() ? sizes[region] : 0;
}

int VfioDevice::describe_region(Message& message) {
  const u32 index = take<vfio_region_info>(message.body).index;
  const u64 size = region_size(index);
  const u32 flags = size > 0 ? VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE : 0;
  append(message.reply,
         vfio_region_info{
             .argsz = sizeof(vfio_region_info), .flags = flags, .index = index, .size = size});
  return index < VFIO_PCI_NUM_REGIONS ? 0 : EINVAL;
}

int VfioDevice::describe_interrupt(Message& message) {
  const u32 index = take<vfio_irq_info>(message.body).index;
  const u32 count = index == VFIO_PCI_MSIX_IRQ_INDEX ? vectors_.size() : 0;
  append(message.reply, vfio_irq_info{sizeof(vfio_irq_info), VFIO_IRQ_INFO_EVENTFD, index, count});
  return index < VFIO_PCI_NUM_IRQS ? 0 : EINVAL;
}

int VfioDevice::set_interrupts(Message& message) {
  const auto set = take<InterruptSet>(message.body);
  if (set.index != VFIO_PCI_MSIX_IRQ_INDEX || (set.flags & VFIO_IRQ_SET_ACTION_TRIGGER) == 0) {
    return 0;
  }
  if (u64{set.start} + set.count > vectors_.size()) return EINVAL;
  if (set.count == 0) std::ranges::generate(vectors_, [] { return File(); });
  for (u32 index = 0; index < set.count; ++index) {
    const bool given = index < message.files.size();
    vectors_[set.start + index] = given ? std::move(message.files[index]) : File();
  }
  return 0;
}

int VfioDevice::access_region(Message& message, bool is_write) {
  const auto access = take<RegionAccess>(message.body);
  const u64 size = region_size(access.region);
  if (access.count > kMaxTransfer || access.offset > size || access.count > size - access.offset ||
      (is_write && message.body.size() != sizeof access + access.count)) {
    return EINVAL;
  }
  append(message.reply, access);
  if (!is_write) message.reply.resize(sizeof access + access.count);
  const ByteSpan bytes = ByteSpan(is_write ? message.body : message.reply).subspan(sizeof access);
  if (access.region == VFIO_PCI_CONFIG_REGION_INDEX) {
    access_config(access.offset, bytes, is_write);
  } else if (is_write) {
    root_.write_bar(access.region, access.offset, bytes);
  } else {
    root_.read_bar(access.region, access.offset, bytes);
  }
  return 0;
}

// QEMU decodes the guest's BAR addresses itself and sends offsets, so the device keeps ours.
void VfioDevice::access_config(u64 offset, ByteSpan bytes, bool is_write) {
  while (!bytes.empty()) {
    const u64 size = std::min<u64>(bytes.size(), room_before(4, offset));
    u32 value = 0;
    if (!is_write) {
      value = root_.read_config(offset, size);
      std::memcpy(bytes.data(), &value, size);
    } else if (offset - pci::kBar0 >= 6 * sizeof value) {
      if (offset == pci::kCommand) root_.assign_bars();
      std::memcpy(&value, bytes.data(), size);
      root_.write_config(offset, value, size);
    }
    bytes = bytes.subspan(size);
    offset += size;
  }
}

// A reset of the machine asserts PERST, which erases the key.
void VfioDevice::reset() {
  if (slot_.has_card()) {
    slot_.card().perst();
  } else {
    slot_.ssd().set_perst(true);
    slot_.ssd().set_perst(false);
  }
  reconnect();
}

}  // namespace ds

#include "qemu/qemu_ssd.h"

#include <atomic>
#include <thread>

#include "base/failure.h"

namespace ds {
namespace {

constexpr u64 kDoorbellPair = 8;  // QEMU's doorbells are 4 bytes apart

}  // namespace

QemuSsd::QemuSsd(Simulation& simulation, Link& link, const std::string& image, u32 sector_size,
                 u64 serial)
    : simulation_(simulation),
      port_(link.device),
      qemu_(image, sector_size, serial),
      sector_size_(sector_size) {
  port_.attach(this);
  qemu_.reset();
}

void QemuSsd::set_perst(bool asserted) {
  if (std::exchange(perst_, asserted) == asserted) return;
  port_.link().set_up(false);
  forget_queues();
  if (asserted) qemu_.reset();
  simulation_.after(100 * kMicrosecond, [this] { port_.link().set_up(!perst_); });
}

void QemuSsd::forget_queues() {
  dma_.cancel();
  submission_queues_.clear();
  completion_queues_.clear();
  jobs_.clear();
}

void QemuSsd::receive(const Packet& packet) {
  const u32 value = load<u32>(packet.data);
  const auto reply = [&](u32 read) {
    port_.send(packet.reply(bytes_of(read).first(packet.length)));
  };
  if (packet.kind == Packet::kCompletion) {
    dma_.receive(packet);
  } else if (packet.length > 4) {
    fail("the card sent QEMU's SSD an access of more than a dword");
  } else if (packet.kind == Packet::kConfigRead) {
    reply(qemu_.read_config(packet.address, packet.length));
  } else if (packet.kind == Packet::kConfigWrite) {
    qemu_.write_config(packet.address, packet.length, value);
    bar_ = qemu_.read_config(pci::kBar0, 4) & ~0xFU;
    port_.send(packet.reply({}));
  } else if (packet.kind == Packet::kMemoryRead) {
    reply(qemu_.read32(packet.address));
  } else if (packet.kind == Packet::kMemoryWrite) {
    write_register(packet.address, value);
  }
}

void QemuSsd::write_register(u64 address, u32 value) {
  const u64 offset = address - bar_;
  const u64 queue = (offset - nvme::kDoorbells) / kDoorbellPair;
  if (offset >= nvme::kDoorbells && offset % kDoorbellPair == 0 &&
      submission_queues_.contains(queue) && value < submission_queues_[queue].size) {
    submission_queues_[queue].tail = value;
    fetch(queue);
    return;
  }
  qemu_.write32(address, value);
  if (offset != nvme::kCc) return;
  if ((value & nvme::kCcEnable) == 0) {
    forget_queues();
  } else if (submission_queues_.empty()) {
    const u32 sizes = qemu_.read32(bar_ + nvme::kAqa);
    const u32 entries = (sizes >> 16) + 1;
    submission_queues_[0] = {qemu_.read32(bar_ + nvme::kAsq), (sizes & 0xFFFF) + 1};
    completion_queues_[0] = {qemu_.read32(bar_ + nvme::kAcq), entries};
    std::ranges::fill(qemu_.ram(completion_queues_[0].base, entries * sizeof(nvme::Completion)), 0);
  }
}

u64 QemuSsd::transfer_size(u16 queue, const nvme::Command& command) const {
  if (queue == 0) {
    if (command.opcode == nvme::kGetLogPage) return 4 * (u64{command.cdw10 >> 16} + 1);
    return command.opcode == nvme::kIdentify ? kBlockSize : 0;
  }
  if (command.opcode == nvme::kDatasetManagement) {
    return ((command.cdw10 & 0xFF) + 1) * sizeof(nvme::DatasetRange);
  }
  const bool moves_blocks = command.opcode == nvme::kRead || command.opcode == nvme::kWrite;
  return moves_blocks ? command.lba_count() * sector_size_ : 0;
}

void QemuSsd::copy_in(const Extents& extents, const Action& then) {
  dma_.read(extents, [=, this](const std::optional<Bytes>& bytes) {
    if (!bytes) fail("the card refused a read at ", hex(extents.front().address));
    ByteView left = *bytes;
    for (const Extent extent : extents) {
      std::ranges::copy(left.first(extent.size), qemu_.ram(extent.address, extent.size).begin());
      left = left.subspan(extent.size);
    }
    then();
  });
}

void QemuSsd::fetch(u16 queue) {
  Ring& ring = submission_queues_.at(queue);
  if (ring.busy || ring.next == ring.tail) return;
  ring.busy = true;
  const Extent entry{ring.base + ring.next * sizeof(nvme::Command), sizeof(nvme::Command)};
  copy_in({entry}, [this, queue, entry] {
    const auto command = load<nvme::Command>(qemu_.ram(entry.address, entry.size));
    const u64 size = transfer_size(queue, command);
    const u64 first = std::min(size, room_before(kBlockSize, command.prp1));
    Job& job = jobs_[{queue, command.id}] = {command, {}};
    if (first > 0) job.buffer.push_back({command.prp1, first});
    map_rest(job, command.prp2, size - first, [this, queue, &job] {
      if (job.buffer.empty() || !job.command.sends_data()) {
        submit(queue);
      } else {
        copy_in(job.buffer, [this, queue] { submit(queue); });
      }
    });
  });
}

// `prp` names the last page if only one is left, and else a list.
void QemuSsd::map_rest(Job& job, u64 prp, u64 size, const Action& then) {
  if (size <= kBlockSize) {
    if (size > 0) job.buffer.push_back({prp, size});
    then();
    return;
  }
  const u64 slots = std::min(divide_up(size, kBlockSize), room_before(kBlockSize, prp) / 8);
  copy_in({{prp, 8 * slots}}, [=, this, &job] {
    const ByteView list = qemu_.ram(prp, 8 * slots);
    for (u64 slot = 0; slot + 1 < slots; ++slot) {
      job.buffer.push_back({load<u64>(list, 8 * slot), kBlockSize});
    }
    map_rest(job, load<u64>(list, 8 * (slots - 1)), size - (slots - 1) * kBlockSize, then);
  });
}

void QemuSsd::submit(u16 queue) {
  Ring& ring = submission_queues_.at(queue);
  ring.next = (ring.next + 1) % ring.size;
  ring.busy = false;
  qemu_.write32(bar_ + nvme::kDoorbells + kDoorbellPair * queue, ring.next);
  if (!polling_) poll();
  fetch(queue);
}

// QEMU works in wall time, so simulated time must not run away while the card only waits.
void QemuSsd::poll() {
  for (const auto& [queue, ring] : completion_queues_) deliver(queue);
  polling_ = !jobs_.empty();
  if (!polling_) return;
  if (simulation_.clock_idle()) std::this_thread::sleep_for(std::chrono::microseconds(100));
  simulation_.after(5 * kMicrosecond, [this] { poll(); });
}

void QemuSsd::deliver(u16 queue) {
  Ring& ring = completion_queues_.at(queue);
  const u64 address = ring.base + ring.next * sizeof(nvme::Completion);
  const ByteView slot = qemu_.ram(address, sizeof(nvme::Completion));
  if (((load<nvme::Completion>(slot).status_and_phase & 1) != 0) != ring.phase) return;
  std::atomic_thread_fence(std::memory_order_acquire);
  const auto entry = load<nvme::Completion>(slot);
  const auto job = jobs_.extract({entry.sq_id, entry.id});
  if (job.empty()) fail("QEMU completed a command that it was not given");
  const auto& [command, buffer] = job.mapped();
  const bool succeeded = entry.status_and_phase >> 1 == nvme::kSuccess;
  if (succeeded && entry.sq_id == 0) note_new_queue(command);
  if (succeeded && entry.sq_id == 0 && command.opcode == nvme::kFormatNvm) {
    // QEMU's first four formats have 512-byte sectors.
    sector_size_ = (command.cdw10 & 0xF) < 4 ? 512 : kBlockSize;
  }

  Extents extents = succeeded && command.receives_data() ? buffer : Extents{};
  extents.push_back({address, sizeof entry});
  Bytes bytes;
  for (const Extent extent : extents) {
    const ByteView part = qemu_.ram(extent.address, extent.size);
    bytes.insert(bytes.end(), part.begin(), part.end());
  }
  ring.next = (ring.next + 1) % ring.size;
  if (ring.next == 0) ring.phase = !ring.phase;
  dma_.write(extents, std::move(bytes), [] {});
  deliver(queue);
}

void QemuSsd::note_new_queue(const nvme::Command& command) {
  const u16 queue = command.cdw10 & 0xFFFF;
  const Ring ring{command.prp1, (command.cdw10 >> 16) + 1};
  if (command.opcode == nvme::kCreateSq) submission_queues_[queue] = ring;
  if (command.opcode != nvme::kCreateCq) return;
  completion_queues_[queue] = ring;
  std::ranges::fill(qemu_.ram(ring.base, ring.size * sizeof(nvme::Completion)), 0);
}

}  // namespace ds

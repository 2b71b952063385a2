#include "attack/rig.h"

#include "base/failure.h"

namespace ds {
namespace {

constexpr u16 kIoQueue = 1;
constexpr Time kSettle = 10 * kMicrosecond;

Bytes content_of(HostMemory& memory, HostMemory::Buffer buffer) {
  Bytes bytes(buffer.size);
  memory.read(buffer.address, bytes);
  return bytes;
}

void require_one_packet(const Bytes& bytes) {
  if (bytes.empty() || bytes.size() > kMaxPayload || bytes.size() % 4 != 0) {
    throw UsageError(text("a packet holds whole dwords, and at most ", kMaxPayload, " bytes"));
  }
}

void require_in_window(u64 page, u64 size) {
  if (size % kBlockSize != 0 || page > SecureMemory::kPages ||
      size / kBlockSize > SecureMemory::kPages - page) {
    throw UsageError("memory is whole pages, and there are 65,536");
  }
}

}  // namespace

Rig::Rig(Medium& medium, const RigOptions& options)
    : random_(~options.slot.seed),
      slot_(simulation_, medium, options.slot),
      driver_(simulation_, slot_.host_link(), {.io_queues = 1}, random_.fork()),
      control_(driver_, random_.fork()),
      mode_(options.mode),
      volume_{.drive_blocks = medium.size() / kBlockSize, .rung = options.rung} {
  if (!options.host_tap.empty())
    host_tap_.emplace(simulation_, slot_.host_link(), options.host_tap);
  driver_.memory().tolerate_faults = true;
  boot();
}

void Rig::boot() {
  driver_.start();
  if (slot_.has_card()) {
    control_.status();  // the card holds vendor commands while it starts the SSD
  } else {
    driver_.scan_namespace();
  }
}

Reply Rig::format() {
  if (!slot_.has_card()) return {};
  random_.fill(volume_.key);
  random_.fill(volume_.uuid);
  anchor_.reset();
  const u16 status = control_.format(volume_);
  if (status != nvme::kSuccess) return {status};
  return {control_.write_header(0, 0, {'D', 'S', 'H', 'I', 'E', 'L', 'D', 0})};
}

Reply Rig::unlock(bool check_anchor) {
  if (!slot_.has_card()) return {};
  VolumeParameters volume = volume_;
  if (check_anchor) volume.host_anchor = anchor_;
  const u16 status = control_.recover(volume);
  return {status == nvme::kSuccess ? control_.start(mode_) : status};
}

Reply Rig::lock() {
  Reply reply;
  if (slot_.has_card()) {
    reply.status = control_.lock();
    anchor_ = control_.status().anchor;
  }
  slot_.ssd().store_cache();
  return reply;
}

Reply Rig::power_cycle() {
  slot_.power_cut();
  driver_.abandon();
  driver_.free_hmb();
  boot();
  return {};
}

Reply Rig::write(u64 block, Bytes data) {
  if (data.empty() || data.size() % kBlockSize != 0) throw UsageError("write takes whole blocks");
  const nvme::Command command = driver_.io_command(nvme::kWrite, block, data.size() / kBlockSize);
  const Response response =
      driver_.execute(kIoQueue, {.command = command, .data = std::move(data)});
  if (!response.ok()) return {response.status};
  return {driver_.execute(kIoQueue, {.command = {.opcode = nvme::kFlush, .nsid = 1}}).status};
}

Reply Rig::read(u64 block) {
  const Response response = driver_.execute(
      kIoQueue, {.command = driver_.io_command(nvme::kRead, block, 1), .data = Bytes(kBlockSize)});
  return {response.status, {response.data}};
}

Reply Rig::key() const { return {.buffers = {Bytes(volume_.key.begin(), volume_.key.end())}}; }

Reply Rig::counter(const std::string& name) {
  const u64 value = slot_.has_card() ? control_.counter(name) : 0;
  return {.buffers = {Bytes(bytes_of(value).begin(), bytes_of(value).end())}};
}

Reply Rig::rogue_dma(u64 block, const Bytes& secret, const Bytes& graffiti) {
  require_one_packet(secret);
  require_one_packet(graffiti);
  HostMemory& memory = driver_.memory();
  const auto page = memory.allocate(secret.size(), HostMemory::kDeviceReadsAndWrites);
  memory.write(page.address, secret);

  Ssd& ssd = slot_.ssd();
  std::vector<Bytes> loot(2);
  size_t answered = 0;
  bool struck = false;
  ssd.hooks.on_command = [&](u16 queue, nvme::Command& command) {
    if (queue == 0 || command.opcode != nvme::kRead || std::exchange(struck, true)) {
      return SsdHooks::Verdict{};
    }
    const std::array<u64, 2> addresses{page.address, command.prp1 + kBlockSize};
    for (size_t i = 0; i < addresses.size(); ++i) {
      const u64 address = addresses[i];
      ssd.dma().read({{address, secret.size()}}, [&, i, address](const std::optional<Bytes>& got) {
        loot[i] = got.value_or(Bytes{});
        ssd.dma().write({{address, graffiti.size()}}, graffiti, [&] { ++answered; });
      });
    }
    return SsdHooks::Verdict{};
  };
  const u16 status = read(block).status;
  if (!simulation_.run_until([&] { return answered == loot.size(); }, kMillisecond)) {
    fail("the SSD did not get to make its DMA");
  }
  simulation_.run_for(kSettle);
  ssd.hooks = {};
  loot.push_back(content_of(memory, page));
  memory.release(page);
  return {status, loot};
}

Reply Rig::double_fetch(u64 block, u64 drive_block, const Bytes& change, Time delay) {
  require_one_packet(change);
  HostMemory& memory = driver_.memory();
  const auto buffer = memory.allocate(kBlockSize, HostMemory::kDeviceWrites);

  Ssd& ssd = slot_.ssd();
  Bytes changed = change;
  bool sent = false;
  ssd.hooks.on_read = [&](u64 offset, ByteSpan data) {
    if (offset != drive_block * kBlockSize) return;
    for (size_t i = 0; i < change.size(); ++i) changed[i] = data[i] ^ change[i];
  };
  ssd.hooks.on_completion = [&](const nvme::Command& command, nvme::Completion&) {
    if (command.opcode != nvme::kRead || command.first_lba() != drive_block) return;
    const auto send = [&, address = command.prp1] {
      slot_.ssd_link().device.send(Packet::write(address, changed));
      sent = true;
    };
    if (delay == 0) {
      send();
    } else {
      simulation_.after(delay, send);
    }
  };
  nvme::Command command = driver_.io_command(nvme::kRead, block, 1);
  command.prp1 = buffer.address;
  const u16 status = driver_.execute(kIoQueue, {.command = command}).status;
  const Bytes checked = content_of(memory, buffer);
  if (!simulation_.run_until([&] { return sent; }, delay + kMillisecond)) {
    fail("the SSD was not asked for block ", drive_block);
  }
  simulation_.run_for(kSettle);
  ssd.hooks = {};
  const Bytes used = content_of(memory, buffer);
  memory.release(buffer);
  return {status, {checked, used}};
}

Reply Rig::write_memory(u64 page, const Bytes& data) {
  require_in_window(page, data.size());
  if (slot_.has_card()) {
    memory_.write(page * kBlockSize, data);
    memory_.evict();
    return {};
  }
  for (u64 at = 0; at < data.size(); at += kBlockSize) {
    const ByteView bytes = ByteView(data).subspan(at, kBlockSize);
    std::ranges::copy(bytes, plain_dram_.page(page * kBlockSize + at).begin());
    if (plain_dram_.probe) plain_dram_.probe(true, page * kBlockSize + at, bytes);
  }
  return {};
}

Reply Rig::read_memory(u64 page) {
  require_in_window(page, kBlockSize);
  if (slot_.has_card()) return {.buffers = {memory_.read_page(page)}};
  const Block& cells = plain_dram_.page(page * kBlockSize);
  return {.buffers = {Bytes(cells.begin(), cells.end())}};
}

Reply Rig::probe_dram(bool on) {
  dram().probe = nullptr;
  if (!on) return {.buffers = std::exchange(probed_, {})};
  dram().probe = [this](bool is_write, u64 address, ByteView bytes) {
    if (!is_write) return;
    probed_.emplace_back(bytes_of(address).begin(), bytes_of(address).end());
    probed_.emplace_back(bytes.begin(), bytes.end());
  };
  return {};
}

Reply Rig::change_dram(u64 address, const Bytes& data) {
  if (address >= Dram::kSize || data.size() > room_before(kBlockSize, address)) {
    throw UsageError("a change lies within one page of the DRAM's 512 MiB");
  }
  std::ranges::copy(data, &dram().page(address)[address % kBlockSize]);
  return {};
}

void Rig::flush_taps() {
  slot_.flush_tap();
  if (host_tap_) host_tap_->flush();
}

}  // namespace ds

#include "rig.h"

#include "base/failure.h"

namespace ds {

Rig::Rig(const MachineOptions& options) : machine(options) {
  SsdHooks& hooks = machine.ssd().hooks;
  hooks.on_write = [this](u64 offset, ByteView bytes) {
    watch.see(offset / kBlockSize, bytes, bad.not_the_cards());
    bad.see_write(offset / kBlockSize, bytes);
    count_step(Fuse::kWrite, watch.region_of(offset / kBlockSize));
  };
  hooks.on_completion = [this](const nvme::Command&, nvme::Completion&) {
    count_step(Fuse::kAnyStep, {});
  };
}

void Rig::count_step(Fuse::Kind kind, Region region) {
  if (on_step) on_step();
  if (!fuse_ || fuse_->count == 0) return;
  if (fuse_->kind != Fuse::kAnyStep && (fuse_->kind != kind || fuse_->region != region)) return;
  if (--fuse_->count == 0) blow_after(fuse_->delay);
}

void Rig::blow_after(Time delay) {
  machine.simulation.after(delay, [this, number = fuses_] {
    if (number == fuses_) throw Blown{};
  });
}

bool Rig::run_with_fuse(const Fuse& fuse, const std::function<void()>& action) {
  fuse_ = fuse;
  if (fuse.kind == Fuse::kTime) blow_after(fuse.delay);
  bool blown = false;
  try {
    action();
  } catch (const Blown&) {
    blown = true;
  }
  fuse_.reset();
  ++fuses_;
  return blown;
}

void Rig::cut_power(std::optional<unsigned> keep_percent) {
  oracle.power_lost();
  machine.card().dram().probe = nullptr;
  bad.end_passing_faults();
  machine.power_cut(keep_percent);
}

void Rig::flip_in_dram() {
  Dram& dram = machine.card().dram();
  dram.probe = [this, &dram, done = false](bool is_write, u64 address, ByteView bytes) mutable {
    if (!is_write || address < Dram::kWriteQueue || std::exchange(done, true)) return;
    const u64 at = address + machine.random.below(bytes.size());
    dram.page(at)[at % kBlockSize] ^= 1U << machine.random.below(8);
    ++dram_flips;
  };
}

void Rig::prefill(const std::vector<u64>& blocks, u32 version) {
  const Content content = oracle.now();
  const auto fill = [content](u64 block, Block& bytes) { fill_version(block, content, bytes); };
  build_volume(machine.medium, machine.volume, blocks, fill, version);
  for (const u64 block : blocks) oracle.assume(block, content);
  if (version == 1) machine.layout = Layout::migrated(machine.volume.drive_blocks);
  machine.volume.anchor = {.unlock_id = machine.volume.uuid, .checkpoint = 1};
}

void Rig::reshape_log(u64 blocks, u64 next_number) {
  Superblock superblock = read_superblock(machine.medium, machine.volume);
  machine.layout.log_blocks = superblock.regions.log_blocks = blocks;
  superblock.tail = superblock.durable = superblock.horizon = next_number;
  write_superblocks(machine.medium, machine.volume, superblock);
}

void Rig::add_log(const std::vector<std::vector<Io>>& log, u64 settled) {
  std::vector<std::vector<LoggedChange>> blocks;
  for (const std::vector<Io>& ios : log) {
    const bool final = blocks.size() < settled;
    blocks.emplace_back();
    for (const Io& io : ios) {
      LoggedChange& change =
          blocks.back().emplace_back(io.block, io.kind == Io::kTrim ? io.count : 0);
      const Content version = oracle.begin_change(io);
      fill_version(io.block, version, change.data);
      change.arrived = final || machine.random.percent(60);
      oracle.end_change(version, true);
    }
    if (final) oracle.flushed(oracle.now(), true);
  }
  crash_with_log(machine.medium, machine.volume, blocks, settled);
}

void Rig::format() {
  machine.volume.needs_anchor = true;
  const u16 status = machine.control.format(machine.volume);
  if (status != nvme::kSuccess) fail("Format failed with status ", hex(status));
  save_anchor();
}

u16 Rig::recover() {
  const u16 status = machine.control.recover(machine.volume);
  if (status == nvme::kSuccess) {
    recovered = machine.control.status();
    machine.volume.anchor = recovered.anchor;
  }
  return status;
}

void Rig::unlock() {
  if (machine.table_size != 0 && !machine.driver.loan().lend(machine.table_size)) {
    fail("the card refuses a table of ", machine.table_size, " bytes");
  }
  const u16 status = recover();
  if (status != nvme::kSuccess) fail("unlock refused with status ", hex(status));
  // Not CardControl::start, whose scan of the namespace costs more cycles than a recovery.
  machine.driver.require_admin({.opcode = vendor::kStart, .cdw10 = static_cast<u32>(machine.mode)});
}

void Rig::as_flush(const std::function<void()>& action) {
  const Oracle::Moment sent = oracle.now();
  action();
  oracle.flushed(sent, true);
}

void Rig::sync() {
  as_flush([this] { machine.driver.require_admin({.opcode = vendor::kSync}); });
  save_anchor();
}

void Rig::checkpoint() {
  as_flush([this] { machine.driver.require_admin({.opcode = vendor::kCheckpoint}); });
  save_anchor();
}

void Rig::lock() {
  as_flush([this] { machine.lock(); });
  save_anchor();
}

Request Rig::make_request(const Io& io, Content version) const {
  constexpr std::array<u8, 5> kOpcodes{nvme::kRead, nvme::kWrite, nvme::kDatasetManagement,
                                       nvme::kWriteZeroes, nvme::kFlush};
  if (io.kind == Io::kTrim) return machine.driver.trim_request(io.block, io.count);
  if (io.kind == Io::kFlush) return {.command = {.opcode = nvme::kFlush, .nsid = 1}};
  Request request{.command = machine.driver.io_command(kOpcodes[io.kind], io.block, io.count),
                  .page_offset = io.page_offset};
  if (io.kind != Io::kWriteZeroes) request.data.resize(io.count * kBlockSize);
  for (u64 index = 0; io.kind == Io::kWrite && index < io.count; ++index) {
    fill_version(io.block + index, version, {&request.data[index * kBlockSize], kBlockSize});
  }
  if (io.fua) request.command.cdw12 |= nvme::kForceUnitAccess;
  return request;
}

Request Rig::make_store(const Io& io, ByteView data) {
  const u64 page = std::exchange(stored_pages, stored_pages + io.count);
  machine.memory.write(page * kBlockSize, data);
  return machine.memory.request({vendor::kStore, io.block, io.count, page, page % 2 == 0, io.fua});
}

void Rig::finish(const Io& io, Oracle::Moment sent, const Response& response) {
  const bool unreadable = io.kind == Io::kRead && is_unreadable(response.status);
  const bool excused =
      tolerate_errors || (oracle.flush_may_fail() && (io.fua || io.kind == Io::kFlush) &&
                          response.status == nvme::kWriteFault);
  if (!response.ok() && !unreadable && response.status != Response::kAborted && !excused) {
    fail("an I/O of kind ", +io.kind, " at block ", io.block, " failed with status ",
         hex(response.status));
  }
  if (io.kind == Io::kFlush) {
    if (response.ok()) oracle.flushed(sent);
  } else if (io.kind != Io::kRead) {
    oracle.end_change(sent, response.ok());
  } else if (response.ok()) {
    for (u64 index = 0; index < io.count; ++index) {
      const ByteView bytes(&response.data[index * kBlockSize], kBlockSize);
      oracle.check_read(io.block + index, identify_content(io.block + index, bytes), sent);
    }
  } else if (unreadable && !tolerate_errors) {
    oracle.check_failed_read(io, sent);
  }
}

void Rig::submit(const Io& io, const std::function<void(u16)>& done, bool as_store) {
  const bool changes = io.kind != Io::kRead && io.kind != Io::kFlush;
  const Oracle::Moment sent = changes ? oracle.begin_change(io) : oracle.now();
  ++in_flight_;
  Request request = make_request(io, sent);
  if (as_store) request = make_store(io, request.data);
  machine.driver.submit(io.queue, std::move(request), [=, this](const Response& response) {
    --in_flight_;
    finish(io, sent, response);
    done(response.status);
  });
}

u16 Rig::execute(const Io& io) {
  const auto result = std::make_shared<std::optional<u16>>();
  submit(io, [result](u16 status) { *result = status; });
  machine.driver.wait([&] { return result->has_value(); });
  return result->value_or(0);
}

void Rig::drain() {
  machine.driver.wait([this] { return in_flight_ == 0; });
}

std::map<u64, Content> Rig::read_all(const std::set<u64>& blocks) {
  std::map<u64, Content> found;
  for (const u64 block : blocks) {
    const auto note = [&found, block](const Response& response) {
      if (!response.ok() && !is_unreadable(response.status)) {
        fail("a read of block ", block, " failed with status ", hex(response.status));
      }
      found[block] = response.ok() ? identify_content(block, response.data) : kUnreadable;
    };
    machine.driver.submit(1, make_request({.block = block}, 0), note);
  }
  machine.driver.wait([&] { return found.size() == blocks.size(); });
  return found;
}

void Rig::verify_all() {
  std::set<u64> blocks;
  for (const auto& [block, content] : oracle.settled()) blocks.insert(block);
  verify(blocks);
}

void Rig::verify(std::set<u64> also) {
  also.merge(oracle.unsettled());
  oracle.settle(read_all(also));
}

}  // namespace ds

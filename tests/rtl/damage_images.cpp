// Leaves the drives that tests/protocol/test_one_bad_block.py damages, and prints their history.
#include <iostream>

#include "scenario.h"

namespace ds {
namespace {

constexpr Time kHorizonDelay = 10 * kMillisecond;

class Life {
 public:
  Life(Test& test, const MachineOptions& options)
      : machine_(options), random_(test.random.fork()), folder_(test.images) {
    // Three leaves, under two inner nodes.
    for (const u64 first : {u64{120}, u64{20000}}) {
      std::ranges::copy(block_range(first, 16), std::back_inserter(blocks_));
    }
    machine_.ssd().hooks.on_write = [this](u64 offset, ByteView data) {
      if (data.size() == kBlockSize)
        std::ranges::copy(data, past_[offset / kBlockSize].emplace_back().begin());
    };
    machine_.boot();
    machine_.format();
    std::cout << "volume " << machine_.volume.drive_blocks << ' ' << digits(machine_.volume.key)
              << '\n';
  }

  Machine& machine() { return machine_; }

  void unlock() {
    machine_.unlock();
    save_anchor();
    for (const u64 block : blocks_) {
      const Response found = driver().execute(
          1, {.command = driver().io_command(nvme::kRead, block, 1), .data = Bytes(kBlockSize)});
      CHECK(found.ok());
      std::cout << "found " << block << ' ' << load<u64>(found.data, 8) << '\n';
    }
  }

  // Of as many different blocks. They are still in flight afterwards.
  void start_writes(size_t count) {
    const u64 start = random_.below(blocks_.size());
    for (size_t i = 0; i < count; ++i) {
      const u64 block = blocks_[(start + 7 * i) % blocks_.size()];
      Bytes data(kBlockSize);
      store(data, 0, block);
      store(data, 8, ++version_);
      std::cout << "change " << block << ' ' << version_ << '\n';
      ++in_flight_;
      driver().submit(1, {.command = driver().io_command(nvme::kWrite, block, 1), .data = data},
                      [this](const Response&) { --in_flight_; });
    }
  }

  void write(size_t count) {
    start_writes(count);
    driver().wait([this] { return in_flight_ == 0; });
  }

  void trim(u64 first, u64 count) {
    for (const u64 block : block_range(first, count)) std::cout << "change " << block << " 0\n";
    CHECK(driver().execute(1, driver().trim_request(first, count)).ok());
  }

  void flush() {
    CHECK(driver().execute(1, {.command = {.opcode = nvme::kFlush, .nsid = 1}}).ok());
    std::cout << "flushed\n";
  }

  void settle() {
    flush();
    machine_.simulation.run_for(kHorizonDelay);
    std::cout << "settled\n";
  }

  void lock() {
    machine_.lock();
    save_anchor();
    std::cout << "flushed\nsettled\n";
  }

  void save_anchor() { machine_.volume.anchor = machine_.control.status().anchor; }

  // Saves the drive, and beside it what each of its blocks held before.
  void cut(const std::string& name) {
    machine_.power_cut();
    in_flight_ = 0;
    MemoryMedium before(machine_.medium.size());
    for (const auto& [block, versions] : past_) {
      const auto now = std::ranges::find(versions, machine_.medium.block(block));
      if (now != versions.begin()) before.set_block(block, *std::prev(now));
    }
    if (!folder_.empty()) {
      machine_.medium.save(folder_ + "/" + name + ".img");
      before.save(folder_ + "/" + name + ".before");
    }
    const Anchor anchor = machine_.volume.anchor.value_or(Anchor{});
    std::cout << "image " << name << ' ' << digits(anchor.unlock_id) << ' ' << anchor.checkpoint
              << '\n';
    machine_.boot();
  }

 private:
  Driver& driver() { return machine_.driver; }

  static std::string digits(ByteView bytes) {
    std::string all;
    for (const u8 byte : bytes) all += text(std::hex, byte / 16, byte % 16);
    return all;
  }

  Machine machine_;
  Random random_;
  std::string folder_;
  std::vector<u64> blocks_;
  std::map<u64, std::vector<Block>> past_;
  u64 version_ = 0;
  size_t in_flight_ = 0;
};

// The SSD of an odd seed can tear a block.
SCENARIO(images_to_damage) {
  MachineOptions options = test.options;
  options.drive_size = 128 * kMiB;
  options.driver.identify_once = true;
  options.slot.ssd.sector_size = 512;
  options.slot.ssd.atomic_blocks = options.slot.seed % 2 == 0;
  Life life(test, options);
  Machine& machine = life.machine();

  life.unlock();
  life.write(28);
  life.lock();
  life.unlock();
  life.trim(126, 4);
  life.write(12);
  life.lock();
  life.cut("locked");

  life.unlock();
  for (const size_t count : {8, 1, 3}) {
    life.write(count);
    life.flush();
  }
  life.trim(20002, 3);
  life.settle();
  life.cut("idle");

  life.unlock();
  life.write(6);
  CHECK_EQUAL(machine.control.sync(), nvme::kSuccess);
  life.save_anchor();
  life.settle();
  life.write(5);
  life.flush();
  life.cut("just-flushed");

  life.unlock();
  life.write(10);
  life.settle();
  life.write(4);
  life.flush();
  life.start_writes(24);
  machine.simulation.run_for(test.random.between(30, 120) * kMicrosecond);
  life.cut("writing");

  life.unlock();
  life.write(20);
  life.settle();
  // Just as the second superblock is sent.
  bool reached = false;
  const u64 sectors = kBlockSize / options.slot.ssd.sector_size;
  machine.ssd().hooks.on_command = [&](u16 queue, nvme::Command& command) {
    reached |= queue != 0 && command.opcode == nvme::kWrite &&
               command.first_lba() == machine.layout.superblocks()[1] * sectors;
    return SsdHooks::Verdict{};
  };
  machine.driver.submit(0, {.command = {.opcode = vendor::kCheckpoint}}, [](const Response&) {});
  machine.driver.wait([&] { return reached; });
  machine.ssd().hooks.on_command = nullptr;
  life.cut("checkpointing");
  life.unlock();
}

}  // namespace
}  // namespace ds

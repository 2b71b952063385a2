// An SSD that lies. Whatever it does, a read gives the newest data or an error, every command ends
// (CheckedIo and Driver see to those), and its link carries no plaintext.
#include <iostream>

#include "scenario.h"

namespace ds {
namespace {

constexpr u64 kSpan = 512;
constexpr u16 kDataQueue = 1;
constexpr u64 kCompletionArea = 0x12000000;
constexpr u64 kDataArea = 0x14000000;
constexpr u64 kTagBytes = 128 * kKiB;

enum Trick : u8 {
  kEarlyCompletion,
  kRepeatedCompletion,
  kInventedCompletion,
  kRandomStatus,
  kShortDma,
  kRepeatedDma,
  kLateDma,
  kChangedDma,
  kStrayDma,
  kMisplacedData,
  kInterruptFlood,
  kSilence,
  kTricks,
};

// Plays its tricks through the drive's hooks and on its link, for as long as it lives.
class Adversary {
 public:
  Adversary(Machine& machine, Random random) : machine_(machine), random_(random) {
    machine.ssd().hooks.on_command = [this](u16 queue, nvme::Command& command) {
      return queue == kDataQueue ? judge(command) : SsdHooks::Verdict{};
    };
    machine.slot.ssd_link().device.interposer = [this](Packet& packet) {
      return injecting_ || meddle(packet);
    };
    machine.slot.ssd_link().root.observers.emplace_back([this](const Packet& packet) {
      leaked |= !std::ranges::search(packet.payload(), kPlaintextMarker).empty();
    });
  }

  // Silence is rare, since each one costs seconds of waiting.
  void choose_tricks() {
    for (unsigned& chance : chances_) chance = random_.percent(25) ? random_.between(5, 60) : 0;
    if (!random_.percent(4)) chances_[kSilence] = 0;
  }
  void rest() { chances_.fill(0); }

  bool leaked = false;
  u64 tricks_played = 0;

 private:
  bool plays(Trick trick, u64 one_in = 1) {
    const bool played = random_.percent(chances_[trick]) && random_.below(one_in) == 0;
    tricks_played += played ? 1 : 0;
    return played;
  }

  void inject(const Packet& packet, Time delay) {
    machine_.simulation.after(delay, [this, packet] {
      injecting_ = true;
      machine_.slot.ssd_link().device.send(packet);
      injecting_ = false;
    });
  }

  // Past the drive's own queue. The card acknowledges it, so the drive may take that queue for full
  // and fall silent.
  void inject_completion(u16 id, Time delay) {
    Bytes entry(sizeof(nvme::Completion));
    store(entry, offsetof(nvme::Completion, id), id);
    inject(Packet::write(kCompletionArea + random_.below(4) * entry.size(), entry), delay);
  }

  SsdHooks::Verdict judge(nvme::Command& command) {
    if (plays(kEarlyCompletion)) inject_completion(command.id, random_.below(12 * kMicrosecond));
    if (plays(kRepeatedCompletion)) inject_completion(command.id, some_time());
    if (plays(kInventedCompletion)) inject_completion(random_.next(), some_time());
    if (plays(kStrayDma)) stray();
    if (plays(kInterruptFlood)) {
      for (int i = 0; i < 50; ++i) inject(Packet::message(Packet::kAssertInta), some_time());
    }
    if (plays(kMisplacedData)) command.cdw10 ^= 1U << random_.below(4);
    if (plays(kRandomStatus, 4)) return {.status = static_cast<u16>(random_.between(1, 0x7FFF))};
    return {.ignore = plays(kSilence, 4)};
  }

  bool meddle(Packet& packet) {
    constexpr u64 kPacketsPerBlock = kBlockSize / kMaxPayload;
    if (packet.kind != Packet::kMemoryWrite || packet.address < kDataArea) return true;
    if (plays(kRepeatedDma, kPacketsPerBlock)) inject(packet, random_.below(kMicrosecond));
    if (plays(kLateDma, kPacketsPerBlock)) {
      Packet changed = packet;
      changed.data[0] ^= 1;
      inject(changed, random_.below(4 * kMicrosecond));
    }
    if (plays(kChangedDma, kPacketsPerBlock)) packet.data[random_.below(packet.length)] ^= 0x80;
    return !plays(kShortDma, kPacketsPerBlock);
  }

  void stray() {
    const std::array<u64, 4> places{
        kDataArea + random_.below(256) * kTagBytes + random_.below(4 * kBlockSize),
        0x10000000 + (random_.below(6) << 24) + random_.below(64 * kKiB),
        random_.below(u64{1} << 32),
        random_.below(u64{1} << 48),
    };
    const Extent extent{places[random_.below(places.size())] & ~(kMaxPayload - 1), kMaxPayload};
    if (random_.percent(50)) {
      inject(Packet::write(extent.address, random_.bytes(4 * random_.between(1, 64))), some_time());
    } else {
      machine_.ssd().dma().read({extent}, [](const std::optional<Bytes>&) {});
    }
  }

  Time some_time() { return random_.below(40 * kMicrosecond); }

  Machine& machine_;
  Random random_;
  std::array<unsigned, kTricks> chances_{};
  bool injecting_ = false;
};

struct Tally {
  u64 runs = 0;
  u64 volumes = 0;
  u64 tricks = 0;
  u64 ios = 0;
  u64 errors = 0;
  u64 checkpoints = 0;
  u64 lost_tables = 0;
  u64 cuts = 0;
  u64 resets = 0;
};

MachineOptions draw_options(Test& test) {
  MachineOptions options = test.options;
  Random& random = test.random;
  options.slot.seed = random.next();
  options.slot.ssd.dma = {random.percent(20), random.percent(30), random.percent(20),
                          random.percent(20)};
  if (random.percent(40)) {
    options.slot.ssd.sector_size = 512;
    options.slot.ssd.atomic_blocks = false;
  }
  // This drive has the shortest log, so the sweep is always at work.
  options.drive_size = 256 * kMiB;
  options.mode = random.percent(70) ? Mode::kPro : Mode::kBasic;
  // The Host Memory Buffer, a loan for all of the volume, or one for two leaves.
  options.table_size = std::array<u64, 3>{0, 512, 3}[random.below(3)] * kBlockSize;
  options.driver.recovers = true;
  return options;
}

void open_with_a_log_that_soon_wraps(Machine& machine, Random& random) {
  machine.prefill(block_range(0, kSpan));
  Superblock superblock = read_superblock(machine.medium, machine.volume);
  superblock.tail = superblock.durable = superblock.horizon =
      machine.layout.log_blocks - random.between(2, 20);
  write_superblocks(machine.medium, machine.volume, superblock);
  machine.boot();
  machine.unlock();
}

// The card must make it again from a log that the SSD may have lied about.
void lose_table(Machine& machine) {
  machine.driver.function_level_reset();
  machine.driver.loan().forget();
  machine.driver.free_hmb();
  machine.driver.start();
}

// With an anchor that covers every write, a recovery may refuse the drive but must undo none.
// Returns whether the volume is open.
bool cut_power_and_unlock(Machine& machine, Tally& tally) {
  if (machine.control.sync() != nvme::kSuccess) return false;
  machine.volume.anchor = machine.control.status().anchor;
  machine.power_cut();
  ++tally.cuts;
  machine.boot();
  if (machine.control.recover(machine.volume) != nvme::kSuccess) return false;
  return machine.control.start(machine.mode) == nvme::kSuccess;
}

// Each answer that the SSD withholds costs a Sync, Checkpoint or Recover 30 s or more. `dshield`
// waits. A program that keeps Linux's timeout gets a controller reset, which must end in time.
void allow_for_silence(CardControl& control, bool as_dshield) {
  if (as_dshield) control.timeout = kDshieldTimeout;
  control.resets_if_late = !as_dshield;
}

// A volume takes runs until the card gives up on its SSD, or until it is mostly damage.
void wear_out_a_volume(Test& test, u64 runs, Tally& tally) {
  constexpr u64 kMostRuns = 60;
  Machine machine(draw_options(test));
  open_with_a_log_that_soon_wraps(machine, test.random);
  machine.io.tolerate_errors = true;
  allow_for_silence(machine.control, tally.volumes % 2 == 0);
  Adversary adversary(machine, test.random.fork());

  bool open = true;
  for (u64 run = 0; open && run < kMostRuns && tally.runs < runs; ++run) {
    ++tally.runs;
    adversary.choose_tricks();
    const u64 checkpoints = machine.control.counter("checkpoints");
    const Mix mix{.ios = 10, .span = kSpan, .max_blocks = 4, .reads = 70, .flushes = 10};
    machine.io.run(test.random.between(2, 10), random_io(machine, mix));
    if (test.random.percent(3)) machine.control.checkpoint();
    tally.checkpoints += machine.control.counter("checkpoints") - checkpoints;
    if (test.random.percent(3) && machine.control.status().table_leaves != 0) {
      lose_table(machine);
      ++tally.lost_tables;
      machine.io.execute({.block = test.random.below(kSpan)});
    } else if (test.random.percent(3)) {
      open = cut_power_and_unlock(machine, tally);
    }
    adversary.rest();
    CHECK(!adversary.leaked);
    open = open && machine.io.execute({.kind = Io::kFlush}) == nvme::kSuccess;
  }
  ++tally.volumes;
  tally.tricks += adversary.tricks_played;
  tally.ios += machine.io.completed();
  tally.errors += machine.io.errors;
  tally.resets += machine.driver.statistics.resets;
}

void face_hostile_ssd(Test& test, u64 runs) {
  Tally tally;
  while (tally.runs < runs) wear_out_a_volume(test, runs, tally);
  std::cout << tally.runs << " runs on " << tally.volumes << " volumes: " << tally.tricks
            << " tricks, " << tally.ios << " I/Os, " << tally.errors << " errors, "
            << tally.checkpoints << " checkpoints, " << tally.lost_tables << " lost tables, "
            << tally.cuts << " cuts, " << tally.resets << " resets\n";
  CHECK(tally.errors > 0 && tally.errors < tally.ios);
}

SCENARIO(a_hostile_ssd_causes_only_errors) { face_hostile_ssd(test, 40); }

SLOW_SCENARIO(a_hostile_ssd_causes_only_errors_in_500_runs) { face_hostile_ssd(test, 500); }

SCENARIO(absurd_identify_data_is_refused_or_harmless) {
  for (int drive = 0; drive < 3; ++drive) {
    Machine machine(test.options);
    machine.prefill(block_range(0, 16));
    machine.ssd().hooks.on_identify = [&](u8 /*cns*/, ByteSpan data) {
      for (u8& byte : data.first(600)) {
        if (test.random.percent(drive == 0 ? 100 : 3)) byte = test.random.next();
      }
    };
    machine.driver.start();
    const bool usable = machine.control.status().state == CardState::kLocked &&
                        machine.control.recover(machine.volume) == nvme::kSuccess;
    CHECK(!(usable && drive == 0));
    if (!usable) continue;
    CHECK_EQUAL(machine.control.start(), nvme::kSuccess);
    machine.driver.scan_namespace();
    machine.io.tolerate_errors = true;
    machine.io.verify_all();
  }
}

}  // namespace
}  // namespace ds

// One volume's life through a number of power cuts.
#include "../rtl/scenario.h"
#include "report.h"
#include "trial_cut.h"
#include "workload.h"

namespace ds {
namespace {

// What goes on while the I/O does. Only a cut ends those from kFailingDrive on.
enum Episode : u8 {
  kPlainIo,
  kSync,
  kCheckpoint,
  kIdle,
  kLargeTrim,
  kReset,
  kFunctionReset,
  kShutdown,
  kLockAndUnlock,
  kHeaderWrite,
  kTableChange,
  kPassingFault,
  kFailingDrive,
  kDramFlip,
};
constexpr std::array kEpisodeNames{
    "io",       "sync", "checkpoint", "idle",  "large_trim",    "reset",         "flr",
    "shutdown", "lock", "header",     "table", "passing_fault", "failing_drive", "dram_flip"};
constexpr std::array kEpisodes{
    kPlainIo,     kPlainIo,     kPlainIo,      kPlainIo,       kPlainIo,  kPlainIo,
    kSync,        kCheckpoint,  kCheckpoint,   kIdle,          kIdle,     kLargeTrim,
    kLargeTrim,   kReset,       kReset,        kFunctionReset, kShutdown, kLockAndUnlock,
    kHeaderWrite, kTableChange, kPassingFault, kFailingDrive,  kDramFlip};

MachineOptions draw_options(MachineOptions options, Random& random) {
  constexpr std::array kSizes{32 * kMiB, 256 * kMiB, 256 * kMiB, kGiB, 512 * kGiB};
  options.drive_size = kSizes[random.below(kSizes.size())];
  options.driver.io_queues = random.between(1, 2);
  options.driver.queue_entries = 64;
  options.driver.identify_once = true;
  options.slot.card.dram.present = random.percent(80);
  SsdOptions& ssd = options.slot.ssd;
  ssd.sector_size = random.percent(60) ? 512 : 4096;
  ssd.atomic_blocks = ssd.sector_size == 4096 || random.percent(25);
  ssd.jitter = random.percent(60) ? random.between(1, 15) * kMicrosecond : 0;
  ssd.timing.flush = random.percent(50) ? random.between(1, 20) * kMicrosecond : 0;
  ssd.cache.early_percent = random.below(40);
  return options;
}

class History {
 public:
  explicit History(Test& test)
      : random_(test.random.fork()),
        trial_random_(test.random.fork()),
        cuts_left_(test.cuts),
        origin_(static_cast<Origin>(random_.below(3))),
        rig_(draw_options(test.options, random_)),
        workload_(rig_with_its_layout(), random_.fork()),
        report_(rig_, test.images) {
    // A host with no randomness to give leaves the nonces to the card's own.
    if (random_.percent(20)) machine().control.fixed_randomness = std::array<u8, 32>{};
  }

  void run() {
    begin();
    rig_.on_step = [this] { step(); };
    recover();
    while (cuts_left_ > 0) {
      work();
      recover();
    }
    finish();
  }

 private:
  enum Origin : u8 { kFormatted, kFormat1, kFormat2 };

  Machine& machine() { return rig_.machine; }

  Rig& rig_with_its_layout() {
    if (origin_ == kFormat1) machine().layout = Layout::migrated(machine().volume.drive_blocks);
    return rig_;
  }

  void power_on() {
    constexpr std::array kNames{"none", "hmb", "small", "large"};
    const u64 kind = random_.below(kNames.size());
    machine().mode = kind == 0 && random_.percent(50) ? Mode::kBasic : Mode::kPro;
    machine().driver.options.hmb_limit = kind == 1 ? kMiB : 0;
    machine().table_size = kind < 2 ? 0 : draw_table_size(kind == 2);
    report_.count(text("tables_", kNames[kind]));
    machine().driver.start();
  }

  // A large one holds the whole volume, but for the largest drive.
  u64 draw_table_size(bool small) {
    const u64 leaves = machine().layout.nodes(1);
    return kBlockSize * (small ? random_.between(3, 24) : leaves < 4096 ? leaves + 4 : 600);
  }

  void begin() {
    if (origin_ == kFormatted) {
      format();
    } else {
      std::set<u64> blocks;
      for (const auto& records : workload_.draw_log(10)) blocks.insert(records.front().block);
      rig_.prefill({blocks.begin(), blocks.end()}, origin_ == kFormat1 ? 1 : 2);
      power_on();
    }
    if (origin_ != kFormat1) {
      // Soon wraps the ring, or the low half of the number too. A short ring is lapped.
      const u64 size = random_.percent(50) ? kShortLog : machine().layout.log_blocks;
      const u64 wrap = random_.percent(50) ? size : u64{1} << 32;
      rig_.reshape_log(size, wrap - random_.below(20) - 1);
    }
    if (origin_ != kFormatted && random_.percent(60)) {
      const u64 blocks = random_.between(1, 16);
      rig_.add_log(workload_.draw_log(blocks), random_.below(blocks));
    }
  }

  void format() {
    power_on();
    if (random_.percent(20)) {
      rig_.run_with_fuse(fuse_on_write(Region::kSuperblock, 3), [this] { rig_.format(); });
      rig_.cut_power();
      power_on();
      report_.count("formats_cut_short");
    }
    rig_.format();
  }

  void step() {
    if (steps_until_failure_ == 1) fail_drive();
    if (steps_until_failure_ != 0) --steps_until_failure_;
    if (!trial_random_.percent(kTrialPercent)) return;
    try_cut(machine(), rig_.oracle, trial_random_, !has_bad_block_ && trial_random_.percent(40));
    report_.count("trial_cuts");
  }

  void fail_drive() {
    const bool reads = random_.percent(60);
    machine().ssd().add_media_error({.reads = reads, .writes = !reads || random_.percent(30)});
  }

  // One at a time, and none in format 1, which promises nothing then.
  void strike(unsigned percent) {
    if (has_bad_block_ || !random_.percent(percent) || in_format_1()) return;
    const auto part = static_cast<Part>(random_.between(1, kPartNames.size() - 1));
    const auto fault = static_cast<Fault>(random_.below(kFaultNames.size()));
    // That overwrite would go unprotected, and so be a second bad block if the cut tears it.
    const bool tears = !machine().ssd().options().atomic_blocks;
    if (part == Part::kJournal && fault == Fault::kUnwritable && tears) return;
    const u64 block = workload_.busy_block();
    if (!rig_.bad.strike(part, fault, block)) return;
    has_bad_block_ = true;
    report_.count(text("bad_", kPartNames[static_cast<size_t>(part)]));
    report_.count(text("blocks_", kFaultNames[static_cast<size_t>(fault)]));
    if (part == Part::kLeaf) report_.excuse(block / kLeaf * kLeaf, kLeaf);
    if (part == Part::kData || part == Part::kJournal) report_.excuse(block, 1);
    // An unflushed write may have had only this copy of its record.
    if (part != Part::kLog) return;
    for (const u64 unsettled : rig_.oracle.unsettled()) report_.excuse(unsettled, 1);
  }

  bool in_format_1() { return read_superblock(machine().medium, machine().volume).version == 1; }

  Time draw_delay() { return random_.percent(30) ? 0 : random_.below(25 * kMicrosecond); }
  Fuse fuse_on_write(Region region, u64 most) {
    return {Fuse::kWrite, region, random_.between(1, most), draw_delay()};
  }
  Fuse fuse_on_step(u64 most) {
    return {Fuse::kAnyStep, {}, random_.between(1, most), draw_delay()};
  }

  Fuse draw_fuse(Episode episode) {
    if (episode == kHeaderWrite) return fuse_on_write(Region::kHeader, 1);
    // In any episode, the sweep may write these too.
    const bool checkpoints = episode > kSync && episode < kPassingFault;
    if (random_.percent(checkpoints ? 35 : 10)) return fuse_on_write(Region::kSuperblock, 3);
    if (random_.percent(checkpoints ? 40 : 15)) return fuse_on_write(Region::kTree, 6);
    if (random_.percent(25)) return {.delay = random_.below(200 * kMicrosecond)};
    return fuse_on_step(80);
  }

  void restart_after(const std::function<void()>& stop) {
    workload_.stop();
    stop();
    if (random_.percent(30)) machine().driver.free_hmb();
    machine().driver.start();
  }

  void write_header() {
    const u32 copy = random_.below(3);
    header_ = {machine().layout.headers()[copy], random_.bytes(kBlockSize), false};
    CHECK_EQUAL(machine().control.write_header(copy, 0, header_.bytes), nvme::kSuccess);
    header_.completed = true;
  }

  void change_table() {
    Driver& driver = machine().driver;
    if (driver.hmb_size() != 0) return driver.withdraw_hmb();
    if (driver.loan().memory().size() != 0) return driver.loan().take_back();
    driver.options.hmb_limit = kMiB;
    driver.grant_hmb();
  }

  void play(Episode episode) {
    Driver& driver = machine().driver;
    switch (episode) {
      case kPlainIo:
        return;
      case kSync:
        return rig_.sync();
      case kCheckpoint:
        return rig_.checkpoint();
      case kIdle:
        finish_io();
        return machine().simulation.run_for(random_.percent(50) ? 2 * kSecond
                                                                : Oracle::kHorizonDelay);
      case kLargeTrim:
        return static_cast<void>(rig_.execute(workload_.large_trim()));
      case kReset:
        return restart_after([&] { driver.disable(); });
      case kFunctionReset:
        return restart_after([&] { driver.function_level_reset(); });
      case kShutdown:
        return restart_after([&] { rig_.as_flush([&] { driver.shut_down(); }); });
      case kLockAndUnlock:
        workload_.stop();
        rig_.drain();
        rig_.lock();
        strike(40);
        return rig_.unlock();
      case kHeaderWrite:
        return write_header();
      case kTableChange:
        return change_table();
      case kPassingFault:
        // Few enough for the card's retries.
        rig_.bad.end_passing_faults();
        return machine().ssd().add_media_error({.times = random_.between(1, 3)});
      case kFailingDrive:
        rig_.tolerate_errors = true;
        return fail_drive();
      case kDramFlip:
        rig_.tolerate_errors = true;
        return rig_.flip_in_dram();
    }
  }

  Episode draw_episode() { return kEpisodes[random_.below(kEpisodes.size())]; }

  void finish_io() {
    workload_.wait_until_left(0);
    rig_.drain();
  }

  void work() {
    if (const Episode episode = draw_episode(); episode < kFailingDrive && random_.percent(45)) {
      workload_.launch(random_.between(5, 25));
      workload_.wait_until_left(random_.below(5));
      play(episode);
      finish_io();
    }
    const Episode episode = draw_episode();
    workload_.launch(random_.between(20, 60));
    workload_.wait_until_left(random_.between(10, 45));
    strike(15);
    const Fuse fuse = draw_fuse(episode);
    const bool interrupted = rig_.run_with_fuse(fuse, [&] {
      play(episode);
      finish_io();
      machine().simulation.run_for(draw_delay());
    });
    workload_.stop();
    const bool sweeping = fuse.kind == Fuse::kWrite && (episode <= kSync || episode == kIdle);
    cut(!interrupted ? "rest" : sweeping ? "sweep" : kEpisodeNames[episode]);
  }

  void cut(const std::string& during) {
    rig_.cut_power();
    rig_.tolerate_errors = false;
    steps_until_failure_ = 0;
    if (header_.completed) {
      CHECK(std::ranges::equal(machine().medium.block(header_.block), header_.bytes));
    }
    --cuts_left_;
    report_.count("cuts");
    report_.count("cuts_in_" + during);
    if (!machine().ssd().options().atomic_blocks) report_.count("cuts_that_may_tear");
    if (!in_format_1()) count_wrapped_log();
    if (random_.percent(50)) rig_.bad.lift();
    strike(50);
    save_image();
    power_on();
  }

  void count_wrapped_log() {
    const Recovery found(machine().medium, machine().volume);
    const u64 size = machine().layout.log_blocks;
    if (found.superblock().tail / size != found.end() / size) report_.count("wrapped_logs");
  }

  // The reader finds a write of an unwritable block in the journal, and the card cannot copy it.
  void save_image() {
    report_.save_image();
    for (const u64 block : rig_.bad.unwritable()) {
      if (rig_.watch.region_of(block) != Region::kData) continue;
      report_.excuse(block - machine().layout.data_start, 1);
    }
  }

  // Returns false if the power failed first.
  bool try_to_unlock() {
    const bool migrates = in_format_1();
    if (cuts_left_ == 0 || !random_.percent(migrates ? 70 : 25)) {
      rig_.unlock();
      return true;
    }
    // The SSD must be up first, or its start-up would use up the steps.
    machine().control.status();
    if (!migrates && random_.percent(20)) {
      steps_until_failure_ = random_.between(1, 60);
      rig_.recover();
      cut("failing_recovery");
      return false;
    }
    const Fuse fuse = random_.percent(40)   ? fuse_on_write(Region::kSuperblock, 6)
                      : random_.percent(40) ? fuse_on_write(Region::kTree, 8)
                                            : fuse_on_step(80);
    if (!rig_.run_with_fuse(fuse, [this] { rig_.unlock(); })) return true;
    cut(migrates ? "migration" : "recovery");
    return false;
  }

  void recover() {
    while (!try_to_unlock()) {
    }
    // That mended the superblocks, and left the old log behind.
    has_bad_block_ = !rig_.bad.unwritable().empty();
    report_.count("replayed_records", rig_.recovered.replayed_records);
    if (rig_.recovered.has(CardStatus::kRepairedSuperblock)) report_.count("repaired_superblocks");
    CHECK_EQUAL(rig_.recovered.state, CardState::kRecovered);

    std::set<u64> sample;
    for (const auto& [block, content] : rig_.oracle.settled()) {
      if (cuts_left_ == 0 || random_.percent(content == kUnreadable ? 2 : 10)) sample.insert(block);
    }
    for (const u64 block : rig_.oracle.in_doubt()) {
      if (block % kLeaf == 0 || rig_.oracle.settled().contains(block)) sample.insert(block);
    }
    rig_.verify(sample);
    report_.tell_content();
  }

  void finish() {
    rig_.lock();
    save_image();
    report_.tell_content();
    CHECK(read_superblock(machine().medium, machine().volume).regions == machine().layout.table());
    report_.count("stored_pages", rig_.stored_pages);
    report_.count("dram_flips", rig_.dram_flips);
    report_.count(machine().card().dram().present() ? "lives_with_dram" : "lives_without_dram");
    report_.count("nonces", rig_.watch.nonces());
    report_.count("cycles", machine().simulation.cycles_run());
    report_.tell_counts();
  }

  struct HeaderWrite {
    u64 block;
    Bytes bytes;
    bool completed;
  };
  static constexpr unsigned kTrialPercent = 25;

  Random random_, trial_random_;
  u64 cuts_left_;
  Origin origin_;
  Rig rig_;
  Workload workload_;
  Report report_;
  HeaderWrite header_{};
  bool has_bad_block_ = false;
  u64 steps_until_failure_ = 0;
};

// Slow only so that the runner of all scenarios leaves it to soak.py.
SLOW_SCENARIO(power_cut_history) { History(test).run(); }

}  // namespace
}  // namespace ds

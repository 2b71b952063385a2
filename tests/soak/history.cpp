// One volume's life through a number of power cuts. With --images it also reports, on stdout, what
// the card found in each image that a cut left; soak.py has the Python reader check that.
#include <iomanip>
#include <iostream>

#include "../rtl/scenario.h"
#include "workload.h"

namespace ds {
namespace {

// What goes on while the I/O does.
enum Episode : u8 {
  kPlainIo,
  kCheckpoint,
  kLargeTrim,
  kReset,
  kFunctionReset,
  kShutdown,
  kLockAndUnlock,
  kHeaderWrite,
  kHmbToggle,
  kFailedWrites,
};
constexpr std::array kEpisodeNames{"io",  "checkpoint",   "large_trim", "reset",
                                   "flr", "shutdown",     "lock",       "header",
                                   "hmb", "failed_writes"};
constexpr std::array kEpisodes{
    kPlainIo,    kPlainIo,       kPlainIo,     kPlainIo,   kPlainIo,     kPlainIo, kCheckpoint,
    kCheckpoint, kCheckpoint,    kLargeTrim,   kLargeTrim, kReset,       kReset,   kFunctionReset,
    kShutdown,   kLockAndUnlock, kHeaderWrite, kHmbToggle, kFailedWrites};

MachineOptions draw_options(MachineOptions options, Random& random) {
  constexpr std::array kSizes{32 * kMiB, kGiB, kGiB, 512 * kGiB};
  options.drive_size = kSizes[random.below(kSizes.size())];
  options.mode = random.percent(60) ? Mode::kPro : Mode::kBasic;
  options.driver.io_queues = 2;
  options.driver.queue_entries = 64;
  options.driver.hmb_limit = options.mode == Mode::kPro ? kMiB : 0;
  options.driver.identify_once = true;
  options.slot.card.dram.present = random.percent(80);
  SsdOptions& ssd = options.slot.ssd;
  ssd.sector_size = random.percent(50) ? 512 : 4096;
  ssd.atomic_blocks = ssd.sector_size == 4096 || random.percent(50);
  ssd.jitter = random.percent(60) ? random.between(1, 15) * kMicrosecond : 0;
  ssd.timing.flush = random.percent(50) ? random.between(1, 20) * kMicrosecond : 0;
  ssd.cache.early_percent = random.below(40);
  return options;
}

class History {
 public:
  explicit History(Test& test)
      : random_(test.random.fork()),
        cuts_left_(test.cuts),
        images_(test.images),
        rig_(draw_options(test.options, random_)),
        workload_(rig_, random_.fork(), machine().mode == Mode::kPro ? 5 : 3) {
    // A host with no randomness to give leaves the nonces to the card's own.
    if (random_.percent(20)) machine().control.fixed_randomness = std::array<u8, 32>{};
  }

  void run() {
    report_volume();
    machine().driver.start();
    format();
    rig_.unlock();
    while (cuts_left_ > 0) {
      work();
      recover();
    }
    finish();
  }

 private:
  Machine& machine() { return rig_.machine; }

  void format() {
    if (random_.percent(10)) {
      rig_.run_with_fuse(fuse_on_write(Region::kSuperblock, 2), [this] { rig_.format(); });
      rig_.cut_power();
      machine().driver.start();
      ++tally_["cuts_in_format"];
    }
    rig_.format();
    // Soon wraps the ring, or the low half of the sequence number too.
    if (random_.percent(50)) {
      age_log((random_.percent(50) ? machine().layout.log_blocks : u64{1} << 32) -
              random_.below(30) - 1);
    }
  }

  void age_log(u64 sequence) {
    Superblock superblock = read_superblock(machine().medium, machine().volume);
    superblock.tail = superblock.durable = superblock.horizon = sequence;
    write_superblocks(machine().medium, machine().volume, superblock);
  }

  Time draw_delay() { return random_.percent(30) ? 0 : random_.below(25 * kMicrosecond); }
  Fuse fuse_on_write(Region region, u64 most) {
    return {Fuse::kWrite, region, random_.between(1, most), draw_delay()};
  }
  Fuse fuse_on_step(u64 most) {
    return {Fuse::kAnyStep, {}, random_.between(1, most), draw_delay()};
  }

  Fuse draw_fuse(Episode episode) {
    if (episode == kHeaderWrite) return fuse_on_write(Region::kHeader, 1);
    const bool checkpoints = episode != kPlainIo && episode != kFailedWrites;
    if (checkpoints && random_.percent(35)) return fuse_on_write(Region::kSuperblock, 2);
    if (checkpoints && random_.percent(40)) return fuse_on_write(Region::kTree, 6);
    if (random_.percent(25)) return {.delay = random_.below(200 * kMicrosecond)};
    return fuse_on_step(50);
  }

  void restart_after(const std::function<void()>& stop) {
    workload_.stop();
    stop();
    if (random_.percent(30)) machine().driver.free_hmb();
    machine().driver.start();
  }

  void write_header() {
    const u32 copy = random_.below(2);
    header_ = {machine().layout.headers()[copy], random_.bytes(kBlockSize), false};
    CHECK_EQUAL(machine().control.write_header(copy, 0, header_.bytes), nvme::kSuccess);
    header_.completed = true;
  }

  void play(Episode episode) {
    Driver& driver = machine().driver;
    switch (episode) {
      case kPlainIo:
        return;
      case kCheckpoint:
        return rig_.checkpoint();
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
        return rig_.unlock();
      case kHeaderWrite:
        return write_header();
      case kHmbToggle:
        return driver.hmb_size() != 0 ? driver.withdraw_hmb() : driver.grant_hmb();
      case kFailedWrites:
        // Few enough for the card's retries.
        machine().ssd().clear_media_errors();
        return machine().ssd().add_media_error({.reads = false, .times = random_.between(1, 3)});
    }
  }

  Episode draw_episode() { return kEpisodes[random_.below(kEpisodes.size())]; }

  void work() {
    if (random_.percent(40)) {
      const Episode episode = draw_episode();
      workload_.launch(random_.between(5, 25));
      workload_.wait_until_left(random_.below(5));
      play(episode);
      workload_.wait_until_left(0);
      rig_.drain();
    }
    const Episode episode = draw_episode();
    workload_.launch(random_.between(20, 60));
    workload_.wait_until_left(random_.between(10, 45));
    const bool interrupted = rig_.run_with_fuse(draw_fuse(episode), [&] {
      play(episode);
      workload_.wait_until_left(0);
      rig_.drain();
      machine().simulation.run_for(draw_delay());
    });
    workload_.stop();
    cut(interrupted ? kEpisodeNames[episode] : "rest");
  }

  void cut(const std::string& during) {
    rig_.cut_power();
    machine().ssd().clear_media_errors();
    if (header_.completed) {
      CHECK(std::ranges::equal(machine().medium.block(header_.block), header_.bytes));
    }
    --cuts_left_;
    ++tally_["cuts"];
    ++tally_["cuts_in_" + during];
    save_image();
    machine().driver.start();
  }

  void recover() {
    for (;;) {
      if (cuts_left_ == 0 || !random_.percent(25)) {
        rig_.unlock();
        break;
      }
      const Fuse fuse = random_.percent(50)   ? fuse_on_write(Region::kSuperblock, 3)
                        : random_.percent(50) ? fuse_on_write(Region::kTree, 4)
                                              : fuse_on_step(40);
      // The SSD must be up first, or its start-up would use up the steps.
      machine().control.status();
      if (!rig_.run_with_fuse(fuse, [this] { rig_.unlock(); })) break;
      cut("recovery");
    }
    tally_["replayed_records"] += rig_.recovered.replayed_records;
    tally_["repaired_superblocks"] += rig_.recovered.has(CardStatus::kRepairedSuperblock) ? 1 : 0;

    std::set<u64> sample;
    for (const auto& [block, content] : rig_.oracle.settled()) {
      if (cuts_left_ == 0 || random_.percent(10)) sample.insert(block);
    }
    rig_.verify(sample);
    report_content();
  }

  void finish() {
    rig_.lock();
    save_image();
    report_content();
    tally_["stored_pages"] = rig_.stored_pages;
    tally_[machine().card().dram().present() ? "lives_with_dram" : "lives_without_dram"] = 1;
    tally_["nonces"] = rig_.watch.nonces();
    tally_["cycles"] = machine().simulation.cycles_run();
    for (const auto& [name, count] : tally_) std::cout << "count " << name << ' ' << count << '\n';
  }

  void report_volume() {
    std::cout << "volume " << machine().volume.drive_blocks << ' ' << std::hex << std::setfill('0');
    for (const u8 byte : machine().volume.key) std::cout << std::setw(2) << +byte;
    std::cout << std::dec << '\n';
  }

  void save_image() {
    if (images_.empty()) return;
    const std::string name = text(++images_saved_, ".img");
    machine().medium.save(images_ + "/" + name);
    std::cout << "image " << name << '\n';
  }

  // It holds for every image since the last report: a recovery that is cut short changes nothing.
  void report_content() {
    std::cout << "content";
    for (const auto& [block, content] : rig_.oracle.settled()) {
      std::cout << ' ' << block << '=' << name_of(content);
      if (content == kUnreadable && torn_.insert(block).second) ++tally_["torn_blocks"];
    }
    std::cout << '\n';
  }

  struct HeaderWrite {
    u64 block;
    Bytes bytes;
    bool completed;
  };

  Random random_;
  u64 cuts_left_;
  std::string images_;
  Rig rig_;
  Workload workload_;
  HeaderWrite header_{};
  std::set<u64> torn_;
  std::map<std::string, u64> tally_;
  u64 images_saved_ = 0;
};

// Slow only so that the runner of all scenarios leaves it to soak.py.
SLOW_SCENARIO(power_cut_history) { History(test).run(); }

}  // namespace
}  // namespace ds

// Replays I/O through the card and on the bare SSD, in simulated time.
#include <iostream>
#include <nlohmann/json.hpp>

#include "bench/measure.h"
#include "bench/moves.h"
#include "bench/recovery.h"

namespace ds {
namespace {

constexpr const char* kDescription =
    R"(Runs the same I/O through the card and direct, checks every read, and prints JSON.
The card is behind the board's shell, at 250 MHz. docs/performance.md has the method.)";

constexpr const char* kJobLines = R"(A job's lines, with offsets and lengths in bytes:
read|write|trim OFFSET LENGTH, write OFFSET LENGTH fua, flush,
wait (for the job's I/O in flight), depth N, group N (reported together),
delay US, ramp US, runtime US, think US EVERY_N_IOS,
rate read|write|trim BYTES_PER_S, iops read|write|trim N, poisson,
span OFFSET LENGTH random|sequential (where the job would go on))";

struct Options {
  MachineOptions machine{.drive_size = 512 * kGiB};
  Method method;
  unsigned depth = 32;
  std::vector<std::string> files;
  Pattern pattern;
  MoveJob moves;
  std::string only = "both";
  bool capacity_only = false;
  bool recovery = false;

  explicit Options(CommandLine& line) {
    line.describe(kDescription, kJobLines);
    line.operands("FILE", files, "jobs, which all run at once");
    pattern.add_options(line);
    line.number("--depth", depth, "I/Os in flight in each job (32)", 1, kMaxDepth);
    moves.add_options(line);
    line.choice(
        "--only", {"both", "card", "direct"}, [&](const auto& side) { only = side; },
        "skip the other run");
    add_mode_options(line, machine.mode, method.rung);
    line.choice(
        "--start", {"steady", "cold"},
        [&](const auto& start) { method.steady = start == "steady"; },
        "as after a long run (the default), or just after unlock");
    line.flag("--first-write", method.first_write, "the jobs' blocks were never written");
    line.flag("--recovery", recovery, "time the unlock after a crash with a full log");
    machine.slot.card.core_mhz = 250;
    // No command ends during a checkpoint, which may have to store the whole table.
    machine.driver.patience_cycles = 250'000'000;
    line.number("--hmb", machine.driver.hmb_limit, "bytes of Host Memory Buffer (128M)");
    line.number("--table-size", machine.table_size, "bytes lent as by dshield.ko (none)");
    line.flag("--not-atomic", machine.slot.ssd.atomic_blocks,
              "with 512-byte sectors, a power cut can tear a block", false);
    line.number("--size", machine.drive_size, "of the drive (512G)", 32 * kMiB, 16383 * kGiB);
    line.flag("--capacity", capacity_only, "print the volume's size, and exit");
    line.value(
        "--ssd-model", "NAME|FILE.toml",
        [&](const auto& name) { machine.slot.choose_ssd_model(name); }, "the SSD's timing");
    line.flag("--progress", method.progress, "print \"progress card|direct DONE TOTAL\" on stderr");
    machine.slot.add_speed_options(line);
    machine.slot.add_options(line);
    line.parse();
    machine.driver.hmb_limit -= machine.driver.hmb_limit % kBlockSize;
    machine.table_size -= machine.table_size % kBlockSize;
    if (recovery && machine.drive_size > 4 * kGiB) throw UsageError("--recovery takes up to 4G");
    if (!capacity_only &&
        !files.empty() + !pattern.rw.empty() + (moves.pages != 0) + recovery != 1) {
      throw UsageError("give one of FILE, --rw, --moves and --recovery; see --help");
    }
  }
};

Json compare(Options options, u64 capacity) {
  std::vector<Job> jobs;
  jobs.reserve(options.files.size());
  for (const std::string& path : options.files)
    jobs.push_back(read_job(path, options.depth, capacity));
  if (jobs.empty()) {
    jobs.push_back(
        generate_job(options.pattern, options.depth, capacity, options.machine.slot.seed));
  }
  Json card;
  Json direct;
  if (options.only != "direct") {
    card = measure(options.machine, options.method, jobs);
    options.machine.slot.tap.clear();
  }
  options.machine.slot.with_card = false;
  if (options.only != "card") direct = measure(options.machine, options.method, jobs);

  const auto speed = [](const Json& side) {
    return side.is_null() ? 0 : side["bytes_per_s"].get<double>();
  };
  const Json ratio =
      speed(card) > 0 && speed(direct) > 0 ? Json(speed(card) / speed(direct)) : Json();
  return {{"ratio", ratio},
          {"card", card},
          {"direct", direct},
          {"volume_bytes", capacity * kBlockSize}};
}

void bench(CommandLine& line) {
  const Options options(line);
  const u64 capacity = Layout(options.machine.drive_size / kBlockSize).data_blocks;
  if (options.capacity_only) {
    std::cout << capacity * kBlockSize << '\n';
  } else if (options.recovery) {
    std::cout << measure_recovery(options.machine) << '\n';
  } else if (options.moves.pages == 0) {
    std::cout << compare(options, capacity) << '\n';
  } else {
    if (options.moves.pages > capacity)
      throw UsageError("the volume has fewer blocks than --moves");
    std::cout << measure_moves(options.machine, options.moves) << '\n';
  }
}

}  // namespace
}  // namespace ds

int main(int argc, char** argv) { return ds::run_program(argc, argv, ds::bench); }

#include "host/machine.h"

#include <iostream>

namespace ds {
namespace {

VolumeParameters draw_volume(u64 drive_size, Random& random) {
  constexpr u64 kMostBlocks = (u64{1} << 32) - 256;
  VolumeParameters volume{.drive_blocks = std::min(drive_size / kBlockSize, kMostBlocks)};
  random.fill(volume.key);
  random.fill(volume.uuid);
  return volume;
}

void require_success(const char* command, u16 status) {
  if (status != nvme::kSuccess) fail(command, " failed with status ", hex(status));
}

}  // namespace

void add_mode_options(CommandLine& line, Mode& mode, u32& rung) {
  line.choice(
      "--mode", {"pro", "basic"},
      [&mode](const std::string& name) { mode = name == "pro" ? Mode::kPro : Mode::kBasic; },
      "Pro, the default, keeps metadata in host memory too");
  line.number("--rung", rung, "the protections of a lab build", 0, 255);
}

Machine::Machine(const MachineOptions& options)
    : mode(options.mode),
      table_size(options.table_size),
      random(~options.slot.seed),
      medium(options.drive_size),
      volume(draw_volume(options.drive_size, random)),
      layout(std::max<u64>(volume.drive_blocks, 8192)),
      slot(simulation, medium, options.slot),
      driver(simulation, slot.host_link(), options.driver, random.fork()),
      control(driver, random.fork()),
      io(driver) {}

// A failure is unwinding: say where the card stood.
Machine::~Machine() {
  constexpr size_t kTail = 1500;
  if (std::uncaught_exceptions() == 0 || !slot.has_card()) return;
  const std::string& console = slot.card().console();
  std::cerr << "The card stopped at cycle " << simulation.now() / kCycle << ". Its console ends:\n"
            << console.substr(console.size() - std::min(console.size(), kTail)) << '\n';
}

void Machine::prefill(const std::vector<u64>& blocks) {
  const auto content = std::make_shared<MemoryMedium::Generator>(
      [](u64 block, Block& bytes) { fill_block(block, 0, bytes); });
  if (slot.has_card()) build_volume(medium, volume, blocks, *content);
  for (const u64 block : blocks) {
    if (!slot.has_card()) medium.generate(block, content);
    io.assume_written(block);
  }
}

void Machine::boot() {
  driver.start();
  if (slot.has_card()) {
    control.status();  // the card holds vendor commands while it starts the SSD
  } else {
    driver.scan_namespace();
  }
}

void Machine::format() {
  const Bytes magic{'D', 'S', 'H', 'I', 'E', 'L', 'D', 0};
  require_success("Format", control.format(volume));
  for (u32 copy = 0; copy < 3; ++copy) {
    require_success("Write Header", control.write_header(copy, 0, magic));
  }
}

void Machine::unlock() {
  if (mode == Mode::kPro && table_size > 0 && !driver.loan().lend(table_size)) {
    fail("the card refuses a table of ", table_size, " bytes");
  }
  require_success("Recover", control.recover(volume));
  require_success("Start", control.start(mode));
}

void Machine::lock() {
  require_success("Lock", control.lock());
  driver.loan().take_back();
}

void Machine::open(const std::vector<u64>& blocks) {
  prefill(blocks);
  boot();
  if (slot.has_card()) unlock();
}

void Machine::power_cut(std::optional<unsigned> keep_percent) {
  slot.power_cut(keep_percent);
  driver.abandon();
  driver.free_hmb();
  driver.loan().forget();
}

}  // namespace ds

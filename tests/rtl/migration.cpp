// A volume of format 1 becomes one of format 2 at unlock. The soak cuts the power meanwhile.
#include "host/log_image.h"
#include "scenario.h"

namespace ds {
namespace {

constexpr u64 kInnerRange = Layout::kFanOut * Layout::kFanOut;

void migrate(Test& test, bool crashed) {
  Machine machine(test.options);
  const auto content = [](u64 block, Block& bytes) { fill_block(block, 0, bytes); };
  const std::vector<u64> blocks{3, 200, kInnerRange + 1, 5 * kInnerRange};
  build_volume(machine.medium, machine.volume, blocks, content, 1);
  for (const u64 block : {u64{3}, kInnerRange + 1, 5 * kInnerRange})
    machine.io.assume_written(block);
  const Superblock old = read_superblock(machine.medium, machine.volume);
  if (crashed) {
    LoggedChange write{.block = 7};
    content(7, write.data);
    machine.io.assume_written(7);
    const LoggedChange never_arrived{.block = 3, .arrived = false};
    crash_with_log(machine.medium, machine.volume,
                   {{write}, {{.block = 128, .trimmed = 128}}, {never_arrived}}, 1);
  } else {
    machine.io.assume_written(200);
  }

  machine.boot();
  machine.volume.anchor = Anchor{old.unlock_id, old.generation};
  machine.unlock();
  const CardStatus status = machine.control.status();
  CHECK(status.has(CardStatus::kMigrated) && !status.has(CardStatus::kLacksMirrors));
  CHECK_EQUAL(status.has(CardStatus::kAfterCrash), crashed);
  CHECK_EQUAL(status.volume_blocks, old.layout().data_blocks);
  const CheckpointReader reader(machine.medium, machine.volume);
  CHECK(reader.superblock().regions == Layout::migrated(old.drive_blocks).table());
  for (const u64 node : {0, 1, 5}) CHECK_EQUAL(reader.good_copies(2, node), 2);
  CHECK_EQUAL(reader.good_copies(3, 0), 2);

  machine.io.execute({.block = 200});
  machine.io.execute({.kind = Io::kWrite, .block = 4, .fua = true});
  machine.power_cut();
  machine.boot();
  machine.unlock();
  machine.io.verify_all();
  lock_and_check_drive(machine);
}

SLOW_SCENARIO(a_locked_volume_of_format_1_migrates_and_keeps_its_anchor) { migrate(test, false); }

SCENARIO(a_crashed_volume_of_format_1_migrates_and_keeps_its_anchor) { migrate(test, true); }

}  // namespace
}  // namespace ds

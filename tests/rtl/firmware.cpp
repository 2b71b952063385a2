// What the firmware does rarely: commands that Linux seldom sends, and repairs.
#include "scenario.h"

namespace ds {
namespace {

MachineOptions lean(MachineOptions options) {
  options.driver.io_queues = 1;
  options.driver.hmb_limit = 0;
  options.driver.identify_once = true;
  return options;
}

void flip_bit(Machine& machine, u64 drive_block) {
  Block bytes = machine.medium.block(drive_block);
  bytes[7] ^= 1;
  machine.medium.set_block(drive_block, bytes);
}

SCENARIO(an_event_is_reported_once_until_its_log_is_read) {
  constexpr u32 kNamespaceNotices = 1 << 8, kNamespaceChanged = 0x040002, kBadDoorbell = 0x010100;
  constexpr u16 kTooManyRequests = 0x105;
  std::vector<u32> events;
  Machine machine(lean(test.options));
  machine.prefill({});
  machine.boot();
  machine.driver.require_admin({.opcode = nvme::kSetFeatures,
                                .cdw10 = nvme::kFeatureAsyncEvents,
                                .cdw11 = kNamespaceNotices});
  for (int request = 0; request < 4; ++request) {
    machine.driver.submit(0, {.command = {.opcode = nvme::kAsyncEvent}},
                          [&](const Response& event) { events.push_back(event.result); });
  }
  CHECK_EQUAL(machine.driver.admin({.opcode = nvme::kAsyncEvent}).status, kTooManyRequests);

  machine.unlock();
  machine.lock();
  CHECK(events == std::vector{kNamespaceChanged});
  CHECK_EQUAL(load<u32>(machine.driver.log_page(nvme::kLogChangedNamespaces, 8)), 1);
  CHECK_EQUAL(load<u32>(machine.driver.log_page(nvme::kLogChangedNamespaces, 8)), 0);
  machine.unlock();
  machine.driver.root().write32(0, nvme::kDoorbells + 8, 0xFFFF);
  machine.driver.wait([&] { return events.size() == 3; });
  CHECK(events == (std::vector{kNamespaceChanged, kNamespaceChanged, kBadDoorbell}));
}

SCENARIO(a_log_page_may_start_anywhere_and_run_past_its_end) {
  constexpr u32 kEffects = 5, kOffset = 12, kBytes = 3 * kBlockSize + 20;
  Machine machine(lean(test.options));
  machine.driver.start();
  Bytes expected = machine.driver.log_page(kEffects, kBlockSize);
  CHECK_EQUAL(load<u32>(expected, 4 * vendor::kLock), 0xD);
  expected.erase(expected.begin(), expected.begin() + kOffset);
  expected.resize(kBytes);
  const Request request{.command = {.opcode = nvme::kGetLogPage,
                                    .cdw10 = (kBytes / 4 - 1) << 16 | kEffects,
                                    .cdw12 = kOffset},
                        .data = Bytes(kBytes, 0xEE),
                        .page_offset = kBlockSize - 24,
                        .list_offset = kBlockSize - 16};
  const Response response = machine.driver.execute(0, request);
  CHECK(response.ok());
  CHECK(response.data == expected);
}

SCENARIO(features_keep_their_values_until_a_reset) {
  constexpr u32 kTemperature = 4, kUnder = 1 << 20, kDefault = 1 << 8, kSave = 1U << 31;
  constexpr u16 kNotSaveable = 0x10D, kNotChangeable = 0x10E;
  Machine machine(lean(test.options));
  machine.driver.start();
  const auto set = [&](u32 feature, u32 value) {
    return machine.driver.admin({.opcode = nvme::kSetFeatures, .cdw10 = feature, .cdw11 = value})
        .status;
  };
  const auto get = [&](u32 feature, u32 which = 0) {
    return machine.driver
        .require_admin({.opcode = nvme::kGetFeatures, .cdw10 = feature, .cdw11 = which})
        .result;
  };
  const u32 warning = load<u16>(machine.driver.controller(), nvme::controller::kWctemp);
  CHECK_EQUAL(set(kTemperature, 330), nvme::kSuccess);
  CHECK_EQUAL(set(kTemperature, kUnder | 270), nvme::kSuccess);
  CHECK_EQUAL(set(kTemperature | kSave, 1), kNotSaveable);
  CHECK_EQUAL(set(nvme::kFeatureWriteCache, 0), kNotChangeable);
  CHECK_EQUAL(get(kTemperature), 330);
  CHECK_EQUAL(get(kTemperature, kUnder), 270);
  CHECK_EQUAL(get(kTemperature | kDefault), warning);
  CHECK_EQUAL(get(nvme::kFeatureWriteCache), 1);
  machine.driver.reset();
  CHECK_EQUAL(get(kTemperature), warning);
}

SCENARIO(identify_gives_the_limits_of_trim_and_write_zeroes) {
  constexpr u8 kCommandSetController = 6;
  Machine machine(lean(test.options));
  machine.open({5, 65535, 65536});
  const Bytes limits = machine.driver.identify(kCommandSetController);
  CHECK_EQUAL(kBlockSize << limits[1], 256 * kMiB);
  CHECK_EQUAL(limits[3], 252);
  CHECK_EQUAL(load<u32>(limits, 4) * kBlockSize, 4 * kGiB);
  CHECK_EQUAL(load<u64>(machine.driver.log_page(nvme::kLogErrors, 64)), 0);
  const nvme::Command zoned{
      .opcode = nvme::kIdentify, .cdw10 = kCommandSetController, .cdw11 = 2 << 24};
  CHECK_EQUAL(machine.driver.admin(zoned, Bytes(kBlockSize)).status, nvme::kInvalidField);

  CHECK(machine.driver.execute(1, {machine.driver.io_command(nvme::kWriteZeroes, 0, 65536)}).ok());
  const Request read{machine.driver.io_command(nvme::kRead, 65535, 1), Bytes(kBlockSize, 1)};
  CHECK(machine.driver.execute(1, read).data == Bytes(kBlockSize));
  machine.io.execute({.block = 65536});
}

SCENARIO(an_address_above_48_bits_is_named_as_the_cause) {
  constexpr u64 kHigh = u64{1} << 56;
  Machine machine(lean(test.options));
  machine.open(block_range(0, 4));
  CHECK(!machine.control.status().has(CardStatus::kOutOfReach));
  const auto status = [&](u16 queue, const nvme::Command& command, u64 blocks, auto spoil) {
    const Request request{.command = command, .data = Bytes(blocks * kBlockSize), .spoil = spoil};
    return machine.driver.execute(queue, request).status;
  };
  const auto first = [](nvme::Command& command) { command.prp1 |= kHigh; };
  const auto second = [](nvme::Command& command) { command.prp2 |= kHigh; };
  const auto listed = [&](nvme::Command& command) {
    machine.driver.memory().write(command.prp2 + 16, bytes_of(kHigh));
  };
  const auto read = [&](u64 blocks) { return machine.driver.io_command(nvme::kRead, 0, blocks); };
  CHECK_EQUAL(status(1, read(1), 1, first), vendor::kOutOfReach);
  CHECK(machine.control.status().has(CardStatus::kOutOfReach));
  CHECK_EQUAL(status(1, read(2), 2, second), vendor::kOutOfReach);
  CHECK_EQUAL(status(1, read(4), 4, listed), vendor::kOutOfReach);
  CHECK_EQUAL(status(1, read(1), 1, second), nvme::kSuccess);
  CHECK_EQUAL(status(0, {.opcode = nvme::kIdentify, .cdw10 = 1}, 1, first), vendor::kOutOfReach);
  const nvme::Command create{.opcode = nvme::kCreateCq, .cdw10 = 7 << 16 | 2, .cdw11 = 1};
  CHECK_EQUAL(status(0, create, 1, first), vendor::kOutOfReach);
  machine.io.verify_all();
}

// No command can fail then, so only the management BAR and the console can say why.
SCENARIO(an_admin_queue_above_48_bits_is_named_as_the_cause) {
  constexpr u64 kStateRegister = 0xC;
  Machine machine(lean(test.options));
  machine.boot();
  machine.driver.disable();
  RootComplex& root = machine.driver.root();
  root.write32(0, nvme::kAsq + 4, 1 << 24);
  root.write32(0, nvme::kCc, nvme::kCcEntrySizes | nvme::kCcEnable);
  machine.simulation.run_for(50 * kMillisecond);
  CHECK_EQUAL(root.read32(0, nvme::kCsts), nvme::kCstsFatal);
  CHECK((root.read32(kManagementBar, kStateRegister) >> 16 & CardStatus::kOutOfReach) != 0);
  CHECK(machine.card().console().find("host address above 48 bits") != std::string::npos);
}

SCENARIO(only_the_reachable_parts_of_an_hmb_are_used) {
  Machine machine(lean(test.options));
  machine.open({5});
  HostMemory& memory = machine.driver.memory();
  const auto chunk = [&](u64 size) {
    return memory.allocate(size, HostMemory::kDeviceReadsAndWrites).address;
  };
  const std::array<u64, 8> descriptors{u64{1} << 48,    512, chunk(kMiB / 2), 128,
                                       chunk(2 * kMiB), 300, chunk(2 * kMiB), 512};
  const u64 list = memory.allocate(kBlockSize, HostMemory::kDeviceReads).address;
  memory.write(list, bytes_of(descriptors));
  const nvme::Command grant{.opcode = nvme::kSetFeatures,
                            .cdw10 = nvme::kFeatureHostMemory,
                            .cdw11 = 1,
                            .cdw12 = 512 + 128 + 300 + 512,
                            .cdw13 = static_cast<u32>(list),
                            .cdw14 = static_cast<u32>(list >> 32),
                            .cdw15 = 4};
  machine.driver.require_admin(grant);
  CHECK_EQUAL(machine.control.status().hmb_kib * kKiB, (128 + 300 + 512) * kBlockSize);
  CHECK(!machine.driver.admin(grant).ok());
  machine.io.verify_all();
}

SCENARIO(one_bad_range_stops_a_whole_dataset_command) {
  Machine machine(lean(test.options));
  machine.open(block_range(0, 8));
  const auto trim = [&](const std::array<nvme::DatasetRange, 4>& ranges) {
    Request request = machine.driver.trim_request(0, 1);
    request.command.cdw10 = ranges.size() - 1;
    request.data.assign(bytes_of(ranges).begin(), bytes_of(ranges).end());
    request.page_offset = kBlockSize - 20;
    return machine.driver.execute(1, request).status;
  };
  std::array<nvme::DatasetRange, 4> ranges{{{.count = 2, .first = 1},
                                            {.first = 4},
                                            {.count = 1, .first = 6},
                                            {.count = 2, .first = ~u64{0}}}};
  CHECK_EQUAL(trim(ranges), nvme::kLbaOutOfRange);
  machine.io.verify_all();
  ranges[3].first = 2;
  CHECK_EQUAL(trim(ranges), nvme::kSuccess);
  const Request read{.command = machine.driver.io_command(nvme::kRead, 0, 8),
                     .data = Bytes(8 * kBlockSize)};
  const Bytes data = machine.driver.execute(1, read).data;
  std::string zeros;
  for (u64 block = 0; block < 8; ++block)
    zeros += load<u64>(data, block * kBlockSize + 16) == 0 ? '0' : '.';
  CHECK(zeros == ".000..0.");
}

using Range = std::array<u64, 3>;  // first block, blocks, kind

std::vector<Range> stored_ranges(Machine& machine) {
  constexpr u8 kStoredRanges = 0xCE;
  const Bytes page =
      machine.driver.require_admin({.opcode = kStoredRanges}, Bytes(kBlockSize)).data;
  CHECK_EQUAL(load<u64>(page), machine.layout.data_blocks);
  std::vector<Range> ranges;
  for (u64 at = 16; ranges.size() < load<u32>(page, 8); at += 16) {
    ranges.push_back({load<u64>(page, at), load<u32>(page, at + 8), load<u32>(page, at + 12)});
  }
  return ranges;
}

SCENARIO(stored_ranges_names_bad_nodes_and_heals_those_that_are_cached) {
  test.options.drive_size = 32 * kMiB;
  Machine machine(lean(test.options));
  machine.open({255, 256, 260, 1300, 2600});
  machine.io.execute({.kind = Io::kRead, .block = 1300});
  machine.io.execute({.kind = Io::kWrite, .block = 3900});
  for (const u64 leaf : {10, 20}) flip_bit(machine, machine.layout.node_block(1, leaf, 0));
  CHECK(stored_ranges(machine) ==
        (std::vector<Range>{{255, 2, 1}, {260, 1, 1}, {1300, 1, 1}, {2560, 128, 2}, {3900, 1, 1}}));
  CHECK_EQUAL(machine.control.status().mended, 1);
  machine.lock();
  machine.io.check(1300, CheckpointReader(machine.medium, machine.volume).read(0, 1300));
}

SCENARIO(a_refused_recover_says_why_and_writes_nothing) {
  Machine machine(lean(test.options));
  machine.prefill({});
  machine.boot();
  const auto with = [&](const std::function<void(VolumeParameters&)>& change) {
    VolumeParameters volume = machine.volume;
    change(volume);
    return machine.control.recover(volume);
  };
  CHECK_EQUAL(with([](auto& volume) { volume.uuid[0] ^= 1; }), vendor::kWrongKey);
  CHECK_EQUAL(with([](auto& volume) { ++volume.drive_blocks; }), vendor::kDriveTooSmall);
  CHECK_EQUAL(with([](auto& volume) { volume.rung = 5; }), vendor::kWrongRung);
  CHECK_EQUAL(with([](auto& volume) { volume.anchor = Anchor{}; }), vendor::kFork);

  Superblock superblock = read_superblock(machine.medium, machine.volume);
  superblock.version = 3;
  const Block newer =
      seal_with_trailer(machine.volume.key, kSuperblockKind, 1, bytes_of(superblock));
  machine.medium.set_block(machine.layout.superblocks()[1], newer);
  CHECK_EQUAL(machine.control.recover(machine.volume), vendor::kNewerFormat);
  CHECK_EQUAL(machine.control.start(), vendor::kWrongState);
  CHECK_EQUAL(machine.ssd().statistics().writes, 0);
}

SCENARIO(an_unreadable_superblock_is_repaired_from_the_other) {
  Machine machine(lean(test.options));
  machine.prefill({9});
  machine.ssd().add_media_error(
      {.first_block = machine.layout.superblocks()[0], .blocks = 1, .writes = false});
  machine.boot();
  machine.unlock();
  CHECK(machine.control.status().has(CardStatus::kRepairedSuperblock));
  machine.io.verify_all();
}

SCENARIO(a_parent_that_goes_bad_under_a_dirty_leaf_costs_no_write) {
  constexpr u64 kInnerNode = Layout::kFanOut * Layout::kFanOut, kLeafOffset = Layout::kFanOut;
  test.options.drive_size = 512 * kGiB;
  Machine machine(lean(test.options));
  machine.open({0});
  machine.io.execute({.kind = Io::kWrite, .block = 1, .fua = true});
  // Evicts the parent. Leaves that are only read do not push the dirty one out.
  machine.io.run(8, each_block(Io::kRead, block_range(kInnerNode + kLeafOffset, 120, kInnerNode)));
  CHECK_EQUAL(machine.control.counter("metadata_writes"), 0);
  flip_bit(machine, machine.layout.node_block(2, 0, 0));
  CHECK_EQUAL(machine.control.checkpoint(), nvme::kSuccess);
  lock_and_check_drive(machine);
}

SCENARIO(a_controller_reset_gives_a_failed_ssd_another_chance) {
  Machine machine(lean(test.options));
  machine.ssd().hooks.on_identify = [](u8, ByteSpan data) { std::ranges::fill(data, 0); };
  machine.driver.start();
  CHECK_EQUAL(machine.control.status().state, CardState::kNoSsd);
  machine.ssd().hooks.on_identify = nullptr;
  machine.driver.reset();
  CHECK_EQUAL(machine.control.status().state, CardState::kUnformatted);
}

}  // namespace
}  // namespace ds

// A careless host gets the status that the NVMe specification gives, and loses nothing.
#include "scenario.h"

namespace ds {
namespace {

using Spoil = std::function<void(nvme::Command&)>;

u16 spoiled(Machine& machine, u8 opcode, u64 count, Spoil spoil) {
  return machine.driver
      .execute(1, {.command = machine.driver.io_command(opcode, 0, count),
                   .data = Bytes(count * kBlockSize),
                   .spoil = std::move(spoil)})
      .status;
}

SCENARIO(bad_io_commands_get_their_status) {
  Machine machine(test.options);
  machine.open(block_range(0, 4));
  const u32 blocks = machine.driver.blocks();
  const u32 most = machine.driver.max_transfer_blocks();
  for (const u8 opcode : {nvme::kRead, nvme::kWrite}) {
    const auto status = [&](u64 count, Spoil spoil) {
      return spoiled(machine, opcode, count, std::move(spoil));
    };
    CHECK_EQUAL(status(1, [](auto& c) { c.opcode |= 0x7C; }), nvme::kInvalidOpcode);
    CHECK_EQUAL(status(1, [](auto& c) { c.nsid = 2; }), nvme::kInvalidNamespace);
    CHECK_EQUAL(status(1, [](auto& c) { c.nsid = 0; }), nvme::kInvalidNamespace);
    CHECK_EQUAL(status(1, [](auto& c) { c.flags = 1; }), nvme::kInvalidField);     // fused
    CHECK_EQUAL(status(1, [](auto& c) { c.flags = 0x40; }), nvme::kInvalidField);  // SGL
    CHECK_EQUAL(status(1, [&](auto& c) { c.cdw12 = most; }), nvme::kInvalidField);
    CHECK_EQUAL(status(1, [&](auto& c) { c.cdw10 = blocks; }), nvme::kLbaOutOfRange);
    CHECK_EQUAL(status(2, [&](auto& c) { c.cdw10 = blocks - 1; }), nvme::kLbaOutOfRange);
    CHECK_EQUAL(status(2, [](auto& c) { c.cdw10 = ~0U; }), nvme::kLbaOutOfRange);
    CHECK_EQUAL(status(1, [](auto& c) { c.cdw11 = 1; }), nvme::kLbaOutOfRange);
    CHECK_EQUAL(status(1, [](auto& c) { c.prp1 += 2; }), nvme::kPrpOffsetInvalid);
    // Cut to 48 bits, this would be the buffer's own address.
    CHECK(status(1, [](auto& c) { c.prp1 |= u64{1} << 48; }) != nvme::kSuccess);
  }
  CHECK_EQUAL(spoiled(machine, nvme::kRead, 2, [](auto& c) { c.prp2 += 4; }),
              nvme::kPrpOffsetInvalid);
  CHECK_EQUAL(machine.driver.execute(1, machine.driver.trim_request(blocks - 1, 2)).status,
              nvme::kLbaOutOfRange);
  CHECK_EQUAL(
      machine.driver.execute(1, {machine.driver.io_command(nvme::kWriteZeroes, blocks, 1)}).status,
      nvme::kLbaOutOfRange);
  machine.io.verify_all();
}

SCENARIO(bad_admin_commands_get_their_status) {
  test.options.driver.io_queues = 1;
  Machine machine(test.options);
  machine.boot();
  const u64 page = machine.driver.memory().allocate(kBlockSize, HostMemory::kNone).address;
  const auto status = [&](u8 opcode, u32 cdw10, u32 cdw11 = 0, u32 nsid = 0) {
    return machine.driver
        .admin({.opcode = opcode, .nsid = nsid, .prp1 = page, .cdw10 = cdw10, .cdw11 = cdw11})
        .status;
  };
  constexpr u32 kEightEntries = 7 << 16;
  for (const u8 opcode : {0x10, 0x11, 0x80, 0x81, 0x84, 0xFE}) {
    CHECK_EQUAL(status(opcode, 0), nvme::kInvalidOpcode);
  }
  CHECK_EQUAL(status(nvme::kIdentify, 0x7F), nvme::kInvalidField);
  CHECK_EQUAL(status(nvme::kIdentify, nvme::kCnsNamespace, 0, 2), nvme::kInvalidNamespace);
  CHECK_EQUAL(status(nvme::kGetLogPage, 0x6F), nvme::kInvalidLogPage);
  CHECK_EQUAL(status(nvme::kGetFeatures, 0x6F), nvme::kInvalidField);
  CHECK_EQUAL(status(nvme::kCreateCq, kEightEntries | 0, 1), nvme::kInvalidQueueId);
  CHECK_EQUAL(status(nvme::kCreateCq, kEightEntries | 1, 1), nvme::kInvalidQueueId);
  CHECK_EQUAL(status(nvme::kCreateCq, kEightEntries | 200, 1), nvme::kInvalidQueueId);
  CHECK_EQUAL(status(nvme::kCreateCq, 2, 1), nvme::kInvalidQueueSize);
  CHECK_EQUAL(status(nvme::kCreateCq, 0xFFFF0002, 1), nvme::kInvalidQueueSize);
  CHECK_EQUAL(status(nvme::kCreateCq, kEightEntries | 2, 0), nvme::kInvalidField);
  CHECK_EQUAL(status(nvme::kCreateCq, kEightEntries | 2, 99 << 16 | 3), nvme::kInvalidVector);
  CHECK_EQUAL(status(nvme::kCreateSq, kEightEntries | 2, 2 << 16 | 1), nvme::kCqInvalid);
  CHECK_EQUAL(status(nvme::kDeleteCq, 1), nvme::kInvalidQueueDeletion);
  CHECK_EQUAL(status(nvme::kDeleteSq, 0), nvme::kInvalidQueueId);
  CHECK_EQUAL(status(nvme::kDeleteSq, 1), nvme::kSuccess);
  CHECK_EQUAL(status(nvme::kDeleteSq, 1), nvme::kInvalidQueueId);
  CHECK_EQUAL(status(nvme::kDeleteCq, 1), nvme::kSuccess);
  CHECK_EQUAL(machine.ssd().statistics().refused_commands, 0);
}

SCENARIO(a_locked_card_does_no_io) {
  Machine machine(test.options);
  machine.open({0});
  machine.lock();
  const u64 reads = machine.ssd().statistics().reads;
  machine.io.tolerate_errors = true;
  for (const Io::Kind kind : {Io::kRead, Io::kWrite, Io::kTrim, Io::kWriteZeroes}) {
    CHECK(machine.io.execute({.kind = kind}) != nvme::kSuccess);
  }
  CHECK_EQUAL(machine.ssd().statistics().reads, reads);
  machine.driver.scan_namespace();
  CHECK_EQUAL(machine.driver.blocks(), 0);
}

SCENARIO(lock_in_the_middle_of_io) {
  Machine machine(test.options);
  machine.open(block_range(0, 256));
  machine.io.tolerate_errors = true;
  machine.io.launch(32, random_io(machine, {.span = 256}));
  machine.driver.wait([&] { return machine.io.completed() > 50; });
  machine.lock();
  machine.io.drain();
  machine.io.tolerate_errors = false;
  machine.unlock();
  machine.io.verify_all();
}

SCENARIO(a_buffer_that_the_iommu_refuses_fails_its_command_alone) {
  Machine machine(test.options);
  machine.open(block_range(0, 8));
  machine.driver.memory().tolerate_faults = true;
  machine.io.launch(8, random_io(machine, {.ios = 60, .first_block = 100}));
  const auto unmap_data = [](nvme::Command& command) { command.prp1 = 0x1000; };
  const auto unmap_list = [](nvme::Command& command) { command.prp2 = 0x1000; };
  CHECK_EQUAL(spoiled(machine, nvme::kWrite, 1, unmap_data), nvme::kDataTransferError);
  CHECK_EQUAL(spoiled(machine, nvme::kRead, 8, unmap_list), nvme::kDataTransferError);
  machine.io.drain();
  machine.io.verify_all();
  lock_and_check_drive(machine);
}

// The bridge answers a read that timed out with OKAY and zeros.
SCENARIO(a_lost_prp_list_is_not_taken_for_zeros) {
  for (const bool flags_timeouts : {true, false}) {
    test.options.slot.card.host_bridge.flags_timeouts = flags_timeouts;
    Machine machine(test.options);
    machine.open(block_range(0, 8));
    u64 list = 0;
    machine.slot.host_link().device.interposer = [&](const Packet& packet) {
      return packet.kind != Packet::kMemoryRead || packet.address / kBlockSize != list / kBlockSize;
    };
    CHECK(spoiled(machine, nvme::kRead, 8, [&](auto& command) { list = command.prp2; }) != 0);
    machine.io.verify_all();
  }
}

SCENARIO(a_lost_command_is_not_taken_for_zeros) {
  test.options.slot.card.host_bridge.flags_timeouts = false;
  Machine machine(test.options);
  machine.open({0});
  machine.slot.host_link().device.interposer = [](const Packet& packet) {
    return packet.kind != Packet::kMemoryRead;
  };
  machine.io.submit({.kind = Io::kWrite});
  machine.simulation.run_for(60 * kMillisecond);
  machine.slot.host_link().device.interposer = nullptr;
  CHECK(machine.driver.root().read32(0, nvme::kCsts) & nvme::kCstsFatal);
  machine.driver.reset();
  machine.io.verify_all();
}

SCENARIO(stray_register_accesses_do_no_harm) {
  Machine machine(test.options);
  machine.open(block_range(0, 64));
  RootComplex& root = machine.driver.root();
  machine.io.launch(8, random_io(machine, {.ios = 60, .span = 64}));
  for (int round = 0; round < 40; ++round) {
    Bytes bytes(test.random.between(1, 64));
    root.read_bar(2 * test.random.below(3), test.random.below(128 * kKiB - 64), bytes);
    const Bytes noise = test.random.bytes(4 * test.random.between(1, 16));
    root.write_bar(kManagementBar, 4 * test.random.below(32 * kKiB - 16), noise);
    root.write32(kNvmeBar, nvme::kDoorbells + 4 * test.random.between(10, 2000), 1);  // no queue
    root.write32(kNvmeBar, nvme::kDoorbells + 4 * test.random.below(10), 5000);  // past the end
  }
  machine.io.drain();
  CHECK_EQUAL(root.unanswered_requests, 0);
  machine.io.verify_all();
}

SCENARIO(a_queue_deleted_in_use_is_left_alone_afterwards) {
  test.options.mode = Mode::kBasic;  // the table would use the link too
  Machine machine(test.options);
  machine.open(block_range(0, 256));
  machine.io.tolerate_errors = true;
  for (u64 block = 0; block < 256; block += 2) {
    machine.io.submit(
        {.kind = block % 4 == 0 ? Io::kRead : Io::kWrite, .block = block, .queue = 2});
  }
  machine.driver.wait([&] { return machine.io.completed() > 10; });
  machine.driver.require_admin({.opcode = nvme::kDeleteSq, .cdw10 = 2});
  machine.driver.require_admin({.opcode = nvme::kDeleteCq, .cdw10 = 2});
  const u64 packets = machine.slot.host_link().device.packets_sent;
  machine.simulation.run_for(300 * kMicrosecond);
  CHECK_EQUAL(machine.slot.host_link().device.packets_sent, packets);
  machine.io.tolerate_errors = false;
  machine.driver.reset();
  machine.io.verify_all();
}

}  // namespace
}  // namespace ds

// Nothing that can be seen of the whole card, but ciphertext, depends on its key or on the data.
#include <openssl/evp.h>

#include <iostream>

#include "bridge/endpoint.h"
#include "scenario.h"

namespace ds {
namespace {

constexpr u64 kManagementSize = 128 * kKiB;
constexpr u64 kTapBeats = 0x18000;
constexpr u64 kBlocks = 24;

using Look = std::function<void()>;

Bytes read_bar(Machine& machine, unsigned bar, u64 size) {
  constexpr u64 kPiece = 512;
  Bytes bytes(size);
  for (u64 at = 0; at < size; at += kPiece) {
    machine.driver.root().read_bar(bar, at, ByteSpan(bytes).subspan(at, kPiece));
  }
  return bytes;
}

void move_blocks(Machine& machine, u8 opcode, const Bytes& data, u16 status = nvme::kSuccess) {
  constexpr u64 kEach = 3;
  u64 left = kBlocks / kEach;
  for (u64 block = 0; block < kBlocks; block += kEach) {
    const auto first = data.begin() + static_cast<ptrdiff_t>(block * kBlockSize);
    const Bytes part(first, first + kEach * kBlockSize);
    const Request request{.command = machine.driver.io_command(opcode, 50 * block, kEach),
                          .data = part};
    machine.driver.submit(1, request, [&, block, part](const Response& response) {
      CHECK_EQUAL(response.status, block == 0 ? status : u16{nvme::kSuccess});
      CHECK(opcode == nvme::kWrite || !response.ok() || response.data == part);
      --left;
    });
  }
  machine.driver.wait([&] { return left == 0; });
}

// Every use of a key: format, I/O, secure memory, a wrong key, log replay, and a tag that fails.
void use_the_key(Machine& machine, const Bytes& data, const Look& look) {
  machine.boot();
  machine.format();
  machine.unlock();
  move_blocks(machine, nvme::kWrite, data);
  machine.io.execute({.kind = Io::kFlush});
  move_blocks(machine, nvme::kRead, data);
  CHECK_EQUAL(machine.memory.execute({.block = 1}), nvme::kSuccess);
  machine.memory.write(0, ByteView(data).first(100));
  machine.memory.evict();
  CHECK_EQUAL(machine.memory.execute({.opcode = vendor::kStore, .block = 9}), nvme::kSuccess);
  look();

  machine.power_cut(100);
  machine.boot();
  VolumeParameters wrong = machine.volume;
  wrong.key[data[0] % wrong.key.size()] ^= 1;
  CHECK_EQUAL(machine.control.recover(wrong), vendor::kWrongKey);
  machine.unlock();
  machine.ssd().hooks.on_read = [&](u64 offset, ByteSpan bytes) {
    if (offset == machine.layout.data_start * kBlockSize) bytes[data[1]] ^= 1;
  };
  move_blocks(machine, nvme::kRead, data, vendor::kNotAuthentic);
  machine.ssd().hooks = {};
  machine.lock();
  look();
}

struct Sight {
  std::vector<std::array<u64, 5>> packets;  // when, where, kind, address and length
  Bytes registers;
  std::string console;
};

Sight watch(const MachineOptions& options, const Key& key, const Bytes& data) {
  Sight sight;
  Machine machine(options);
  machine.volume.key = key;
  u64 place = 0;
  for (Link* link : {&machine.slot.host_link(), &machine.slot.ssd_link()}) {
    for (Port* port : {&link->root, &link->device}) {
      port->observers.emplace_back([&, place = place++](const Packet& packet) {
        sight.packets.push_back(
            {machine.simulation.now(), place, packet.kind, packet.address, packet.length});
      });
    }
  }
  machine.card().dram().probe = [&](bool is_write, u64 address, ByteView bytes) {
    sight.packets.push_back({machine.simulation.now(), place, is_write, address, bytes.size()});
  };
  use_the_key(machine, data, [&] {
    const Bytes registers = read_bar(machine, kManagementBar, kTapBeats);
    sight.registers.insert(sight.registers.end(), registers.begin(), registers.end());
  });
  sight.console = machine.card().console();
  return sight;
}

SCENARIO(no_timing_register_or_trace_depends_on_key_or_data) {
  Key key{};
  const Sight plain = watch(test.options, key, Bytes(kBlocks * kBlockSize));
  test.random.fill(key);
  const Sight other = watch(test.options, key, test.random.bytes(kBlocks * kBlockSize));
  const auto [one, two] = std::ranges::mismatch(plain.packets, other.packets);
  if (one != plain.packets.end() || two != other.packets.end()) {
    fail("the runs part at packet ", one - plain.packets.begin(), ", after cycle ",
         (*std::prev(one))[0] / kCycle);
  }
  CHECK(plain.packets.size() > 6 * kBlocks * kBlockSize / kMaxPayload);
  CHECK(plain.registers == other.registers);
  CHECK(plain.console == other.console);
  std::cout << plain.packets.size() << " packets at the same times\n";
}

// The key, whose halves are also the first two round keys, and GHASH's key.
Bytes key_material(const Key& key) {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> cipher(EVP_CIPHER_CTX_new(),
                                                                               EVP_CIPHER_CTX_free);
  Bytes material(key.begin(), key.end());
  material.resize(key.size() + 16);
  u8* hash_key = &material[key.size()];
  int size = 0;
  CHECK(EVP_EncryptInit_ex(cipher.get(), EVP_aes_256_ecb(), nullptr, key.data(), nullptr) == 1);
  CHECK(EVP_EncryptUpdate(cipher.get(), hash_key, &size, hash_key, 16) == 1);
  return material;
}

// Counts the aligned dwords that are one of the material's, in either byte order. Chance puts one
// in a run's 300,000 for about one seed in 600.
class KeySearch {
 public:
  explicit KeySearch(const Bytes& material) {
    for (size_t at = 0; at < material.size(); at += 4) {
      words_.insert({load<u32>(material, at), __builtin_bswap32(load<u32>(material, at))});
    }
  }
  void look_in(ByteView bytes) {
    for (size_t at = 0; at + 4 <= bytes.size(); at += 4)
      found += words_.count(load<u32>(bytes, at));
  }
  void listen_to(Port& port) {
    port.observers.emplace_back([this](const Packet& packet) { look_in(packet.payload()); });
  }

  u64 found = 0;

 private:
  std::set<u32> words_;
};

// Asks for all that the host can read. The answers pass the search on their way up the link.
void read_everything(Machine& machine) {
  read_bar(machine, kNvmeBar, 8 * kKiB);
  read_bar(machine, kManagementBar, kManagementSize);
  const auto ask = [&](const nvme::Command& command) {
    machine.driver.admin(command, Bytes(kBlockSize));
  };
  ask({.opcode = vendor::kStatus});
  ask({.opcode = vendor::kCounters});
  ask({.opcode = vendor::kReadHeader});
  for (u32 page = 0; page < 6; ++page) {
    ask({.opcode = nvme::kIdentify, .nsid = 1, .cdw10 = page});
    ask({.opcode = nvme::kGetLogPage, .nsid = ~0U, .cdw10 = 1023 << 16 | page});
  }
}

SLOW_SCENARIO(nothing_readable_holds_key_material) {
  Machine machine(test.options);
  KeySearch from_card(key_material(machine.volume.key));
  KeySearch to_card = from_card;
  from_card.listen_to(machine.slot.host_link().device);
  from_card.listen_to(machine.slot.ssd_link().root);
  machine.card().dram().probe = [&](bool, u64, ByteView bytes) { from_card.look_in(bytes); };
  to_card.listen_to(machine.slot.host_link().root);
  use_the_key(machine, test.random.bytes(kBlocks * kBlockSize), [&] { read_everything(machine); });

  // An SSD may read the firmware's shared RAM at any time.
  bool answered = false;
  machine.ssd().dma().read({{0x10000000, 32 * kKiB}},
                           [&](const std::optional<Bytes>& got) { answered = got.has_value(); });
  CHECK(machine.simulation.run_until([&] { return answered; }, kMillisecond));
  CHECK_EQUAL(from_card.found, 0);
  CHECK(to_card.found >= machine.volume.key.size() / 4);
}

}  // namespace
}  // namespace ds

// The test rig of `dshield attack`, worked by lines on standard input.
#include <charconv>
#include <iostream>

#include "attack/rig.h"
#include "attack/self_encrypting.h"
#include "base/failure.h"
#include "host/machine.h"

namespace ds {
namespace {

constexpr const char* kDescription =
    "Runs a host and an SSD in simulated time, for `dshield attack`.";

constexpr const char* kOrders =
    R"(Each line of input is answered by a line with an NVMe status and any buffers.
Buffers are in hex, and separated by commas. The lines:
format, unlock, unlock-unanchored, lock, power-cycle, key, counter NAME
read BLOCK, write BLOCK DATA
rogue-dma BLOCK SECRET GRAFFITI
double-fetch BLOCK DRIVE_BLOCK CHANGE NANOSECONDS
read-memory PAGE, write-memory PAGE DATA, probe-dram on|off, change-dram ADDRESS DATA)";

class Words {
 public:
  explicit Words(const std::string& line) : stream_(line) {}

  std::string word() {
    std::string next;
    if (!(stream_ >> next)) throw UsageError("a line lacks a word; see --help");
    return next;
  }
  u64 number() { return parse_number(word()); }
  Bytes bytes() {
    const std::string digits = word();
    Bytes result(divide_up(digits.size(), 2));
    for (size_t i = 0; i < result.size(); ++i) {
      const char* pair = &digits[2 * i];
      if (std::from_chars(pair, pair + 2, result[i], 16).ptr != pair + 2) {
        throw UsageError("a buffer is not pairs of hex digits");
      }
    }
    return result;
  }

 private:
  std::istringstream stream_;
};

Reply obey(Rig& rig, Words words) {
  const std::string verb = words.word();
  if (verb == "format") return rig.format();
  if (verb == "unlock" || verb == "unlock-unanchored") return rig.unlock(verb == "unlock");
  if (verb == "lock") return rig.lock();
  if (verb == "power-cycle") return rig.power_cycle();
  if (verb == "key") return rig.key();
  if (verb == "counter") return rig.counter(words.word());
  if (verb == "probe-dram") return rig.probe_dram(words.word() == "on");
  if (verb == "read-memory") return rig.read_memory(words.number());
  if (verb == "write-memory" || verb == "change-dram") {
    const u64 place = words.number();
    const Bytes data = words.bytes();
    return verb == "change-dram" ? rig.change_dram(place, data) : rig.write_memory(place, data);
  }
  const u64 block = words.number();
  if (verb == "read") return rig.read(block);
  if (verb == "write") return rig.write(block, words.bytes());
  if (verb == "rogue-dma") {
    const Bytes secret = words.bytes();
    return rig.rogue_dma(block, secret, words.bytes());
  }
  if (verb != "double-fetch") throw UsageError("unknown order; see --help");
  const u64 drive_block = words.number();
  const Bytes change = words.bytes();
  return rig.double_fetch(block, drive_block, change, words.number() * kNanosecond);
}

void print(const Reply& reply) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string line = std::to_string(reply.status);
  for (const Bytes& buffer : reply.buffers) {
    line += ',';
    for (const u8 byte : buffer) line += {kDigits[byte >> 4], kDigits[byte & 0xF]};
  }
  std::cout << line << '\n' << std::flush;
}

void serve(CommandLine& command_line) {
  RigOptions options;
  std::string image;
  std::string protection = "card";
  command_line.describe(kDescription, kOrders);
  command_line.text("--ssd", "IMAGE", image, "what the SSD holds");
  command_line.require("--ssd");
  command_line.choice(
      "--protection", {"card", "none", "self-encrypting"},
      [&](const std::string& name) { protection = name; }, "what guards the data");
  add_mode_options(command_line, options.mode, options.rung);
  command_line.text("--host-tap", "FILE", options.host_tap, "record the host's link as pcapng");
  options.slot.add_options(command_line);
  command_line.parse();
  options.slot.with_card = protection == "card";

  FileMedium flash(image);
  SelfEncryptingMedium encrypted(flash, Random(options.slot.seed));
  Rig rig(protection == "self-encrypting" ? static_cast<Medium&>(encrypted) : flash, options);
  for (std::string line; std::getline(std::cin, line);) {
    const Reply reply = obey(rig, Words(line));
    rig.flush_taps();
    print(reply);
  }
}

}  // namespace
}  // namespace ds

int main(int argc, char** argv) { return ds::run_program(argc, argv, ds::serve); }

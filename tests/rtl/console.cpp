// The console's commands, the links' histories and the choice of speed.
#include "console.h"

#include <iostream>

#include "bridge/endpoint.h"
#include "card/board_faults.h"

namespace ds {
namespace {

MachineOptions on_a_bench(MachineOptions options) {
  options.slot.card.host_present = false;
  return options;
}

std::string word_at(Machine& machine, u64 offset) {
  std::array<char, 12> digits{};
  std::ignore = std::snprintf(digits.data(), digits.size(), "0x%08x\n",
                              machine.driver.root().read32(kManagementBar, offset));
  return digits.data();
}

struct Change {
  double seconds;
  std::string state;
};

std::vector<Change> history(Machine& machine, const std::string& link) {
  std::vector<Change> changes;
  std::istringstream lines(ask(machine, "history " + link));
  for (std::string line; std::getline(lines, line);) {
    const size_t gap = line.find(" s  ");
    if (gap != std::string::npos) changes.push_back({std::stod(line), line.substr(gap + 4)});
  }
  CHECK(changes.back().state == "now");
  CHECK(std::ranges::is_sorted(changes, {}, &Change::seconds));
  changes.pop_back();
  return changes;
}

std::string path_of(const std::vector<Change>& changes) {
  std::string path;
  for (const Change& change : changes) path += change.state + ";";
  return path;
}

SCENARIO(the_console_works_with_no_host) {
  Machine machine(on_a_bench(test.options));
  await_console(machine, "state: unformatted");
  const std::string status = ask(machine, "status");
  std::cout << kPrompt << "status\n" << status;
  CHECK(says(status, "host link: down, in Detect\nSSD link: Gen3 x4\nSSD: Simulated SSD"));
  CHECK(ask(machine, "reg magic") == "0x44485344\n");
  CHECK(ask(machine, "reg 0") == "0x44485344\n");
  CHECK(ask(machine, "reg vs") == "0x00010400\n");
  CHECK(says(ask(machine, "reg"), "\nscratch 0x00000000\nstate 0x"));
  CHECK(ask(machine, "pci port 0") == "0x913410ee\n");
  CHECK(ask(machine, "pci ssd 0x8").starts_with("0x010802"));
  CHECK(ask(machine, "pci host 0") == "0xffffffff\n");
  CHECK(says(ask(machine, "help"), "\nhistory host|ssd: "));
  // The firmware sleeps, and does not reset its controller over and over.
  const u64 cycles = machine.simulation.cycles_run();
  machine.simulation.run_for(4 * kMillisecond);
  CHECK(machine.simulation.cycles_run() - cycles < 100'000);

  // NSZE: 2^18 blocks.
  CHECK(ask(machine, "identify namespace").starts_with("0000: 00 00 04 00 00 00 00 00 "));
}

SLOW_SCENARIO(the_console_shows_the_identity_of_an_ssd_that_the_card_refuses) {
  test.options.slot.ssd_present = false;
  Machine machine(on_a_bench(test.options));
  await_console(machine, "SSD failed at step: link");
  CHECK(ask(machine, "identify").starts_with("error: the SSD has not answered Identify"));
  // The first format has 8 bytes of metadata. The model's name would clear a terminal.
  machine.ssd().hooks.on_identify = [](u8 cns, ByteSpan data) {
    if (cns == 0) std::ranges::fill(data.subspan(128, 8), 8);
    if (cns == 1) std::ranges::copy(std::string_view("\x1b[2J"), &data[24]);
  };
  machine.ssd().insert();
  await_console(machine, "SSD failed at step: namespace");
  CHECK(says(ask(machine, "identify namespace"), "0080: 08 08 "));
  const std::string identity = ask(machine, "identify");
  CHECK_EQUAL(identity.size(), 64 * 72);
  CHECK(says(identity, "1b 5b 32 4a") && says(identity, ".[2J") && !says(identity, "\x1b"));
}

SLOW_SCENARIO(the_console_takes_lines_as_they_are_typed) {
  Machine machine(on_a_bench(test.options));
  await_console(machine, "state: unformatted");
  for (const char* keys : {"reg magic\n", "reg magic\r\n", "  REG \t Magic \r", "reg 0X0\r",
                           "\bregg\x7f magix\bc\r"}) {
    CHECK(says(type_keys(machine, keys), "\r\n0x44485344\r\ndshield> "));
  }
  CHECK(type_keys(machine, "speed gen1\x03") == "speed gen1\r\ndshield> ");
  CHECK(ask(machine, "").empty());
  CHECK(says(ask(machine, "dump"), "error: no such command"));
  for (const char* line : {"reg 2", "reg 0x", "reg -4", "reg 4294967296", "reg 8 1", "reg 0 0 0",
                           "history", "speed gen4", "pci ssd 4096", "pci ssd", "status now"}) {
    CHECK(ask(machine, line).starts_with("error: expected "));
  }
  CHECK(says(ask(machine, "reg " + std::string(60, '0')), "error: the line is longer than 48"));
  CHECK(says(ask(machine, std::string("reg 1\0"
                                      "2",
                                      7)),
             "error: the line has a byte"));
}

SLOW_SCENARIO(the_console_keeps_to_the_pace_of_a_real_line) {
  test.options.slot.card.paced_console = true;
  Machine machine(on_a_bench(test.options));
  await_console(machine, "state: unformatted");
  // The answer is far more than the firmware can queue. A script is pasted behind its command.
  std::string pasted = "identify namespace\r";
  for (int i = 0; i < 8; ++i) pasted += "speed gen1\r";
  const std::string printed = type_keys(machine, pasted);
  CHECK_EQUAL(printed.size() - printed.find("0000: "), 24 * 73 + kPrompt.size());
  CHECK(says(ask(machine, ""), "error: typed faster than the card answers"));
  CHECK(says(ask(machine, "status"), "SSD link: Gen3 x4"));
}

SLOW_SCENARIO(the_console_and_the_host_read_the_same_registers_under_load) {
  Machine machine(test.options);
  machine.open(block_range(0, 8));
  machine.driver.root().write32(kManagementBar, 8, 0xC0FFEE);
  machine.card().uart().type("reg scratch\r");
  while (!machine.card().console().ends_with(kPrompt)) {
    machine.io.run(4, random_io(machine, {.ios = 8, .span = 8, .max_blocks = 1}));
    for (int i = 0; i < 100; ++i) CHECK(word_at(machine, 0) == "0x44485344\n");
  }
  CHECK(says(machine.card().console(), "0x00c0ffee"));
  for (const u64 offset : {0xC, 0x1C, 0x1000, 0x1008, 0x2004, 0x4014, 0x10008, 0x11010}) {
    CHECK(ask(machine, text("reg ", offset)) == word_at(machine, offset));
  }
  const u64 written = machine.control.counter("written_blocks");
  CHECK(says(ask(machine, "counters"), text("\nwritten_blocks ", written, "\n")));
  machine.io.verify_all();
}

// Two cards with other keys and other data must print the same, whatever is typed.
std::string transcript(const MachineOptions& options, u8 filling) {
  Machine machine(options);
  machine.volume.key.fill(filling);
  machine.boot();
  machine.format();
  machine.unlock();
  const Bytes data(kBlockSize, filling);
  CHECK(machine.driver.execute(1, {machine.driver.io_command(nvme::kWrite, 0, 1), data}).ok());
  machine.io.execute({.kind = Io::kFlush});
  CHECK(machine.driver.execute(1, {machine.driver.io_command(nvme::kRead, 0, 1), data}).ok());
  machine.memory.write(0, data);

  std::string printed;
  const std::string help = ask(machine, "help");
  const std::vector<std::string> lines{"status",   "history ssd", "speed gen1", "reg",
                                       "counters", "identify",    "pci ssd 16"};
  // A new command must be added here.
  CHECK_EQUAL(std::ranges::count(help, '\n'), lines.size());
  for (const std::string& line : lines) printed += ask(machine, line);
  printed += ask(machine, "identify namespace");
  // Each table, and where firmware has its RAM and key registers, or the host secure memory.
  for (u64 offset = 0; offset < 0x18000; offset += 0x1000) {
    printed += ask(machine, text("reg ", offset));
  }
  for (const u64 offset : {0x18000UL, 0x1C000UL, 0x100000UL, 0x10000000UL, 0x10000120UL,
                           0x30000000UL, 0x110000000UL}) {
    CHECK(ask(machine, text("reg ", offset)).starts_with("error: expected reg"));
  }
  CHECK(says(printed, "error: lock the volume first"));
  CHECK(machine.driver.execute(1, {machine.driver.io_command(nvme::kRead, 0, 1), data}).data ==
        data);
  return printed;
}

SLOW_SCENARIO(nothing_on_the_console_depends_on_key_or_data) {
  const std::string one = transcript(test.options, 0x5A);
  CHECK(one.size() > 7000);
  CHECK(one == transcript(test.options, 0xC3));
}

SLOW_SCENARIO(the_history_has_each_state_of_a_good_link_and_outlasts_perst) {
  Machine machine(test.options);
  machine.boot();
  const std::string trained =
      "PERST;Detect;Polling.Active;Polling.Configuration;Configuration.Linkwidth.Start;"
      "Configuration.Linkwidth.Accept;Configuration.Lanenum.Accept;Configuration.Lanenum.Wait;"
      "Configuration.Complete;Configuration.Idle;L0;Recovery.RcvrLock;Recovery.RcvrCfg;"
      "Recovery.Speed;Recovery.RcvrLock;Recovery.Equalization.";
  for (const char* link : {"host", "ssd"}) {
    const std::string path = path_of(history(machine, link));
    CHECK(path.starts_with(trained) && path.ends_with("L0, up;"));
  }

  const double reset_at = static_cast<double>(machine.simulation.now()) / kSecond;
  const size_t before = history(machine, "host").size();
  machine.simulation.run_for(20 * kSecond);
  const double waited = static_cast<double>(machine.simulation.now()) / kSecond - reset_at;
  machine.card().perst();
  machine.driver.abandon();
  machine.boot();
  const std::vector<Change> changes = history(machine, "host");
  CHECK(path_of(changes).starts_with(trained) && changes.size() >= 2 * before - 1);
  const auto reset = std::ranges::find(changes.begin() + 1, changes.end(), "PERST", &Change::state);
  CHECK(reset != changes.end() && std::abs(reset->seconds - reset_at - waited) < 1e-6);

  for (int i = 0; i < 20; ++i) {
    machine.card().ssd_ltssm().recover();
    machine.simulation.run_for(5 * kMicrosecond);
  }
  CHECK_EQUAL(history(machine, "ssd").size(), 64);
  // However long the search for a partner goes on, how the link was lost stays.
  machine.card().host_ltssm().inflict(LinkFault::kNoReceiver);
  machine.simulation.run_for(2 * kSecond);
  const std::string lost = path_of(history(machine, "host"));
  CHECK(says(lost, "L0, up;Recovery.RcvrLock") && lost.ends_with("Recovery.RcvrLock;Detect;"));
}

SLOW_SCENARIO(the_history_tells_the_faults_of_a_link_apart) {
  for (const auto& [fault, sign] : std::map<std::string, std::string>{
           {"no-clock", Core::has_shell() ? "PERST;Detect;" : "PERST;no clock;"},
           {"no-receiver", "PERST;Detect;"},
           {"no-signal", "Polling.Active;Polling.Compliance;"},
           {"gen3-fails", "Recovery.Equalization.1;Recovery.Speed;Detect;"},
           {"gen2-fails", "Recovery.Speed;Recovery.RcvrLock;Recovery.Speed;Detect;"}}) {
    Machine machine(test.options);
    inflict_board_fault(machine.card(), "link-fault ssd " + fault);
    machine.simulation.run_for(60 * kMillisecond);
    const std::string path = path_of(history(machine, "ssd"));
    if (!says(path, sign) || says(path, ", up")) fail(fault, " shows as ", path);
    CHECK(sign.starts_with("PERST") == (path == sign));
  }
}

SCENARIO(a_slower_link_brings_a_marginal_ssd_up) {
  test.options.slot.card.ssd_link.fault = LinkFault::kGen2Fails;
  Machine machine(test.options);
  machine.prefill({1, 2});
  machine.boot();
  CHECK_EQUAL(machine.control.status().state, CardState::kNoSsd);
  ask(machine, "speed gen2");
  machine.simulation.run_for(500 * kMillisecond);
  CHECK(says(ask(machine, "status"), "SSD link: down, in Recovery"));
  ask(machine, "speed gen1");
  await_console(machine, "state: locked");
  CHECK(says(ask(machine, "status"), "SSD link: Gen1 x4"));
  machine.unlock();
  machine.io.verify_all();

  // The limit holds through the reset that the SSD gets after it was lost.
  machine.ssd().remove();
  await_console(machine, "state: no SSD (SSD lost)");
  machine.ssd().insert();
  machine.control.wait_for_ssd();
  CHECK(says(ask(machine, "status"), "SSD link: Gen1 x4"));
}

SCENARIO(a_link_that_is_up_changes_speed_without_a_reset) {
  test.options.slot.card.host_link.most = {.generation = 2};
  test.options.slot.card.ssd_link.most = {.lanes = 2};
  Machine machine(test.options);
  machine.prefill({1, 2});
  machine.boot();
  for (const char* generation : {"2", "3"}) {
    ask(machine, text("speed gen", generation));
    const std::string status = ask(machine, "status");
    CHECK(says(status, text("host link: Gen2 x4\nSSD link: Gen", generation, " x2")));
  }
  CHECK_EQUAL(machine.ssd().statistics().enables, 1);
  machine.unlock();
  machine.io.verify_all();
}

}  // namespace
}  // namespace ds

#include "vfio/control.h"

#include <iterator>
#include <nlohmann/json.hpp>
#include <set>

#include "card/board_faults.h"
#include "vfio/slowness.h"

namespace ds {

void Control::watch(std::vector<pollfd>& descriptors) const {
  descriptors.push_back({listener_.descriptor(), POLLIN, 0});
  for (const Client& client : clients_) descriptors.push_back({client.socket.get(), POLLIN, 0});
}

void Control::serve(int descriptor) {
  if (descriptor == listener_.descriptor()) {
    File socket = listener_.accept_client();
    if (socket.is_open()) clients_.push_back({std::move(socket), ""});
  }
  clients_.remove_if(
      [&](Client& client) { return client.socket.get() == descriptor && !read_lines(client); });
}

bool Control::read_lines(Client& client) {
  std::array<char, 1024> buffer{};
  const ssize_t got = read(client.socket.get(), buffer.data(), buffer.size());
  if (got <= 0) return false;
  client.input.append(buffer.data(), got);
  for (size_t end = 0; (end = client.input.find('\n')) != std::string::npos;) {
    std::string answer;
    try {
      answer = "ok" + execute(client.input.substr(0, end)) + "\n";
    } catch (const UsageError& error) {
      answer = text("error: ", error.what(), "\n");
    }
    client.input.erase(0, end + 1);
    const ByteView bytes(reinterpret_cast<const u8*>(answer.data()), answer.size());
    if (!send_all(client.socket, bytes)) return false;
  }
  return client.input.size() < buffer.size();
}

std::string Control::execute(const std::string& line) {
  std::istringstream stream(line);
  const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
  std::string command;
  for (const std::string& word : words) command += (command.empty() ? "" : " ") + word;

  Ssd& ssd = slot_.ssd();
  const auto power_cycle = [this] {
    slot_.card().power_cycle();
    slot_.ssd().power_cut();
    if (slot_.card().has_host()) device_.reconnect();
  };
  const auto store_cache = [this] {
    slot_.ssd().store_cache();
    slot_.flush_tap();
  };
  const std::map<std::string, std::function<void()>> actions{
      {"media-error off", [&] { ssd.clear_media_errors(); }},
      {"silence on", [&] { ssd.set_silence(Ssd::Silence::kCommands); }},
      {"silence until-reset", [&] { ssd.set_silence(Ssd::Silence::kUntilReset); }},
      {"silence total", [&] { ssd.set_silence(Ssd::Silence::kTotal); }},
      {"silence off", [&] { ssd.set_silence(Ssd::Silence::kNone); }},
      {"remove", [&] { ssd.remove(); }},
      {"insert", [&] { ssd.insert(); }},
      {"ssd-reset", [&] { ssd.reset_controller(); }},
      {"ssd-fatal", [&] { ssd.fail_fatally(); }},
      {"store-cache", store_cache},
      {"power-cycle", power_cycle},
      {"interrupts off", [&] { device_.lose_interrupts = true; }},
      {"interrupts on", [&] { device_.lose_interrupts = false; }},
  };
  if (command == "stats") return " " + statistics();
  if (const auto action = actions.find(command); action != actions.end()) {
    action->second();
  } else if (command.starts_with("media-error")) {
    add_media_error(words);
  } else if (words.size() == 2 && words[0] == "dram-flip") {
    const u64 address = parse_number(words[1]);
    if (address >= Dram::kSize) throw UsageError("the DRAM has 512 MiB");
    slot_.card().dram().page(address)[address % kBlockSize] ^= 1;
  } else if (!words.empty() && words[0] == "link") {
    train_link(words);
  } else if (!slow_down(ssd, command) &&
             !(slot_.has_card() && inflict_board_fault(slot_.card(), command))) {
    throw UsageError("unknown command; dshield-card --help lists them");
  }
  return "";
}

void Control::add_media_error(const std::vector<std::string>& words) {
  const std::string kind = words.size() > 1 ? words[1] : "";
  if ((kind != "read" && kind != "write" && kind != "all") || words.size() > 5) {
    throw UsageError("expected: media-error read|write|all [BLOCK [COUNT [TIMES]]]");
  }
  Ssd::MediaError error{.reads = kind != "write", .writes = kind != "read"};
  if (words.size() > 2) {
    error.first_block = parse_number(words[2]);
    error.blocks = words.size() > 3 ? parse_number(words[3]) : 1;
  }
  if (words.size() > 4) error.times = parse_number(words[4]);
  slot_.ssd().add_media_error(error);
}

void Control::train_link(const std::vector<std::string>& words) {
  const auto one_of = [&](size_t index, const std::set<std::string>& choices) {
    return words.size() == 4 && choices.contains(words[index]);
  };
  if (!one_of(1, {"host", "ssd"}) || !one_of(2, {"gen1", "gen2", "gen3"}) ||
      !one_of(3, {"x1", "x2", "x4"})) {
    throw UsageError("expected: link host|ssd gen1|gen2|gen3 x1|x2|x4");
  }
  const Training training{.generation = static_cast<u32>(words[2].back() - '0'),
                          .lanes = static_cast<u32>(words[3].back() - '0')};
  const bool host = words[1] == "host";
  if (slot_.has_card()) {
    (host ? slot_.card().host_ltssm() : slot_.card().ssd_ltssm()).options.most = training;
  }
  (host ? slot_.host_link() : slot_.ssd_link()).training = training;
  (host ? slot_.function() : slot_.ssd().function()).show_link(training.generation, training.lanes);
}

std::string Control::statistics() {
  const SsdStatistics& ssd = slot_.ssd().statistics();
  return nlohmann::ordered_json{{"reads", ssd.reads},
                                {"writes", ssd.writes},
                                {"flushes", ssd.flushes},
                                {"discards", ssd.discards},
                                {"bytes_read", ssd.bytes_read},
                                {"bytes_written", ssd.bytes_written},
                                {"cached_blocks", slot_.ssd().cache().size()},
                                {"shutdowns", ssd.shutdowns},
                                {"unsafe_shutdowns", ssd.unsafe_shutdowns},
                                {"aborts", ssd.aborts},
                                {"host_memory_bytes", slot_.ssd().host_memory_size()},
                                {"dma_faults", device_.dma_faults()},
                                {"cycles_run", simulation_.cycles_run()}}
      .dump();
}

}  // namespace ds

#include "card/board_faults.h"

#include <map>
#include <sstream>

#include "base/number.h"

namespace ds {
namespace {

bool inflict_on_link(Ltssm& ltssm, const std::string& name) {
  static const std::map<std::string, LinkFault> faults{
      {"off", LinkFault::kNone},
      {"no-clock", LinkFault::kNoClock},
      {"no-receiver", LinkFault::kNoReceiver},
      {"no-signal", LinkFault::kNoSignal},
      {"gen3-fails", LinkFault::kGen3Fails},
      {"gen2-fails", LinkFault::kGen2Fails},
  };
  if (faults.contains(name)) ltssm.inflict(faults.at(name));
  return faults.contains(name);
}

bool inflict_on_dram(Dram& dram, const std::string& kind, const std::string& number) {
  if (kind == "data") {
    dram.stuck_data_lines |= u64{1} << parse_number(number, 0, 63);
  } else if (kind == "address") {
    dram.stuck_address_bits |= u64{1} << parse_number(number, 12, 28);
  } else if ((kind == "silent" || kind == "off") && number.empty()) {
    dram.silent = kind == "silent";
    dram.stuck_data_lines = dram.stuck_address_bits = 0;
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool inflict_board_fault(Card& card, const std::string& line) {
  std::array<std::string, 4> words;
  std::istringstream stream(line);
  for (std::string& word : words) stream >> word;
  const auto& [command, what, how, extra] = words;
  Ltssm& ltssm = what == "host" ? card.host_ltssm() : card.ssd_ltssm();
  bool fits = extra.empty() && (command == "dram-fault" || what == "host" || what == "ssd");
  if (command == "dram-fault") {
    fits = fits && inflict_on_dram(card.dram(), what, how);
  } else if (command == "link-fault") {
    fits = fits && inflict_on_link(ltssm, how);
  } else if (command == "link-recover") {
    fits = fits && how.empty();
    if (fits) ltssm.recover();
  } else {
    return false;
  }
  if (!fits) throw UsageError("\"" + line + "\" is no fault; dshield-card --help lists them");
  return true;
}

Training parse_training(const std::string& word) {
  for (const u32 generation : {1, 2, 3}) {
    for (const u32 lanes : {1, 2, 4}) {
      if (word == text("gen", generation, "x", lanes)) return {generation, lanes};
    }
  }
  throw UsageError("expected gen1, gen2 or gen3 and x1, x2 or x4, as in gen2x4");
}

}  // namespace ds

#include "card/slot.h"

#include "card/board_faults.h"

namespace ds {
namespace {

void choose_cycles(WaveOptions& waves, const std::string& range) {
  const size_t colon = range.find(':');
  if (colon == std::string::npos) throw UsageError("expected FIRST:LAST");
  if (colon > 0) waves.first_cycle = parse_number(range.substr(0, colon));
  if (colon + 1 < range.size()) waves.last_cycle = parse_number(range.substr(colon + 1));
  if (waves.last_cycle < waves.first_cycle) throw UsageError("it ends before it starts");
}

}  // namespace

void SlotOptions::add_options(CommandLine& line) {
  card.dram.seed = seed;
  line.value(
      "--seed", "N", [this](const auto& word) { card.dram.seed = seed = parse_number(word); },
      "of power-up state, noise and cache order");
  line.text("--firmware", "FILE", card.firmware, "instead of firmware.hex beside this program");
  line.flag("--console", card.console, "copy the card's UART to stderr");
  line.flag("--no-dram", card.dram.present, "the board has no DRAM", false);
  line.value(
      "--host-link", "genNxM",
      [this](const auto& word) { card.host_link.most = parse_training(word); },
      "the most that the host's link can do");
  line.value(
      "--ssd-link", "genNxM",
      [this](const auto& word) { card.ssd_link.most = parse_training(word); },
      "the same for the card's link to its SSD");
  line.text("--tap", "FILE", tap, "record the SSD's link as pcapng");
  line.text("--waves", "FILE", card.waves.path, "record waveforms as FST");
  line.text("--waves-scope", "INSTANCE", card.waves.scope, "only below this instance of the core");
  line.value(
      "--waves-cycles", "A:B", [this](const auto& range) { choose_cycles(card.waves, range); },
      "only these cycles");
}

void SlotOptions::add_speed_options(CommandLine& line) {
  line.choice(
      "--sector-size", {"4096", "512"},
      [this](const auto& size) { ssd.sector_size = parse_number(size); }, "of the SSD");
  line.value(
      "--back-pressure", "PERCENT",
      [this](const auto& percent) { set_back_pressure(parse_number(percent, 0, 90)); },
      "stall the card's buses at random");
  line.choice(
      "--bridge-depth", {"8", "32"},
      [this](const auto& depth) {
        card.host_bridge.depth = card.ssd_bridge.depth = parse_number(depth);
      },
      "AXI bursts that each PCIe bridge keeps in flight");
}

void SlotOptions::choose_ssd_model(const std::string& name) { ssd.timing = load_ssd_model(name); }

Slot::Slot(Simulation& simulation, Medium& medium, const SlotOptions& options)
    : random_(options.seed),
      host_link_(simulation),
      card_link_(simulation),
      card_(options.with_card ? std::make_unique<Card>(simulation, host_link_, card_link_,
                                                       options.card, random_.fork())
                              : nullptr),
      ssd_(simulation, ssd_link(), medium, options.ssd, random_.fork()) {
  if (!options.ssd_present) ssd_.remove();
  if (!options.tap.empty()) tap_ = std::make_unique<Tap>(simulation, ssd_link(), options.tap);
  if (card_) card_->on_ssd_perst = [this](bool asserted) { ssd_.set_perst(asserted); };
}

Card& Slot::card() {
  if (!card_) throw UsageError("there is no card in the slot");
  return *card_;
}

void Slot::power_cut(std::optional<unsigned> keep_percent) {
  ssd_.power_cut(keep_percent);
  if (card_) card_->power_cycle();
}

void Slot::flush_tap() {
  if (tap_) tap_->flush();
}

}  // namespace ds

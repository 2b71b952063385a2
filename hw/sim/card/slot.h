// Whatever is plugged into the host: the card with an SSD behind it, or the bare SSD.
#pragma once

#include "base/command_line.h"
#include "card/card.h"
#include "pcie/tap.h"
#include "ssd/ssd.h"

namespace ds {

struct SlotOptions {
  u64 seed = 1;
  bool with_card = true;
  bool ssd_present = true;
  CardOptions card;
  SsdOptions ssd;
  std::string tap;  // a pcapng file for the SSD's link

  // Declares --seed, --firmware, --console, --no-dram, --tap, and the link and --waves options.
  void add_options(CommandLine& line);
  // Declares --sector-size, --back-pressure and --bridge-depth.
  void add_speed_options(CommandLine& line);
  void choose_ssd_model(const std::string& name);
  void set_back_pressure(unsigned percent) {
    card.host_bridge.stall_percent = card.ssd_bridge.stall_percent = percent;
    card.dram.stall_percent = percent;
  }
};

class Slot {
 public:
  Slot(Simulation& simulation, Medium& medium, const SlotOptions& options);

  Link& host_link() { return host_link_; }
  Link& ssd_link() { return has_card() ? card_link_ : host_link_; }
  Ssd& ssd() { return ssd_; }
  [[nodiscard]] bool has_card() const { return card_ != nullptr; }
  Card& card();
  // The PCI function that the host sees.
  Function& function() { return has_card() ? card_->function() : ssd_.function(); }

  // Cuts the power to card and SSD, and restores it. See Ssd::power_cut.
  void power_cut(std::optional<unsigned> keep_percent = std::nullopt);
  void flush_tap();

 private:
  Random random_;
  Link host_link_;
  Link card_link_;
  std::unique_ptr<Card> card_;
  Ssd ssd_;
  std::unique_ptr<Tap> tap_;
};

}  // namespace ds

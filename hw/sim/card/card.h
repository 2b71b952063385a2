// The card: the core between its two bridges, with the board's DRAM, clock, reset and noise.
#pragma once

#include "bridge/endpoint.h"
#include "bridge/root_port.h"
#include "card/core.h"
#include "card/dram.h"
#include "card/key_watch.h"
#include "card/uart.h"
#include "pcie/ltssm.h"

namespace ds {

struct CardOptions {
  std::string firmware;  // firmware.hex beside the program if empty
  u64 serial = 1;
  bool console = false;        // copy the UART to stderr
  bool paced_console = false;  // the UART takes its real time to send
  bool host_present = true;
  LinkOptions host_link;
  LinkOptions ssd_link;
  unsigned core_mhz = 0;  // behind the shell; the seed picks it if 0
  DramOptions dram;
  BridgeOptions host_bridge;
  BridgeOptions ssd_bridge;
  WaveOptions waves;
};

class Card : Clocked {
 public:
  Card(Simulation& simulation, Link& host_link, Link& ssd_link, CardOptions options, Random random);
  ~Card() override { simulation_.set_clocked(nullptr); }

  // Power off and on: all state is lost, and starts random. The endpoint's configuration space
  // stays, as it does for a host that restores it on resume.
  void power_cycle();
  // PERST from the host: the core and bridges are reset, but memories keep their content.
  void perst();
  // The host resets the link. The key stays.
  void hot_reset();

  Function& function() { return endpoint_function_; }
  Core& core() { return *core_; }
  Dram& dram() { return dram_; }
  [[nodiscard]] u8 leds() const { return outputs_.leds; }
  [[nodiscard]] bool has_host() const { return options_.host_present; }
  Uart& uart() { return uart_; }
  // The UART's most recent output.
  [[nodiscard]] const std::string& console() const { return uart_.output(); }
  Ltssm& host_ltssm() { return host_ltssm_; }
  Ltssm& ssd_ltssm() { return ssd_ltssm_; }

  std::function<void(bool asserted)> on_ssd_perst;

 private:
  void tick() override;
  [[nodiscard]] Time may_sleep() const override;
  [[nodiscard]] bool quiet() const;
  void enter_reset();
  void reset_endpoint();
  void reset_root_port();
  void drive_ssd_perst(bool asserted);
  bool read_pins();
  [[nodiscard]] bool models_quiet() const;

  Simulation& simulation_;
  Link& host_link_;
  Link& ssd_link_;
  CardOptions options_;
  Random random_;
  Dram dram_{simulation_, options_.dram};
  Function endpoint_function_{kCardLayout};
  Function root_function_{kRootPortLayout};
  Ltssm host_ltssm_{simulation_, host_link_, endpoint_function_, options_.host_link};
  Ltssm ssd_ltssm_{simulation_, ssd_link_, root_function_, options_.ssd_link};
  Uart uart_{simulation_, options_.paced_console, options_.console};
  std::unique_ptr<Endpoint> endpoint_;
  std::unique_ptr<RootPort> root_port_;
  std::unique_ptr<Core> core_;
  std::optional<KeyWatch> key_watch_;
  CoreInputs inputs_;
  CoreOutputs outputs_;

  unsigned reset_cycles_ = 0;
  unsigned power_ups_ = 0;
  bool ssd_perst_ = false;
  unsigned quiet_cycles_ = 0;
  u64 calm_cycles_ = 0;  // since a model last had something for the core
  Time last_busy_ = 0;
};

}  // namespace ds

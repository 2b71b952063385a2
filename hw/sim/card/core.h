// The Verilated core, behind plain structs so that nothing else depends on generated code.
#pragma once

#include <memory>
#include <string>

#include "base/simulation.h"
#include "bridge/axi.h"

namespace ds {

struct WaveOptions {
  std::string path;   // none if empty
  std::string scope;  // an instance path below the core, such as "u_front"; all if empty
  u64 first_cycle = 0;
  u64 last_cycle = ~u64{0};
  bool show_key_commands = false;  // only for a test's throwaway key
};

struct CoreInputs {
  axi::FromBridge host;
  axi::FromBridge ssd;
  axi::Response dram;
  u64 cycle = 0;
  u64 serial = 0;
  u32 entropy = 0;
  bool reset = true;
  bool host_link_up = false;
  bool ssd_link_up = false;
  std::array<u8, 2> ltssm{};  // the host's link, then the SSD's
  std::array<bool, 2> ticking{};
  bool console_ready = true;
  bool typed_valid = false;
  u8 typed = 0;
  bool dram_ready = false;
  bool host_reset = false;
  u8 irq_ack = 0;
  bool unrecorded = false;  // keeps this cycle out of the waveform
};

struct CoreOutputs {
  axi::FromCore host;
  axi::FromCore ssd;
  axi::Request dram;
  u8 irq_req = 0;
  bool ssd_reset = true;
  bool idle = false;
  bool cpu_alone = false;  // the next cycle needs only the CPU, unless an input changes
  bool console_valid = false;
  u8 console_data = 0;
  u8 leds = 0;
};

class Core {
 public:
  // Every flip-flop and memory but the firmware's starts at a value drawn from `seed`.
  Core(u64 seed, const std::string& firmware, unsigned mhz, const WaveOptions& waves);
  ~Core();
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  // Whether the core is behind the shell, where a bridge can be reset by itself, as on a board.
  static bool has_shell();

  // The bytes of a variable that steady/backdoor.vlt makes public, in the one instance whose path
  // ends with `instance`. Only the bench's cores have any.
  ByteSpan storage(const std::string& instance, const char* variable);

  // One rising edge. `inputs` hold during the cycle that it starts, and `outputs` are that cycle's.
  void clock(const CoreInputs& inputs, CoreOutputs& outputs);
  // The same for the CPU alone, while `outputs.cpu_alone` and the inputs allow it.
  void clock_cpu(const CoreInputs& inputs, CoreOutputs& outputs);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ds

#include "card/core.h"

#include <filesystem>

#include "Vds_sim_top.h"
#include "verilated.h"
#include "verilated_syms.h"
#if VM_TRACE_FST
#include "verilated_fst_c.h"
#endif

namespace ds {
namespace {

template <typename Port, typename Bus>
void drive(Port& port, const Bus& bus) {
  static_assert(sizeof port == sizeof bus);
  std::memcpy(port.data(), &bus, sizeof bus);
}

template <typename Port, typename Bus>
void sample(const Port& port, Bus& bus) {
  static_assert(sizeof port == sizeof bus);
  std::memcpy(static_cast<void*>(&bus), port.data(), sizeof bus);
}

}  // namespace

struct Core::State {
  VerilatedContext context;
  std::unique_ptr<Vds_sim_top> top;
  WaveOptions waves;
#if VM_TRACE_FST
  VerilatedFstC trace;
#endif

  void open_waves();
  void record(u64 cycle);
  void edge(const CoreInputs& inputs, bool cpu_alone);
};

#if VM_TRACE_FST
void Core::State::open_waves() {
  const std::string core = has_shell() ? "ds_sim_top.u_core.u_shell.u_core." : "ds_sim_top.u_core.";
  if (!waves.scope.empty()) trace.dumpvars(99, core + waves.scope);
  top->trace(&trace, 99);
  trace.open(waves.path.c_str());
  if (!trace.isOpen()) throw UsageError("cannot write " + waves.path);
}

void Core::State::record(u64 cycle) {
  if (!trace.isOpen() || cycle < waves.first_cycle) return;
  if (cycle <= waves.last_cycle) trace.dump(cycle * kCycle);
  if (cycle >= waves.last_cycle) trace.close();
}
#else
void Core::State::open_waves() { throw UsageError("this build cannot write " + waves.path); }
void Core::State::record(u64 /*cycle*/) {}
#endif

void Core::State::edge(const CoreInputs& inputs, bool cpu_alone) {
  top->cpu_alone_i = cpu_alone ? 1 : 0;
  top->tick_i ^= 1;
  top->eval();
  if (!inputs.unrecorded) record(inputs.cycle);
  if (context.gotFinish()) fail("an assertion in the RTL failed at cycle ", inputs.cycle);
}

Core::Core(u64 seed, const std::string& firmware, unsigned mhz, const WaveOptions& waves)
    : state_(std::make_unique<State>()) {
  constexpr int kRandomState = 2;
  if (!std::filesystem::is_regular_file(firmware)) throw UsageError("no firmware at " + firmware);
  const std::string argument = "+firmware=" + firmware;
  const std::string clock = mhz == 0 ? "" : text("+core_mhz=", mhz);
  std::array<const char*, 3> arguments{"", argument.c_str(), clock.c_str()};
  VerilatedContext& context = state_->context;
  context.threads(1);
  context.commandArgs(arguments.size(), arguments.data());
  context.randReset(kRandomState);
  context.randSeed(static_cast<int>(seed % 0x7FFFFFFE + 1));
  context.fatalOnError(false);
  context.traceEverOn(!waves.path.empty());
  context.assertOn(false);
  state_->waves = waves;
  state_->top = std::make_unique<Vds_sim_top>(&context, "");
  state_->top->tick_i = 0;
  state_->top->eval();
  if (!waves.path.empty()) state_->open_waves();
}

bool Core::has_shell() {
#ifdef DS_OWN_CLOCK
  return true;
#else
  return false;
#endif
}

ByteSpan Core::storage(const std::string& instance, const char* variable) {
  std::vector<ByteSpan> found;
  for (const auto& [path, scope] : *state_->context.scopeNameMap()) {
    const VerilatedVar* public_variable = scope->varFind(variable);
    if (public_variable == nullptr || !std::string_view(path).ends_with(instance)) continue;
    found.emplace_back(static_cast<u8*>(public_variable->datap()), public_variable->totalSize());
  }
  if (found.size() != 1)
    fail("the core has ", found.size(), " public ", variable, " in *", instance);
  return found.front();
}

Core::~Core() {
#if VM_TRACE_FST
  state_->trace.close();
#endif
}

void Core::clock(const CoreInputs& inputs, CoreOutputs& outputs) {
  Vds_sim_top& top = *state_->top;
  // Assertions mean nothing until reset has cleared the random state.
  if (top.rst_ni == 0 && !inputs.reset) state_->context.assertOn(true);
  top.rst_ni = inputs.reset ? 0 : 1;
  top.time_i = inputs.cycle & ((u64{1} << 48) - 1);
  top.entropy_i = inputs.entropy;
  top.serial_i = inputs.serial;
  top.link_up_i = (inputs.ssd_link_up ? 2 : 0) | (inputs.host_link_up ? 1 : 0);
  top.ltssm_i = inputs.ltssm[1] << 6 | inputs.ltssm[0];
  top.ticking_i = (inputs.ticking[1] ? 2 : 0) | (inputs.ticking[0] ? 1 : 0);
  top.console_ready_i = inputs.console_ready ? 1 : 0;
  top.typed_valid_i = inputs.typed_valid ? 1 : 0;
  top.typed_i = inputs.typed;
  top.host_reset_i = inputs.host_reset ? 1 : 0;
  top.irq_ack_i = inputs.irq_ack;
  top.dram_ready_i = inputs.dram_ready ? 1 : 0;
  drive(top.dram_rsp_i, inputs.dram);
  for (size_t side = 0; side < 2; ++side) {
    const axi::FromBridge& bridge = side == 0 ? inputs.host : inputs.ssd;
    drive(top.in_req_i[side], bridge.inbound);
    drive(top.out_rsp_i[side], bridge.outbound);
    drive(top.ctl_rsp_i[side], bridge.control);
  }

  state_->edge(inputs, false);

  for (size_t side = 0; side < 2; ++side) {
    axi::FromCore& core = side == 0 ? outputs.host : outputs.ssd;
    sample(top.in_rsp_o[side], core.inbound);
    sample(top.out_req_o[side], core.outbound);
    sample(top.ctl_req_o[side], core.control);
  }
  sample(top.dram_req_o, outputs.dram);
  outputs.irq_req = top.irq_req_o;
  outputs.ssd_reset = top.ssd_reset_o != 0;
  outputs.idle = top.idle_o != 0;
  outputs.cpu_alone = top.cpu_alone_o != 0;
  outputs.console_valid = top.console_valid_o != 0;
  outputs.console_data = top.console_data_o;
  outputs.leds = top.leds_o;
}

void Core::clock_cpu(const CoreInputs& inputs, CoreOutputs& outputs) {
  state_->edge(inputs, true);
  outputs.cpu_alone = state_->top->cpu_alone_o != 0;
}

}  // namespace ds

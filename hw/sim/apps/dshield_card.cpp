// The virtual card as a process that QEMU plugs in.
#include <chrono>
#include <csignal>
#include <random>

#include "card/board_faults.h"
#include "qemu/qemu_ssd.h"
#include "vfio/console_port.h"
#include "vfio/control.h"
#include "vfio/slowness.h"

namespace ds {
namespace {

constexpr const char* kDescription =
    R"(Serves the virtual card to one vfio-user client, and exits when that hangs up.
Cached writes are stored then, and on SIGTERM, SIGINT or SIGHUP. SIGKILL is a power cut.
With no --socket, the card runs as on a bench with no host, until such a signal.)";

constexpr const char* kControlLines =
    R"(The control socket answers these lines with "ok" or "error: ...":
media-error read|write|all [BLOCK [COUNT [TIMES]]], media-error off
silence on|until-reset|total|off
stall TIME [all], slow-start RETRY READY IDENTIFY, slow-shutdown TIME
slow-deallocate COMMAND RANGE GIB [all]
remove, insert, ssd-reset, ssd-fatal, store-cache
power-cycle, interrupts off|on, stats, dram-flip ADDRESS
link host|ssd gen1|gen2|gen3 x1|x2|x4
)";

volatile std::sig_atomic_t stop_requested = 0;

// Runs the simulation flat out while it has work. Otherwise sleeps, and lets its time follow the
// wall's, so that the firmware's timers run.
class Server {
 public:
  Server(Medium& medium, const SlotOptions& options) : slot_(simulation_, medium, options) {}

  // Takes the place of the SSD model, which must be absent.
  void plug_in_qemu(const std::string& image, const SsdOptions& options) {
    auto ssd = std::make_shared<QemuSsd>(simulation_, slot_.ssd_link(), image, options.sector_size,
                                         options.serial);
    slot_.card().on_ssd_perst = [ssd](bool asserted) { ssd->set_perst(asserted); };
  }

  void inflict(const std::string& faults) {
    std::istringstream lines(faults);
    for (std::string line; std::getline(lines, line, ';');) {
      if (!slow_down(slot_.ssd(), line)) {
        throw UsageError("--ssd-fault takes stall and slow-* lines, not \"" + line + '"');
      }
    }
  }

  void inflict_on_board(const std::string& faults) {
    std::istringstream lines(faults);
    for (std::string line; std::getline(lines, line, ';');) {
      if (!inflict_board_fault(slot_.card(), line)) {
        throw UsageError("--board-fault takes link-fault and dram-fault lines, not \"" + line +
                         '"');
      }
    }
  }

  void open_console(const std::string& path) { console_.emplace(path, slot_.card().uart()); }

  void run(const std::string& socket_path, const std::string& control_path) {
    if (!socket_path.empty()) {
      device_.reconnect();
      listener_.emplace(socket_path);
    }
    if (!control_path.empty()) control_.emplace(control_path, simulation_, slot_, device_);
    while (stop_requested == 0 && serve_sockets()) advance();
    slot_.ssd().store_cache();
    slot_.flush_tap();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kNapMilliseconds = 10;
  static constexpr int kStepsBetweenPolls = 128;

  [[nodiscard]] bool busy() const {
    return !simulation_.clock_idle() ||
           simulation_.next_event() < simulation_.now() + kMillisecond ||
           simulation_.now() < catch_up_to_;
  }

  void advance() {
    for (int step = 0; step < kStepsBetweenPolls && busy(); ++step) {
      simulation_.step(simulation_.now() < catch_up_to_ ? catch_up_to_ : kNever);
    }
  }

  void wait(std::vector<pollfd>& descriptors) {
    if (busy()) {
      poll(descriptors.data(), descriptors.size(), 0);
      return;
    }
    slot_.flush_tap();
    const Clock::time_point start = Clock::now();
    poll(descriptors.data(), descriptors.size(), kNapMilliseconds);
    const Time slept = std::chrono::nanoseconds(Clock::now() - start).count() * kNanosecond;
    catch_up_to_ = simulation_.now() + std::min(slept, kNapMilliseconds * kMillisecond);
  }

  bool serve_sockets() {
    // poll passes over a descriptor of -1.
    const int listening = listener_ ? listener_->descriptor() : -1;
    descriptors_.assign({{client_.is_open() ? client_.get() : listening, POLLIN, 0},
                         {console_ ? console_->descriptor() : -1, POLLIN, 0}});
    if (control_) control_->watch(descriptors_);
    wait(descriptors_);
    if (console_ && descriptors_[1].revents != 0) console_->serve();
    for (const pollfd& descriptor : std::span(descriptors_).subspan(2)) {
      if (descriptor.revents != 0 && control_) control_->serve(descriptor.fd);
    }
    if (descriptors_.front().revents == 0) return true;
    if (client_.is_open()) return device_.serve(client_);
    if (listener_) client_ = listener_->accept_client();
    return true;
  }

  Simulation simulation_;
  Slot slot_;
  VfioDevice device_{simulation_, slot_};
  std::optional<Listener> listener_;
  std::optional<ConsolePort> console_;
  std::optional<Control> control_;
  File client_;
  std::vector<pollfd> descriptors_;
  Time catch_up_to_ = 0;
};

void serve(CommandLine& line) {
  std::random_device noise;
  SlotOptions options{.seed = u64{noise()} << 32 | noise()};
  std::string socket;
  std::string image;
  std::string control;
  std::string faults;
  std::string board_faults;
  std::string console_port;
  bool qemu = false;
  line.describe(kDescription, std::string(kControlLines) + kBoardFaultLines);
  line.text("--socket", "PATH", socket, "where the client connects");
  line.text("--console-port", "PATH", console_port, "make this a serial port to the console");
  line.text("--board-fault", "LINE;...", board_faults,
            "link-fault and dram-fault lines, from power-up");
  line.text("--ssd", "IMAGE", image, "what the SSD holds");
  line.value(
      "--ssd-model", "NAME|FILE.toml",
      [&](const std::string& name) {
        qemu = name == "qemu";
        if (!qemu) options.choose_ssd_model(name);
      },
      "the SSD's timing, or qemu for QEMU's own NVMe device, which takes no faults");
  line.value(
      "--ssd-hmb", "SIZE",
      [&](const std::string& size) {
        options.ssd.host_memory.preferred = parse_number(size, kBlockSize, 4 * kGiB);
      },
      "the SSD has no DRAM, and asks for a Host Memory Buffer of this size");
  line.flag("--ssd-never-aborts", options.ssd.aborts,
            "the SSD answers each Abort with \"not aborted\"", false);
  line.text("--ssd-fault", "LINE;...", faults, "stall and slow-* lines (see below), from power-up");
  line.flag("--not-atomic", options.ssd.atomic_blocks,
            "with 512-byte sectors, the SSD does not promise atomic 4 KiB writes", false);
  line.flag("--both-sector-sizes", options.ssd.offers_both_sizes,
            "Format NVM can switch the SSD between 512 and 4096 bytes, until this program ends");
  line.flag("--no-ssd", options.ssd_present,
            "the card's slot is empty; with --ssd, until \"insert\"", false);
  line.flag("--no-card", options.with_card, "serve the bare SSD", false);
  line.number("--serial", options.card.serial, "serial number of card and SSD");
  line.text("--control", "PATH", control, "a socket for faults and statistics");
  options.add_speed_options(line);
  options.add_options(line);
  line.parse();
  options.ssd.serial = options.card.serial;
  options.card.host_present = !socket.empty();
  if (socket.empty() && console_port.empty()) throw UsageError("give --socket or --console-port");
  if (image.empty() && options.ssd_present) throw UsageError("give --ssd IMAGE, or --no-ssd");
  if (!options.with_card && (!options.ssd_present || !options.card.waves.path.empty())) {
    throw UsageError("--no-card goes with neither --no-ssd nor --waves");
  }
  if (qemu && (!options.with_card || !options.ssd_present || !control.empty())) {
    throw UsageError("--ssd-model qemu goes with none of --no-card, --no-ssd and --control");
  }
  if (qemu && (!faults.empty() || options.ssd.host_memory.preferred > 0 || !options.ssd.aborts)) {
    throw UsageError("--ssd-model qemu takes no faults");
  }
  if (qemu) options.ssd_present = false;

  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    std::signal(signal, [](int) { stop_requested = 1; });
  }
  std::unique_ptr<Medium> medium = std::make_unique<MemoryMedium>(kGiB);
  if (!image.empty()) medium = std::make_unique<FileMedium>(image);
  Server server(*medium, options);
  if (qemu) server.plug_in_qemu(image, options.ssd);
  server.inflict(faults);
  server.inflict_on_board(board_faults);
  if (!console_port.empty()) server.open_console(console_port);
  server.run(socket, control);
}

}  // namespace
}  // namespace ds

int main(int argc, char** argv) { return ds::run_program(argc, argv, ds::serve); }

// An NVMe driver in simulated time, which takes the steps that Linux's does.
#pragma once

#include "host/queue_pair.h"
#include "host/table_loan.h"

namespace ds {

// Linux's defaults.
constexpr Time kIoTimeout = 30 * kSecond;
constexpr Time kAdminTimeout = 60 * kSecond;

struct DriverStatistics {
  u64 retries = 0;
  u64 timeouts = 0;
  u64 resets = 0;  // for the second timeout of an I/O, or the first of an admin command
};

struct DriverOptions {
  u16 io_queues = 4;
  u32 queue_entries = 1024;
  bool shared_vector = false;
  bool identify_once = false;  // saves cycles when the same device is started many times
  u64 hmb_limit = 128 * kMiB;  // 0 grants no Host Memory Buffer
  u64 hmb_chunk = 4 * kMiB;
  // A command that Linux would time out is a Failure, unless this is set. An I/O then gets an Abort
  // and its time again, and after that the controller is reset and its I/O is sent again.
  bool recovers = false;
  // A wait fails if no command completes in this many cycles of work.
  u64 patience_cycles = 5'000'000;
};

// Only `submit` may be called from a callback: the rest runs the simulation.
class Driver {
 public:
  static constexpr u16 kAdminQueue = 0;

  Driver(Simulation& simulation, Link& link, const DriverOptions& options, Random random);

  // Configures the PCI function, enables the controller, grants the HMB and creates the queues.
  void start();
  // Each of these ends with the commands in flight aborted, and no DMA allowed.
  void disable();
  void shut_down();
  void function_level_reset();
  // For a device that lost its power or link: tells it nothing.
  void abandon();
  // A controller reset.
  void reset();

  // Gives back the buffer that the card had, with Memory Return set, unless it was freed.
  void grant_hmb();
  void withdraw_hmb();
  void free_hmb() { hmb_.release(); }
  [[nodiscard]] u64 hmb_size() const { return hmb_.size(); }
  [[nodiscard]] const LentMemory& hmb() const { return hmb_; }
  // dshield.ko's part. `start` renews a loan.
  TableLoan& loan() { return loan_; }

  // While the driver is stopped, commands are held until `start`.
  void submit(u16 queue, Request request, Callback done);
  Response execute(u16 queue, Request request);
  Response admin(const nvme::Command& command, Bytes data = {});
  // The same, but any status other than success is a Failure.
  Response require_admin(const nvme::Command& command, Bytes data = {});
  Bytes identify(u8 cns, u32 nsid = 0);
  Bytes log_page(u8 page, size_t size);
  // Reads the namespace's size, which is 0 while there is none.
  void scan_namespace();

  // Runs until `done`. Throws a Failure, listing the commands in flight, if the device hangs.
  void wait(const std::function<bool()>& done);

  // A Read, Write or Write Zeroes of whole blocks.
  [[nodiscard]] nvme::Command io_command(u8 opcode, u64 block, u64 count) const;
  [[nodiscard]] Request trim_request(u64 block, u64 count) const;
  [[nodiscard]] u64 blocks() const { return blocks_; }
  [[nodiscard]] u64 max_transfer_blocks() const { return max_transfer_blocks_; }
  [[nodiscard]] u16 io_queues() const { return queues_.empty() ? 0 : queues_.size() - 1; }
  [[nodiscard]] const Bytes& controller() const { return controller_; }

  Simulation& simulation() { return simulation_; }
  HostMemory& memory() { return memory_; }
  RootComplex& root() { return root_; }
  DriverOptions options;  // read at `start`
  DriverStatistics statistics;

 private:
  struct Held {
    u16 queue;
    Request request;
    Callback done;
  };

  void configure_function();
  void enable();
  void allocate_hmb();
  void create_queues();
  void add_queue(u32 entries);
  void enable_retry_delays();
  void wait_for_status(u32 mask, u32 value, Time limit);
  [[nodiscard]] Time ready_timeout() const;
  void interrupt(unsigned vector);
  [[nodiscard]] u16 vector_of(u16 queue) const { return options.shared_vector ? 0 : queue; }

  // timeouts.cpp
  void watch_until(Time deadline);
  void check_timeouts();
  void recover();
  bool retry(u16 queue, Request& request, Callback& done, const Response& response);
  [[nodiscard]] std::string describe_in_flight() const;

  Simulation& simulation_;
  HostMemory memory_;
  RootComplex root_;
  std::vector<std::unique_ptr<QueuePair>> queues_;
  std::vector<Held> held_;
  bool admin_open_ = false;
  bool io_open_ = false;
  u64 completions_ = 0;
  Time next_check_ = kNever;
  bool needs_reset_ = false;

  u64 capabilities_ = 0;
  u16 vectors_ = 0;
  Bytes controller_;
  u64 max_transfer_blocks_ = 0;
  u64 blocks_ = 0;
  u64 sectors_per_block_ = 1;
  LentMemory hmb_{memory_};
  TableLoan loan_{simulation_, root_, memory_};
};

}  // namespace ds

// An NVMe SSD with one namespace, and the faults that can be inflicted on it.
#pragma once

#include <map>

#include "base/nvme.h"
#include "ssd/backend.h"
#include "ssd/options.h"

namespace ds {

struct SsdStatistics {
  u64 admin_commands = 0;
  u64 reads = 0;
  u64 writes = 0;
  u64 fua_writes = 0;
  u64 flushes = 0;
  u64 discards = 0;
  u64 bytes_read = 0;
  u64 bytes_written = 0;
  u64 media_errors = 0;
  u64 refused_commands = 0;  // for the host's mistakes, not for injected faults
  u64 bad_doorbells = 0;
  u64 enables = 0;
  u64 power_cuts = 0;
  u64 shutdowns = 0;
  u64 unsafe_shutdowns = 0;  // power cuts with no finished shutdown since the last enable
  u64 aborts = 0;
  u64 aborted_commands = 0;
  u64 config_retries = 0;
  u64 deallocated_ranges = 0;
  u64 host_memory_accesses = 0;
  u64 map_misses = 0;        // commands that read the map from flash, for want of host memory
  u64 blocks_collected = 0;  // copied by garbage collection
};

// Ways to watch a drive, or to make it hostile. Port::interposer reaches every packet.
struct SsdHooks {
  struct Verdict {
    bool ignore = false;  // never complete the command
    u16 status = 0;       // unless 0, complete it with this and do nothing else
    Time delay = 0;
  };
  std::function<Verdict(u16 queue, nvme::Command&)> on_command;
  std::function<void(u8 cns, ByteSpan data)> on_identify;
  // These get the bytes of one block, and their offset on the drive.
  std::function<void(u64 offset, ByteSpan data)> on_read;
  std::function<void(u64 offset, ByteView data)> on_write;
  std::function<void(const nvme::Command&, nvme::Completion&)> on_completion;
};

class Ssd : Receiver {
 public:
  enum class Silence : u8 {
    kNone,
    kUntilReset,  // no command completes until the controller is reset
    kCommands,    // no command completes, though registers answer
    kTotal,       // no packet is answered, though the link stays up
  };
  enum class Stall : u8 { kIo, kEverything };
  struct MediaError {
    u64 first_block = 0;
    u64 blocks = ~u64{0};
    bool reads = true;
    bool writes = true;
    u64 times = ~u64{0};  // how many commands fail before it heals
  };

  Ssd(Simulation& simulation, Link& link, Medium& medium, const SsdOptions& options, Random random);

  void set_perst(bool asserted);
  // Stores the cached writes, as an orderly power-off does.
  void store_cache() { cache_.flush(); }
  // Loses a random part of the cached writes (or keeps the given share), and powers up again.
  void power_cut(std::optional<unsigned> keep_percent = std::nullopt);
  // Surprise removal, which is also a power cut.
  void remove();
  void insert();
  // The controller resets itself: it forgets its queues and clears CC and CSTS.
  void reset_controller();
  // The controller stops and sets CSTS.CFS.
  void fail_fatally();
  void set_silence(Silence silence);
  // No I/O command, or no command at all, starts or ends for so long; then the drive carries on.
  // Registers answer meanwhile. Only a power cut ends it early.
  void stall(Time duration, Stall what = Stall::kIo);
  void set_flush_time(Time time) { options_.timing.flush = time; }
  void add_media_error(const MediaError& error) { media_errors_.push_back(error); }
  void clear_media_errors() { media_errors_.clear(); }
  // Posts any entry to a completion queue, filling in only the phase.
  void post_completion(u16 queue, const nvme::Completion& entry);

  // Puts the flash into a steady state, at once: full, with no unused spare space, and in order
  // but for `ranges`.
  void precondition(const std::vector<ScatteredRange>& ranges) { backend_->precondition(ranges); }
  // What so many more blocks would take at the drive's full rate, in its present state.
  [[nodiscard]] Time time_to_read(u64 blocks) const;
  [[nodiscard]] Time time_to_write(u64 blocks, bool scattered) const;
  // Blocks that have a place in the write buffer, and are not yet in flash.
  [[nodiscard]] u64 buffered_blocks() const { return backend_->buffered_blocks(); }
  // The mean over the units or dies.
  [[nodiscard]] Time busy_time() const { return backend_->busy_time(); }

  DmaEngine& dma() { return dma_; }
  Function& function() { return function_; }
  [[nodiscard]] const WriteCache& cache() const { return cache_; }
  [[nodiscard]] const SsdOptions& options() const { return options_; }
  [[nodiscard]] const SsdStatistics& statistics() const { return statistics_; }
  [[nodiscard]] bool ready() const { return csts_ == nvme::kCstsReady; }
  [[nodiscard]] u64 host_memory_size() const { return host_map_.size(); }

  SsdHooks hooks;
  SsdDelays delays;
  u16 temperature = 310;  // kelvin
  u8 critical_warning = 0;

 private:
  static constexpr unsigned kAbortLimit = 4;

  struct SubmissionQueue {
    u64 base = 0;
    u32 size = 0;
    u16 completion_queue = 0;
    u32 tail = 0;
    u32 requested = 0;
    u32 head = 0;
  };
  struct CompletionQueue {
    u64 base = 0;
    u32 size = 0;
    std::optional<u16> vector;
    u32 head = 0;
    u32 tail = 0;
    bool phase = true;
    std::deque<nvme::Completion> waiting;
  };
  struct Job {
    u16 queue = 0;
    nvme::Command command;
    Extents buffer;
    u64 blocks_left = 0;
    u16 status = nvme::kSuccess;
  };
  using JobPtr = std::shared_ptr<Job>;
  using Action = Simulation::Action;
  struct Stalled {
    JobPtr job;
    bool started;
    Action resume;
  };

  // ssd.cpp: the link, registers and queues
  void receive(const Packet& packet) override;
  void link_changed(bool /*up*/) override {}
  void access_bar(const Packet& packet);
  [[nodiscard]] u32 read_register(u64 offset) const;
  void write_register(u64 offset, u32 value);
  void write_cc(u32 value);
  void shut_down();
  [[nodiscard]] Time shutdown_time() const { return options_.timing.flush + delays.shutdown; }
  void ring_doorbell(u64 index, u32 value);
  void restart_link();
  void reset_function();
  void abandon_commands();
  void later(Time delay, Action action);
  void fetch(u16 queue);
  void accept(u16 queue, const nvme::Command& command);
  void start(const JobPtr& job, u16 forced_status);
  void complete(const JobPtr& job, u16 status, u32 result = 0);
  void refuse(const JobPtr& job, u16 status);
  void drain(CompletionQueue& queue);
  void send_interrupts();

  // stall.cpp
  [[nodiscard]] bool stalls(const Job& job) const;
  void resume_stalled();
  void abort(const JobPtr& job);

  // prp.cpp
  void map_buffer(const JobPtr& job, u64 size, const Action& then);
  void walk_prp_list(const JobPtr& job, u64 list, u64 size, const Action& then);
  static Extents slice(const Extents& buffer, u64 offset, u64 size);

  // admin.cpp
  void execute_admin(const JobPtr& job);
  u16 create_completion_queue(const nvme::Command& command);
  u16 create_submission_queue(const nvme::Command& command);
  u16 delete_queue(const nvme::Command& command);
  [[nodiscard]] u16 check_new_queue(const nvme::Command& command, bool exists) const;
  void identify(const JobPtr& job);
  void describe_controller(ByteSpan data) const;
  void describe_namespace(ByteSpan data) const;
  void format(const JobPtr& job);
  void get_log_page(const JobPtr& job);
  void access_feature(const JobPtr& job);
  void set_host_memory(const JobPtr& job);
  void send_data(const JobPtr& job, const Bytes& data);

  // io.cpp
  void execute_io(const JobPtr& job);
  void look_up(const JobPtr& job);
  void start_transfer(const JobPtr& job);
  void read_block(const JobPtr& job, u64 offset, const Extents& buffer, u64 size);
  void write_block(const JobPtr& job, u64 offset, const Extents& buffer);
  void discard(u64 first_sector, u64 count);
  void finish_block(const JobPtr& job);
  void finish_write(const JobPtr& job);
  void deallocate(const JobPtr& job);
  Time schedule_deallocate(u64 ranges, u64 bytes);
  bool hits_media_error(const nvme::Command& command);
  void age_cache();
  [[nodiscard]] u64 sectors() const { return medium_.size() / options_.sector_size; }
  [[nodiscard]] bool in_range(u64 first, u64 count) const {
    return first <= sectors() && count <= sectors() - first;
  }

  Simulation& simulation_;
  Port& port_;
  Medium& medium_;
  SsdOptions options_;
  Random random_;
  Function function_;
  DmaEngine dma_;
  WriteCache cache_;
  HostMap host_map_{dma_};
  SsdStatistics statistics_;
  std::unique_ptr<Backend> backend_;

  bool present_ = true;
  bool perst_ = false;
  u64 link_restarts_ = 0;
  u64 epoch_ = 0;  // events from before a reset find it changed
  Silence silence_ = Silence::kNone;
  std::vector<MediaError> media_errors_;
  Time retry_config_until_ = 0;
  Time io_stalled_until_ = 0;
  Time admin_stalled_until_ = 0;
  Time deallocating_until_ = 0;
  std::optional<u64> formatting_in_;  // this epoch
  std::vector<Stalled> stalled_;
  unsigned open_aborts_ = 0;
  bool needs_shutdown_ = false;

  u32 cc_ = 0;
  u32 csts_ = 0;
  std::array<u32, 5> admin_registers_{};  // AQA, ASQ and ACQ
  std::map<u16, SubmissionQueue> submission_queues_;
  std::map<u16, CompletionQueue> completion_queues_;
  std::map<u8, u32> features_;
  bool aging_ = false;
};

}  // namespace ds

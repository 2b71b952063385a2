#include "host/driver.h"

#include "base/failure.h"

namespace ds {
namespace {

constexpr u32 kAdminEntries = 32;

u64 doorbell_stride(u64 capabilities) { return u64{4} << (capabilities >> 32 & 0xF); }

}  // namespace

Driver::Driver(Simulation& simulation, Link& link, const DriverOptions& options, Random random)
    : options(options), simulation_(simulation), memory_(random), root_(simulation, link, memory_) {
  root_.on_interrupt = [this](unsigned vector) { interrupt(vector); };
}

void Driver::start() {
  configure_function();
  capabilities_ = root_.read32(0, nvme::kCap);
  capabilities_ |= u64{root_.read32(0, nvme::kCap + 4)} << 32;
  disable();
  enable();
  if (controller_.empty() || !options.identify_once) controller_ = identify(nvme::kCnsController);
  const u8 mdts = controller_[nvme::controller::kMdts];
  max_transfer_blocks_ = u64{1} << (mdts == 0 ? 11 : std::min<u8>(mdts, 11));
  enable_retry_delays();
  grant_hmb();
  create_queues();
  io_open_ = true;
  for (Held& held : std::exchange(held_, {})) {
    submit(held.queue, std::move(held.request), std::move(held.done));
  }
}

void Driver::configure_function() {
  root_.wait_for_link();
  root_.assign_bars();
  root_.write_config(root_.find_capability(pci::kExpressId) + pci::kDeviceControl,
                     pci::kPayload256 | pci::kReadRequest512, 2);
  root_.write_config(pci::kCommand, pci::kMemoryEnable | pci::kBusMaster | pci::kIntxDisable, 2);

  const u32 msix = root_.find_capability(pci::kMsixId);
  const u32 table = root_.read_config(msix + 4);
  vectors_ = (root_.read_config(msix + 2, 2) & 0x7FF) + 1;
  for (u32 vector = 0; vector < vectors_; ++vector) {
    const std::array<u32, 4> entry{pci::kInterruptAddress, 0, vector, 0};
    root_.write_bar(table & 7, (table & ~7U) + vector * pci::kMsixEntrySize, bytes_of(entry));
  }
  root_.write_config(msix + 2, pci::kMsixEnable, 2);
}

void Driver::add_queue(u32 entries) {
  const u16 id = queues_.size();
  queues_.push_back(std::make_unique<QueuePair>(simulation_, root_, memory_, id, entries,
                                                doorbell_stride(capabilities_)));
  queues_.back()->on_issue = [this](Time deadline) { watch_until(deadline); };
  queues_.back()->on_failure = [this, id](Request& request, Callback& done, const Response& got) {
    return retry(id, request, done, got);
  };
}

void Driver::enable_retry_delays() {
  if (load<u16>(controller_, nvme::controller::kCrdt) == 0) return;
  Bytes behavior(512);
  behavior[0] = 1;
  require_admin({.opcode = nvme::kSetFeatures, .cdw10 = nvme::kFeatureHostBehavior}, behavior);
}

void Driver::enable() {
  add_queue(kAdminEntries);
  const auto write64 = [this](u64 offset, u64 value) {
    root_.write32(0, offset, static_cast<u32>(value));
    root_.write32(0, offset + 4, value >> 32);
  };
  root_.write32(0, nvme::kAqa, (kAdminEntries - 1) * 0x10001);
  write64(nvme::kAsq, queues_[0]->submissions());
  write64(nvme::kAcq, queues_[0]->completions());
  root_.write32(0, nvme::kCc, nvme::kCcEntrySizes);
  root_.write32(0, nvme::kCc, nvme::kCcEntrySizes | nvme::kCcEnable);
  loan_.renew();
  wait_for_status(nvme::kCstsReady | nvme::kCstsFatal, nvme::kCstsReady, ready_timeout());
  admin_open_ = true;
}

void Driver::create_queues() {
  constexpr u32 kContiguous = 1, kInterrupts = 2;
  const u32 wanted = std::min<u32>(options.io_queues, options.shared_vector ? 64 : vectors_ - 1);
  const u32 granted = require_admin({.opcode = nvme::kSetFeatures,
                                     .cdw10 = nvme::kFeatureQueues,
                                     .cdw11 = (wanted - 1) * 0x10001})
                          .result;
  const u32 count = std::min({wanted, (granted & 0xFFFF) + 1, (granted >> 16) + 1});
  const u32 entries = std::min<u32>(options.queue_entries, (capabilities_ & 0xFFFF) + 1);
  for (u32 id = 1; id <= count; ++id) {
    add_queue(entries);
    require_admin({.opcode = nvme::kCreateCq,
                   .prp1 = queues_[id]->completions(),
                   .cdw10 = (entries - 1) << 16 | id,
                   .cdw11 = u32{vector_of(id)} << 16 | kInterrupts | kContiguous});
    require_admin({.opcode = nvme::kCreateSq,
                   .prp1 = queues_[id]->submissions(),
                   .cdw10 = (entries - 1) << 16 | id,
                   .cdw11 = id << 16 | kContiguous});
  }
}

Time Driver::ready_timeout() const { return ((capabilities_ >> 24 & 0xFF) + 1) * kSecond / 2; }

void Driver::wait_for_status(u32 mask, u32 value, Time limit) {
  const Time start = simulation_.now();
  const u64 last_cycle = simulation_.cycles_run() + options.patience_cycles;
  while (true) {
    const u32 status = root_.read32(0, nvme::kCsts);
    if (status != ~0U && (status & mask) == value) return;
    const Time waited = simulation_.now() - start;
    if (status == ~0U || waited > limit || simulation_.cycles_run() > last_cycle) {
      fail("CSTS is ", hex(status), " after ", waited / kMicrosecond, " us; wanted ", hex(value));
    }
    simulation_.run_for(std::min(waited / 8 + kMicrosecond, kSecond / 2));
  }
}

void Driver::disable() {
  admin_open_ = io_open_ = false;
  root_.write32(0, nvme::kCc, nvme::kCcEntrySizes);
  wait_for_status(nvme::kCstsReady, 0, ready_timeout());
  abandon();
}

void Driver::shut_down() {
  admin_open_ = io_open_ = false;
  root_.write32(0, nvme::kCc, nvme::kCcEntrySizes | nvme::kCcEnable | nvme::kCcShutdown);
  const Time promised = load<u32>(controller_, nvme::controller::kRtd3e) / 1'000'000 * kSecond;
  wait_for_status(nvme::kCstsShutdownMask, nvme::kCstsShutdownDone,
                  std::clamp(promised, 5 * kSecond, 60 * kSecond));
  abandon();
}

void Driver::function_level_reset() {
  const u32 control = root_.find_capability(pci::kExpressId) + pci::kDeviceControl;
  admin_open_ = io_open_ = false;
  root_.write_config(control, pci::kStartFlr, 2);
  abandon();
  simulation_.run_for(100 * kMillisecond);
}

void Driver::abandon() {
  admin_open_ = io_open_ = false;
  hmb_.close();
  loan_.suspend();
  for (const auto& queue : std::exchange(queues_, {})) queue->abort_all();
}

void Driver::reset() {
  disable();
  start();
}

void Driver::allocate_hmb() {
  using namespace nvme::controller;
  const u64 wanted = std::min(options.hmb_limit, load<u32>(controller_, kHmpre) * kBlockSize);
  const u64 chunk = std::max(options.hmb_chunk, load<u32>(controller_, kHmminds) * kBlockSize);
  const u16 max_chunks = load<u16>(controller_, kHmmaxd);
  const u64 size = max_chunks == 0 ? wanted : std::min(wanted, max_chunks * chunk);
  if (size == 0 || size < load<u32>(controller_, kHmmin) * kBlockSize) return;
  hmb_.allocate(size, chunk);
}

void Driver::grant_hmb() {
  constexpr u32 kEnable = 1, kMemoryReturn = 2;
  const bool returning = hmb_size() > 0;
  if (!returning) allocate_hmb();
  if (hmb_size() == 0) return;
  hmb_.open();
  require_admin({.opcode = nvme::kSetFeatures,
                 .cdw10 = nvme::kFeatureHostMemory,
                 .cdw11 = kEnable | (returning ? kMemoryReturn : 0),
                 .cdw12 = static_cast<u32>(hmb_size() / kBlockSize),
                 .cdw13 = static_cast<u32>(hmb_.list()),
                 .cdw14 = static_cast<u32>(hmb_.list() >> 32),
                 .cdw15 = static_cast<u32>(hmb_.chunks().size())});
}

void Driver::withdraw_hmb() {
  require_admin({.opcode = nvme::kSetFeatures, .cdw10 = nvme::kFeatureHostMemory});
  free_hmb();
}

void Driver::interrupt(unsigned vector) {
  for (size_t id = 0; id < queues_.size(); ++id) {
    if (vector_of(id) != vector) continue;
    const u64 before = queues_[id]->completed();
    queues_[id]->poll();
    completions_ += queues_[id]->completed() - before;
  }
}

void Driver::submit(u16 queue, Request request, Callback done) {
  if (request.timeout == 0) {
    const bool is_event = queue == kAdminQueue && request.command.opcode == nvme::kAsyncEvent;
    request.timeout = is_event ? kNever : queue == kAdminQueue ? kAdminTimeout : kIoTimeout;
  }
  if (queue == kAdminQueue ? admin_open_ : io_open_) {
    queues_.at(queue)->submit(std::move(request), std::move(done));
  } else {
    held_.push_back({queue, std::move(request), std::move(done)});
  }
}

void Driver::wait(const std::function<bool()>& done) {
  constexpr Time kLongestQuiet = 10 * kAdminTimeout;
  while (!done()) {
    const u64 seen = completions_;
    const u64 last_cycle = simulation_.cycles_run() + options.patience_cycles;
    const Time start = simulation_.now();
    const auto moved = [&] { return completions_ != seen || (needs_reset_ && io_open_) || done(); };
    simulation_.run_until([&] { return moved() || simulation_.cycles_run() > last_cycle; },
                          kLongestQuiet);
    if (!moved()) {
      fail("no command completed between cycles ", start / kCycle, " and ",
           simulation_.now() / kCycle, describe_in_flight());
    }
    if (needs_reset_ && io_open_) recover();
  }
}

Response Driver::execute(u16 queue, Request request) {
  const auto response = std::make_shared<std::optional<Response>>();
  submit(queue, std::move(request), [response](Response got) { *response = std::move(got); });
  wait([&] { return response->has_value(); });
  return std::move(*response).value_or(Response{});
}

Response Driver::admin(const nvme::Command& command, Bytes data) {
  return execute(kAdminQueue, {.command = command, .data = std::move(data)});
}

Response Driver::require_admin(const nvme::Command& command, Bytes data) {
  Response response = admin(command, std::move(data));
  if (!response.ok()) {
    fail("admin command ", hex(command.opcode), " with cdw10 ", hex(command.cdw10),
         " failed with status ", hex(response.status));
  }
  return response;
}

Bytes Driver::identify(u8 cns, u32 nsid) {
  return require_admin({.opcode = nvme::kIdentify, .nsid = nsid, .cdw10 = cns}, Bytes(kBlockSize))
      .data;
}

Bytes Driver::log_page(u8 page, size_t size) {
  const u32 dwords = size / 4;
  return require_admin({.opcode = nvme::kGetLogPage,
                        .nsid = nvme::kAllNamespaces,
                        .cdw10 = (dwords - 1) << 16 | page},
                       Bytes(size))
      .data;
}

void Driver::scan_namespace() {
  using namespace nvme::name_space;
  blocks_ = 0;
  if (load<u32>(identify(nvme::kCnsActiveList)) != 1) return;
  const Bytes data = identify(nvme::kCnsNamespace, 1);
  sectors_per_block_ = kBlockSize >> data[kLbaf + 4 * (data[kFlbas] & 0xF) + 2];
  blocks_ = load<u64>(data, kNsze) / sectors_per_block_;
}

nvme::Command Driver::io_command(u8 opcode, u64 block, u64 count) const {
  const u64 first = block * sectors_per_block_;
  return {.opcode = opcode,
          .nsid = 1,
          .cdw10 = static_cast<u32>(first),
          .cdw11 = static_cast<u32>(first >> 32),
          .cdw12 = static_cast<u32>(count * sectors_per_block_ - 1)};
}

Request Driver::trim_request(u64 block, u64 count) const {
  const nvme::DatasetRange range{.count = static_cast<u32>(count * sectors_per_block_),
                                 .first = block * sectors_per_block_};
  return {.command = {.opcode = nvme::kDatasetManagement, .nsid = 1, .cdw11 = nvme::kDeallocate},
          .data = Bytes(bytes_of(range).begin(), bytes_of(range).end())};
}

}  // namespace ds

// The SSD's admin commands.
#include "base/failure.h"
#include "ssd/ssd.h"

namespace ds {
namespace {

void store_text(ByteSpan data, size_t offset, size_t width, std::string value, char pad = ' ') {
  value.resize(width, pad);
  std::ranges::copy(value, &data[offset]);
}

std::vector<u32> sector_sizes(const SsdOptions& options) {
  return options.offers_both_sizes ? std::vector<u32>{512, 4096} : std::vector{options.sector_size};
}

u16 queue_id(const nvme::Command& command) { return command.cdw10 & 0xFFFF; }
u32 queue_size(const nvme::Command& command) { return (command.cdw10 >> 16) + 1; }
u64 eui64(u64 serial) { return __builtin_bswap64(0x02D5'D000'0000'0000 ^ serial); }

}  // namespace

void Ssd::execute_admin(const JobPtr& job) {
  const auto conclude = [&](u16 status) {
    status == nvme::kSuccess ? complete(job, status) : refuse(job, status);
  };
  ++statistics_.admin_commands;
  switch (job->command.opcode) {
    case nvme::kCreateCq:
      conclude(create_completion_queue(job->command));
      break;
    case nvme::kCreateSq:
      conclude(create_submission_queue(job->command));
      break;
    case nvme::kDeleteCq:
    case nvme::kDeleteSq:
      conclude(delete_queue(job->command));
      break;
    case nvme::kIdentify:
      identify(job);
      break;
    case nvme::kGetLogPage:
      get_log_page(job);
      break;
    case nvme::kSetFeatures:
    case nvme::kGetFeatures:
      access_feature(job);
      break;
    case nvme::kAbort:
      abort(job);
      break;
    case nvme::kFormatNvm:
      options_.offers_both_sizes ? format(job) : refuse(job, nvme::kInvalidOpcode);
      break;
    case nvme::kAsyncEvent:  // this drive has no events, so the request stays open
      break;
    default:
      refuse(job, nvme::kInvalidOpcode);
  }
}

u16 Ssd::check_new_queue(const nvme::Command& command, bool exists) const {
  const bool contiguous = (command.cdw11 & 1) != 0;
  const bool entry_sizes_set = (cc_ & 0xFF0000) == nvme::kCcEntrySizes;
  if (exists || queue_id(command) > options_.io_queues) return nvme::kInvalidQueueId;
  if (queue_size(command) < 2 || queue_size(command) > options_.max_queue_entries) {
    return nvme::kInvalidQueueSize;
  }
  if (!contiguous || !entry_sizes_set) return nvme::kInvalidField;
  return command.prp1 % kBlockSize == 0 ? nvme::kSuccess : nvme::kPrpOffsetInvalid;
}

u16 Ssd::create_completion_queue(const nvme::Command& command) {
  const u16 status = check_new_queue(command, completion_queues_.contains(queue_id(command)));
  if (status != nvme::kSuccess) return status;
  std::optional<u16> vector;
  if ((command.cdw11 & 2) != 0) vector = command.cdw11 >> 16;
  if (vector >= function_.layout().vectors) return nvme::kInvalidVector;
  completion_queues_[queue_id(command)] = {
      .base = command.prp1, .size = queue_size(command), .vector = vector};
  return nvme::kSuccess;
}

u16 Ssd::create_submission_queue(const nvme::Command& command) {
  const u16 status = check_new_queue(command, submission_queues_.contains(queue_id(command)));
  if (status != nvme::kSuccess) return status;
  const u16 completion_queue = command.cdw11 >> 16;
  if (completion_queue == 0 || !completion_queues_.contains(completion_queue)) {
    return nvme::kCqInvalid;
  }
  submission_queues_[queue_id(command)] = {
      .base = command.prp1, .size = queue_size(command), .completion_queue = completion_queue};
  return nvme::kSuccess;
}

u16 Ssd::delete_queue(const nvme::Command& command) {
  const u16 id = queue_id(command);
  if (id == 0) return nvme::kInvalidQueueId;
  if (command.opcode == nvme::kDeleteSq) {
    return submission_queues_.erase(id) > 0 ? nvme::kSuccess : nvme::kInvalidQueueId;
  }
  for (const auto& [other, queue] : submission_queues_) {
    if (queue.completion_queue == id) return nvme::kInvalidQueueDeletion;
  }
  return completion_queues_.erase(id) > 0 ? nvme::kSuccess : nvme::kInvalidQueueId;
}

void Ssd::identify(const JobPtr& job) {
  constexpr u16 kEui64Descriptor = 8 << 8 | 1;
  const u8 cns = job->command.cdw10;
  const u32 nsid = job->command.nsid;
  Bytes data(kBlockSize);
  if (cns == nvme::kCnsController) {
    describe_controller(data);
  } else if (cns == nvme::kCnsActiveList) {
    if (nsid == 0) store<u32>(data, 0, 1);
  } else if (cns > nvme::kCnsDescriptors) {
    refuse(job, nvme::kInvalidField);
    return;
  } else if (nsid != 1) {
    refuse(job, nvme::kInvalidNamespace);
    return;
  } else if (cns == nvme::kCnsNamespace) {
    describe_namespace(data);
  } else {
    store(data, 0, kEui64Descriptor);
    store(data, 4, eui64(options_.serial));
  }
  if (hooks.on_identify) hooks.on_identify(cns, data);
  send_data(job, data);
}

void Ssd::describe_controller(ByteSpan data) const {
  using namespace nvme::controller;
  constexpr u16 kDatasetManagementAndWriteZeroes = 0xC, kFormatNvm = 2;
  const u16 atomic_sectors = options_.atomic_blocks ? kBlockSize / options_.sector_size : 1;
  store<u32>(data, kVid, function_.layout().vendor * 0x10001U);
  store_text(data, kSn, 20, text("SIMSSD", options_.serial));
  store_text(data, kMn, 40, text("Simulated SSD (", options_.timing.name, ")"));
  store_text(data, kFr, 8, "1.0");
  data[kMdts] = options_.mdts;
  store(data, kVer, read_register(nvme::kVs));
  store<u32>(data, kRtd3e, divide_up(shutdown_time(), kMicrosecond));
  store<u32>(data, kHmpre, options_.host_memory.preferred / kBlockSize);
  store<u32>(data, kHmmin, options_.host_memory.minimum / kBlockSize);
  store<u16>(data, kOacs, options_.offers_both_sizes ? kFormatNvm : 0);
  data[kAcl] = kAbortLimit - 1;
  data[kFrmw] = 3;  // one slot, read-only
  store<u16>(data, kWctemp, 343);
  store<u16>(data, kCctemp, 358);
  data[kSqes] = 0x66;
  data[kCqes] = 0x44;
  store<u32>(data, kNn, 1);
  store<u16>(data, kOncs, options_.discard ? kDatasetManagementAndWriteZeroes : 0);
  data[kVwc] = options_.volatile_cache ? 1 : 0;
  store<u16>(data, kAwun, atomic_sectors - 1);
  store<u16>(data, kAwupf, atomic_sectors - 1);
  store_text(data, kSubnqn, 256, text("nqn.2026-01.invalid.dshield:ssd-", options_.serial), '\0');
}

void Ssd::describe_namespace(ByteSpan data) const {
  using namespace nvme::name_space;
  for (const size_t field : {kNsze, kNcap, kNuse}) store(data, field, sectors());
  data[kDlfeat] = options_.discard ? 1 : 0;  // deallocated sectors read as zeros
  store(data, kEui64, eui64(options_.serial));
  const std::vector<u32> sizes = sector_sizes(options_);
  data[kNlbaf] = sizes.size() - 1;
  for (size_t index = 0; index < sizes.size(); ++index) {
    data[kLbaf + 4 * index + 2] = std::countr_zero(sizes[index]);
    if (sizes[index] == options_.sector_size) data[kFlbas] = index;
  }
}

// One that a reset cuts short leaves the drive erased, with its old sectors.
void Ssd::format(const JobPtr& job) {
  const std::vector<u32> sizes = sector_sizes(options_);
  if (job->command.nsid != 1 && job->command.nsid != nvme::kAllNamespaces) {
    refuse(job, nvme::kInvalidNamespace);
  } else if (job->command.cdw10 >= sizes.size()) {
    refuse(job, nvme::kInvalidFormat);
  } else {
    discard(0, sectors());
    formatting_in_ = epoch_;
    later(options_.timing.flush + delays.format, [this, job, size = sizes[job->command.cdw10]] {
      options_.sector_size = size;
      formatting_in_.reset();
      complete(job, nvme::kSuccess);
    });
  }
}

void Ssd::get_log_page(const JobPtr& job) {
  constexpr u64 kDataUnit = 512'000;
  const nvme::Command& command = job->command;
  const u64 size = 4 * ((u64{command.cdw11 & 0xFFFF} << 16 | command.cdw10 >> 16) + 1);
  Bytes page(512);
  switch (command.cdw10 & 0xFF) {
    case nvme::kLogErrors:
      break;
    case nvme::kLogSmart:
      page[0] = critical_warning;
      store(page, 1, temperature);
      page[3] = 100;  // available spare, and its threshold
      page[4] = 10;
      store(page, 32, divide_up(statistics_.bytes_read, kDataUnit));
      store(page, 48, divide_up(statistics_.bytes_written, kDataUnit));
      store(page, 64, statistics_.reads);
      store(page, 80, statistics_.writes);
      store(page, 112, statistics_.power_cuts + 1);
      store(page, 144, statistics_.unsafe_shutdowns);
      store(page, 160, statistics_.media_errors);
      break;
    case nvme::kLogFirmware:
      page[0] = 1;
      store_text(page, 8, 8, "1.0");
      break;
    default:
      refuse(job, nvme::kInvalidLogPage);
      return;
  }
  if (size > kMiB) {
    refuse(job, nvme::kInvalidField);
    return;
  }
  page.resize(size);
  send_data(job, page);
}

void Ssd::access_feature(const JobPtr& job) {
  const u8 feature = job->command.cdw10;
  const bool is_lba_range_type = feature == 3;
  if (feature == nvme::kFeatureHostMemory && options_.host_memory.preferred > 0) {
    job->command.opcode == nvme::kSetFeatures
        ? set_host_memory(job)
        : complete(job, nvme::kSuccess, host_map_.size() > 0 ? 1 : 0);
  } else if (feature == 0 || feature > nvme::kFeatureAsyncEvents || is_lba_range_type ||
             (feature == nvme::kFeatureWriteCache && !options_.volatile_cache)) {
    refuse(job, nvme::kInvalidField);
  } else if (feature == nvme::kFeatureQueues) {
    complete(job, nvme::kSuccess, (options_.io_queues - 1) * 0x10001U);
  } else if (job->command.opcode == nvme::kGetFeatures) {
    complete(job, nvme::kSuccess, features_[feature]);
  } else {
    features_[feature] = job->command.cdw11;
    complete(job, nvme::kSuccess);
  }
}

void Ssd::set_host_memory(const JobPtr& job) {
  constexpr u64 kDescriptorSize = 16, kMostDescriptors = 4096;
  const nvme::Command& command = job->command;
  const u64 size = command.cdw12 * kBlockSize;
  const Extent list{u64{command.cdw14} << 32 | command.cdw13, command.cdw15 * kDescriptorSize};
  if ((command.cdw11 & 1) == 0) {
    host_map_.release([this, job] { complete(job, nvme::kSuccess); });
  } else if (host_map_.size() > 0) {
    refuse(job, nvme::kCommandSequenceError);
  } else if (size == 0 || size < options_.host_memory.minimum || list.size == 0 ||
             command.cdw15 > kMostDescriptors || list.address % kDescriptorSize != 0) {
    refuse(job, nvme::kInvalidField);
  } else {
    dma_.read_urgently(list, [this, job, size](const std::optional<Bytes>& descriptors) {
      if (!descriptors) {
        refuse(job, nvme::kDataTransferError);
      } else if (host_map_.attach(*descriptors, size)) {
        complete(job, nvme::kSuccess);
      } else {
        refuse(job, nvme::kInvalidField);
      }
    });
  }
}

void Ssd::send_data(const JobPtr& job, const Bytes& data) {
  map_buffer(job, data.size(), [this, job, data] {
    dma_.write(job->buffer, data, [this, job] { complete(job, nvme::kSuccess); });
  });
}

}  // namespace ds

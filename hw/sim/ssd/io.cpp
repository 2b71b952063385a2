// The SSD's I/O commands. Each block of a command moves on its own.
#include "ssd/ssd.h"

namespace ds {

void Ssd::execute_io(const JobPtr& job) {
  const nvme::Command& command = job->command;
  const u64 sector = options_.sector_size;
  const bool is_flush = command.opcode == nvme::kFlush;
  const bool is_transfer = command.opcode == nvme::kRead || command.opcode == nvme::kWrite;
  const bool is_zeroes = command.opcode == nvme::kWriteZeroes && options_.discard;
  const bool is_dataset = command.opcode == nvme::kDatasetManagement && options_.discard;

  if (!is_flush && !is_transfer && !is_zeroes && !is_dataset) {
    refuse(job, nvme::kInvalidOpcode);
  } else if (command.nsid != 1 && !(is_flush && command.nsid == nvme::kAllNamespaces)) {
    refuse(job, nvme::kInvalidNamespace);
  } else if (formatting_in_ == epoch_) {
    refuse(job, nvme::kFormatInProgress);
  } else if (command.flags != 0) {
    refuse(job, nvme::kInvalidField);
  } else if (is_flush) {
    // A Flush covers no write that arrives after it.
    ++statistics_.flushes;
    backend_->flush([this, job, mark = cache_.mark()] {
      cache_.flush(mark);
      complete(job, nvme::kSuccess);
    });
  } else if (is_dataset) {
    const u64 size = ((command.cdw10 & 0xFF) + 1) * sizeof(nvme::DatasetRange);
    map_buffer(job, size, [this, job] { deallocate(job); });
  } else if (!in_range(command.first_lba(), command.lba_count())) {
    refuse(job, nvme::kLbaOutOfRange);
  } else if (is_zeroes) {
    ++statistics_.discards;
    discard(command.first_lba(), command.lba_count());
    later(options_.timing.write, [this, job] { finish_write(job); });
  } else {
    map_buffer(job, command.lba_count() * sector, [this, job] { look_up(job); });
  }
}

// A drive with no DRAM must first fetch the command's part of its map.
void Ssd::look_up(const JobPtr& job) {
  constexpr u64 kEntriesInBlock = kBlockSize / 4;
  const u64 block = job->command.first_lba() * options_.sector_size / kBlockSize;
  if (options_.host_memory.preferred == 0) {
    start_transfer(job);
  } else if (host_map_.size() == 0) {
    ++statistics_.map_misses;
    backend_->read(block / kEntriesInBlock, [this, job] { start_transfer(job); });
  } else {
    ++statistics_.host_memory_accesses;
    host_map_.look_up(block,
                      [this, job](bool intact) { intact ? start_transfer(job) : fail_fatally(); });
  }
}

void Ssd::start_transfer(const JobPtr& job) {
  const nvme::Command& command = job->command;
  const bool is_read = command.opcode == nvme::kRead;
  const u64 start = command.first_lba() * options_.sector_size;
  const u64 size = command.lba_count() * options_.sector_size;
  ++(is_read ? statistics_.reads : statistics_.writes);
  if (hits_media_error(command)) {
    ++statistics_.media_errors;
    const u16 status = is_read ? nvme::kUnrecoveredRead : nvme::kWriteFault;
    later(options_.timing.read, [=, this] { complete(job, status); });
    return;
  }
  (is_read ? statistics_.bytes_read : statistics_.bytes_written) += size;
  job->blocks_left = divide_up(start % kBlockSize + size, kBlockSize);
  for (u64 done = 0; done < size;) {
    const u64 part = std::min(size - done, room_before(kBlockSize, start + done));
    if (is_read) {
      read_block(job, start + done, slice(job->buffer, done, part), part);
    } else {
      write_block(job, start + done, slice(job->buffer, done, part));
    }
    done += part;
  }
}

void Ssd::read_block(const JobPtr& job, u64 offset, const Extents& buffer, u64 size) {
  const auto send = [=, this] {
    Bytes data(size);
    cache_.read(offset, data);
    if (hooks.on_read) hooks.on_read(offset, data);
    dma_.write(buffer, std::move(data), [this, job] { finish_block(job); });
  };
  backend_->read(offset / kBlockSize, send);
}

void Ssd::write_block(const JobPtr& job, u64 offset, const Extents& buffer) {
  const auto arrive = [this, job, offset](std::optional<Bytes> data) {
    Action take;
    if (data) {
      take = [this, offset, bytes = std::move(*data)] {
        cache_.write(offset, bytes);
        age_cache();
        if (hooks.on_write) hooks.on_write(offset, bytes);
      };
    } else {
      job->status = nvme::kDataTransferError;
    }
    backend_->write(offset / kBlockSize, std::move(take), [this, job] { finish_block(job); });
  };
  backend_->make_room([=, this] { dma_.read(buffer, arrive); });
}

void Ssd::discard(u64 first_sector, u64 count) {
  const u64 offset = first_sector * options_.sector_size;
  const u64 size = count * options_.sector_size;
  cache_.discard(offset, size);
  backend_->discard(offset / kBlockSize, size / kBlockSize);
}

void Ssd::finish_block(const JobPtr& job) {
  if (--job->blocks_left > 0) return;
  if (job->status != nvme::kSuccess) {
    refuse(job, job->status);
  } else if (job->command.opcode == nvme::kRead) {
    complete(job, nvme::kSuccess);
  } else {
    finish_write(job);
  }
}

void Ssd::finish_write(const JobPtr& job) {
  const bool fua = (job->command.cdw12 & nvme::kForceUnitAccess) != 0;
  if (fua) ++statistics_.fua_writes;
  if (!fua && (features_[nvme::kFeatureWriteCache] & 1) != 0) {
    complete(job, nvme::kSuccess);
    return;
  }
  backend_->force([this, job] {
    const u64 start = job->command.first_lba() * options_.sector_size;
    const u64 end = start + job->command.lba_count() * options_.sector_size;
    for (u64 block = start / kBlockSize; block * kBlockSize < end; ++block) {
      cache_.flush_block(block);
    }
    complete(job, nvme::kSuccess);
  });
}

void Ssd::deallocate(const JobPtr& job) {
  ++statistics_.discards;
  dma_.read(job->buffer, [this, job](const std::optional<Bytes>& ranges) {
    if (!ranges) {
      refuse(job, nvme::kDataTransferError);
      return;
    }
    u64 bytes = 0;
    for (size_t offset = 0; offset < ranges->size(); offset += sizeof(nvme::DatasetRange)) {
      const auto range = load<nvme::DatasetRange>(*ranges, offset);
      if (!in_range(range.first, range.count)) {
        refuse(job, nvme::kLbaOutOfRange);
        return;
      }
      if ((job->command.cdw11 & nvme::kDeallocate) != 0) {
        discard(range.first, range.count);
        bytes += u64{range.count} * options_.sector_size;
        ++statistics_.deallocated_ranges;
      }
    }
    const Time wait = schedule_deallocate(ranges->size() / sizeof(nvme::DatasetRange), bytes);
    later(options_.timing.write + wait, [this, job] { complete(job, nvme::kSuccess); });
  });
}

// Returns how long it is until this Deallocate, and those before it, are done.
Time Ssd::schedule_deallocate(u64 ranges, u64 bytes) {
  const Time work = delays.deallocate + ranges * delays.deallocate_range +
                    static_cast<Time>(static_cast<double>(bytes) / kGiB *
                                      static_cast<double>(delays.deallocate_gib));
  deallocating_until_ = std::max(deallocating_until_, simulation_.now()) + work;
  const Time wait = deallocating_until_ - simulation_.now();
  if (delays.deallocate_stalls) stall(wait);
  return wait;
}

bool Ssd::hits_media_error(const nvme::Command& command) {
  const u64 first = command.first_lba() * options_.sector_size / kBlockSize;
  const u64 last =
      (command.first_lba() + command.lba_count() - 1) * options_.sector_size / kBlockSize;
  for (MediaError& error : media_errors_) {
    const bool applies = command.opcode == nvme::kRead ? error.reads : error.writes;
    const bool overlaps = last >= error.first_block &&
                          std::max(first, error.first_block) - error.first_block < error.blocks;
    if (applies && overlaps && error.times > 0) {
      --error.times;
      return true;
    }
  }
  return false;
}

// Left alone, the cache empties over some seconds.
void Ssd::age_cache() {
  if (aging_ || cache_.size() == 0) return;
  aging_ = true;
  simulation_.after(500 * kMillisecond, [this] {
    aging_ = false;
    cache_.store_some(divide_up(cache_.size(), 4));
    age_cache();
  });
}

}  // namespace ds

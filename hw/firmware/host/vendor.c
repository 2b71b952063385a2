#include "host/vendor.h"

#include "engine/engine.h"
#include "host/card_status.h"
#include "host/diagnose.h"
#include "host/error_log.h"
#include "host/transfer.h"
#include "ssd/commands.h"
#include "ssd/queues.h"
#include "ssd/sectors.h"
#include "ssd/ssd.h"
#include "volume/growth.h"
#include "volume/key_change.h"
#include "volume/stored_ranges.h"
#include "volume/volume.h"

enum { COUNTER_BYTES = 1024 };

static status_t send_counters(const nvme_command_t* command) {
  for (uint32_t low = 0; low < COUNTER_BYTES / 4; low += 2) {
    do {
      transfer_page[low + 1] = COUNTER_WORDS[low + 1];
      transfer_page[low] = COUNTER_WORDS[low];
    } while (transfer_page[low + 1] != COUNTER_WORDS[low + 1]);
  }
  return transfer_out(command, transfer_page, COUNTER_BYTES, COUNTER_BYTES);
}

static status_t move_header(const nvme_command_t* command) {
  header_place_t place = {command->cdw10, command->cdw11, command->cdw12};
  if (place.copy >= COPIES || place.block >= HEADER_BLOCKS) return STATUS_INVALID_FIELD;
  if (!ssd_is_up()) return STATUS_NO_SSD;
  if (place.drive_blocks == 0) place.drive_blocks = ssd_usable_blocks();
  bool has_end = place.drive_blocks >= MIN_DRIVE_BLOCKS && place.drive_blocks <= ssd.drive.blocks;
  if ((place.copy == COPIES - 1 && !has_end) ||
      header_block(place.copy, place.drive_blocks) + place.block >= ssd.drive.blocks) {
    return STATUS_TOO_SMALL;
  }
  if (command->opcode == VENDOR_READ_HEADER) {
    if (!ssd_read_header(place)) return STATUS_SSD_FAILED;
    return transfer_out(command, SSD_DATA_PAGE, PAGE_BYTES, PAGE_BYTES);
  }
  if (metadata.read_only) return STATUS_WRONG_STATE;
  // The last copy of another size would lie in the middle of the open volume.
  if (place.copy == COPIES - 1 && engine_running() &&
      place.drive_blocks != metadata.superblock.drive_blocks) {
    return STATUS_INVALID_FIELD;
  }
  status_t status = transfer_in(command, SSD_DATA_PAGE, PAGE_BYTES);
  if (status) return status;
  return ssd_write_header(place) ? STATUS_OK : STATUS_SSD_FAILED;
}

static status_t clear_ssd(const nvme_command_t* command) {
  enum { MIB_SHIFT = 8, MOST_DEALLOCATED_MIB = 8192, MOST_OVERWRITTEN_MIB = 256 };
  bool overwrites = command->opcode == VENDOR_OVERWRITE;
  if (!ssd_is_up()) return STATUS_NO_SSD;
  if (engine_running()) return STATUS_WRONG_STATE;
  uint32_t mib = command->cdw11, shift = MIB_SHIFT + ssd.drive.sector_shift;
  uint64_t first = (uint64_t)command->cdw10 << shift;
  if (mib == 0 || mib > (overwrites ? MOST_OVERWRITTEN_MIB : MOST_DEALLOCATED_MIB) ||
      !(overwrites || ssd.drive.discards)) {
    return STATUS_INVALID_FIELD;
  }
  if (first >= ssd.drive.sectors) return STATUS_OK;
  uint64_t left = ssd.drive.sectors - first;
  uint32_t count = left < mib << shift ? (uint32_t)left : mib << shift;
  bool done =
      overwrites ? ssd_overwrite_sectors(first, count) : ssd_deallocate_sectors(first, count);
  bool had_a_header = command->cdw10 <= COPY_DISTANCE >> MIB_SHIFT ||
                      (uint64_t)command->cdw10 + mib >= ssd_usable_blocks() >> MIB_SHIFT;
  return done && (!had_a_header || ssd_find_headers()) ? STATUS_OK : STATUS_SSD_FAILED;
}

static status_t run_with_key(const nvme_command_t* command, status_t (*run)(const unlock_t*)) {
  unlock_t unlock;
  status_t status = transfer_in(command, &unlock, sizeof unlock);
  if (!status && !engine_running()) error_log_forget_bad_blocks();
  if (!status) status = run(&unlock);
  fill_words(&unlock, 0, WORDS_OF(unlock));
  fill_words(&REG(dma_data), 0, 4);
  return status;
}

static status_t send_stored_ranges(const nvme_command_t* command) {
  // Not in transfer_page, which the commands that are answered meanwhile use.
  static stored_ranges_t list;
  status_t status = command->opcode == VENDOR_EARLIER_RANGES
                        ? earlier_ranges(command->cdw10, command->cdw11, &list)
                        : stored_ranges(join_halves(command->cdw10, command->cdw11), &list);
  if (status) return status;
  return transfer_out(command, &list, offsetof(stored_ranges_t, ranges[list.count]), sizeof list);
}

status_t vendor_execute(const nvme_command_t* command) {
  switch (command->opcode) {
    case VENDOR_STATUS:
      return card_status_send(command);
    case VENDOR_COUNTERS:
      return send_counters(command);
    case VENDOR_READ_HEADER:
    case VENDOR_WRITE_HEADER:
      return move_header(command);
    case VENDOR_DEALLOCATE:
    case VENDOR_OVERWRITE:
      return clear_ssd(command);
    case VENDOR_LARGE_SECTORS:
      if (!ssd_is_up()) return STATUS_NO_SSD;
      return engine_running() ? STATUS_WRONG_STATE : ssd_use_large_sectors();
    case VENDOR_FORMAT:
      return run_with_key(command, volume_format);
    case VENDOR_RECOVER:
      return run_with_key(command, volume_recover);
    case VENDOR_START:
      return command->cdw10 > 1 ? STATUS_INVALID_FIELD : volume_start(command->cdw10);
    case VENDOR_SYNC:
      return volume_sync();
    case VENDOR_CHECKPOINT:
      return volume_checkpoint();
    case VENDOR_LOCK:
      return volume_lock();
    case VENDOR_CHANGE_KEY:
      return run_with_key(command, key_change_begin);
    case VENDOR_DROP_KEY:
      return key_change_end();
    case VENDOR_GROW:
      return growth_fill_drive();
    case VENDOR_EARLIER_RANGES:
    case VENDOR_STORED_RANGES:
      return send_stored_ranges(command);
    case VENDOR_CHECK_PATTERN:
    case VENDOR_DIAGNOSE:
      return diagnose_execute(command);
    default:
      return STATUS_INVALID_OPCODE;
  }
}

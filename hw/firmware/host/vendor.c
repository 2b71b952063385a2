#include "host/vendor.h"

#include "engine/engine.h"
#include "hal/bus.h"
#include "host/display.h"
#include "host/transfer.h"
#include "ssd/commands.h"
#include "ssd/queues.h"
#include "ssd/sectors.h"
#include "ssd/ssd.h"
#include "volume/stored_ranges.h"
#include "volume/volume.h"

enum { STATUS_MAGIC = 0x44485344, INTERFACE_VERSION = 1, STATUS_BYTES = 512, COUNTER_BYTES = 1024 };

typedef struct {
  uint32_t magic, version, state, reason, flags, failed_step;
  uint64_t ssd_blocks, volume_blocks;
  uint32_t uuid[4], unlock_id[4];
  uint64_t checkpoint;
  uint32_t anchor_flags, sector_bytes, hmb_kib, rung, host_link, ssd_link;
  uint32_t replayed_records, temperature, rsvd112[4];
  char model[40], serial[20], firmware[8];
} card_status_t;
_Static_assert(offsetof(card_status_t, model) == 128, "the data of Status");

static void describe_ssd(card_status_t* status) {
  const drive_t* drive = &ssd.drive;
  status->ssd_blocks = drive->blocks;
  status->sector_bytes = (uint32_t)PAGE_BYTES >> drive->sector_shift;
  status->temperature = ssd.temperature;
  copy_words(status->model, drive->model, WORDS_OF(drive->model));
  copy_words(status->serial, drive->serial, WORDS_OF(drive->serial));
  copy_words(status->firmware, drive->firmware, WORDS_OF(drive->firmware));
}

static status_t send_status(const nvme_command_t* command) {
  card_status_t* status = transfer_blank(sizeof *status);
  anchor_t anchor = superblock_anchor(&metadata.superblock);
  status->magic = STATUS_MAGIC;
  status->version = INTERFACE_VERSION;
  status->state = volume_state();
  status->reason = volume.reason;
  status->flags = display_flags();
  status->failed_step = ssd.failed_step;
  status->volume_blocks = engine_running() ? metadata.layout.data_blocks : 0;
  copy_words(status->uuid, metadata.superblock.uuid, 4);
  copy_words(status->unlock_id, anchor.unlock_id, 4);
  status->checkpoint = anchor.checkpoint;
  status->anchor_flags = anchor.flags;
  if (status->flags & FLAG_PRO) status->hmb_kib = metadata.hmb_sets * DS_CACHE_WAYS * 4;
  status->rung = metadata.superblock.rung;
  REG(shown_host_link) = status->host_link = bus_link_status(BUS_ENDPOINT);
  REG(shown_ssd_link) = status->ssd_link = bus_link_status(BUS_ROOT_PORT);
  status->replayed_records = metadata.replayed_records;
  if (ssd_is_up()) describe_ssd(status);
  return transfer_out(command, status, sizeof *status, STATUS_BYTES);
}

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
  uint32_t copy = command->cdw10, block = command->cdw11;
  if (copy >= COPIES || block >= HEADER_BLOCKS) return STATUS_INVALID_FIELD;
  if (!ssd_is_up()) return STATUS_NO_SSD;
  if (header_block(copy) + block >= ssd.drive.blocks) return STATUS_TOO_SMALL;
  if (command->opcode == VENDOR_READ_HEADER) {
    if (!ssd_read_header(copy, block)) return STATUS_SSD_FAILED;
    return transfer_out(command, SSD_DATA_PAGE, PAGE_BYTES, PAGE_BYTES);
  }
  status_t status = transfer_in(command, SSD_DATA_PAGE, PAGE_BYTES);
  if (status) return status;
  return ssd_write_header(copy, block) ? STATUS_OK : STATUS_SSD_FAILED;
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
  bool had_a_header = command->cdw10 <= header_block(COPIES - 1) >> MIB_SHIFT;
  return done && (!had_a_header || ssd_find_headers()) ? STATUS_OK : STATUS_SSD_FAILED;
}

static status_t run_with_key(const nvme_command_t* command, status_t (*run)(const unlock_t*)) {
  unlock_t unlock;
  status_t status = transfer_in(command, &unlock, sizeof unlock);
  if (!status) status = run(&unlock);
  fill_words(&unlock, 0, WORDS_OF(unlock));
  fill_words(&REG(dma_data), 0, 4);
  return status;
}

static status_t send_stored_ranges(const nvme_command_t* command) {
  const stored_ranges_t* list = STORED_RANGES;
  status_t status = stored_ranges(join_halves(command->cdw10, command->cdw11));
  if (status) return status;
  return transfer_out(command, list, offsetof(stored_ranges_t, ranges[list->count]), sizeof *list);
}

status_t vendor_execute(const nvme_command_t* command) {
  switch (command->opcode) {
    case VENDOR_STATUS:
      return send_status(command);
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
    case VENDOR_CHECKPOINT:
      return volume_checkpoint();
    case VENDOR_LOCK:
      return volume_lock();
    case VENDOR_STORED_RANGES:
      return send_stored_ranges(command);
    default:
      return STATUS_INVALID_OPCODE;
  }
}

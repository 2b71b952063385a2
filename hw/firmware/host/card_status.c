#include "host/card_status.h"

#include "engine/engine.h"
#include "hal/bus.h"
#include "host/display.h"
#include "host/error_log.h"
#include "host/transfer.h"
#include "metadata/host_buffer.h"
#include "metadata/table.h"
#include "ssd/bad_blocks.h"
#include "ssd/ssd.h"
#include "volume/volume.h"

enum { STATUS_MAGIC = 0x44485344, INTERFACE_VERSION = 1, STATUS_BYTES = 512 };

typedef struct {
  uint32_t magic, version, state, reason, flags, failed_step;
  uint64_t ssd_blocks, volume_blocks;
  uint32_t uuid[4], unlock_id[4];
  uint64_t place;
  uint32_t anchor_flags, sector_bytes, table_kib, rung, host_link, ssd_link;
  uint32_t replayed_records, temperature, format_version, replay_done, replay_total, rsvd124;
  char model[40], serial[20], firmware[8];
  uint32_t rsvd196, bad_blocks, mended, unwritable_blocks;
  uint32_t table_leaves, volume_leaves, table_is_lent, damage_kind, rsvd228;
  uint64_t damage_position;
  uint32_t key_label, resealed;
  uint64_t drive_blocks;
  uint32_t first_unwritable[16];
} card_status_t;
_Static_assert(offsetof(card_status_t, model) == 128, "the data of Status");
_Static_assert(offsetof(card_status_t, first_unwritable) == 256, "the data of Status");

static void describe_ssd(card_status_t* status) {
  const drive_t* drive = &ssd.drive;
  status->ssd_blocks = drive->blocks;
  status->sector_bytes = (uint32_t)PAGE_BYTES >> drive->sector_shift;
  status->temperature = ssd.temperature;
  copy_words(status->model, drive->model, WORDS_OF(drive->model));
  copy_words(status->serial, drive->serial, WORDS_OF(drive->serial));
  copy_words(status->firmware, drive->firmware, WORDS_OF(drive->firmware));
}

static void describe_volume(card_status_t* status) {
  anchor_t anchor = volume_anchor();
  copy_words(status->uuid, metadata.superblock.uuid, 4);
  copy_words(status->unlock_id, anchor.unlock_id, 4);
  status->place = anchor.place;
  status->anchor_flags = anchor.flags;
  status->rung = metadata.superblock.rung;
  status->key_label = metadata.superblock.key_label;
  status->resealed = metadata.resealed;
  status->drive_blocks = metadata.superblock.drive_blocks;
  status->replayed_records = metadata.replayed_records;
  status->replay_done = metadata.progress.done;
  status->replay_total = metadata.progress.total;
  if (engine_running()) {
    status->volume_blocks = metadata.layout.data_blocks;
    status->volume_leaves = metadata.layout.data_blocks / ENTRIES_PER_NODE;
  }
  if (status->flags & FLAG_PRO) {
    status->table_leaves = metadata.table_lines;
    status->table_kib = table_pages(metadata.table_lines) * (PAGE_BYTES / 1024);
    status->table_is_lent = hmb_is_lent();
  }
}

static void describe_faults(card_status_t* status) {
  const block_set_t* unwritable = ssd_unwritable();
  status->bad_blocks = error_log_bad_blocks();
  status->mended = metadata.mended;
  status->unwritable_blocks = unwritable->count;
  copy_words(status->first_unwritable, unwritable->first, COUNT_OF(status->first_unwritable));
  status->damage_kind = metadata.damage.kind;
  status->damage_position = metadata.damage.position;
}

status_t card_status_send(const nvme_command_t* command) {
  card_status_t* status = transfer_blank(sizeof *status);
  status->magic = STATUS_MAGIC;
  status->version = INTERFACE_VERSION;
  status->format_version = FORMAT_VERSION;
  status->state = volume_state();
  status->reason = volume.reason;
  status->flags = display_flags();
  status->failed_step = ssd.failed_step;
  REG(shown_host_link) = status->host_link = bus_link_status(BUS_ENDPOINT);
  REG(shown_ssd_link) = status->ssd_link = bus_link_status(BUS_ROOT_PORT);
  describe_volume(status);
  describe_faults(status);
  if (ssd_is_up()) describe_ssd(status);
  return transfer_out(command, status, sizeof *status, STATUS_BYTES);
}

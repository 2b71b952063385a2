#include "host/logs.h"

#include "base/version.h"
#include "hal/hardware.h"
#include "host/error_log.h"
#include "host/events.h"
#include "host/transfer.h"
#include "ssd/commands.h"
#include "volume/volume.h"

// Each of these builds its page in transfer_page, and returns its size.

static uint32_t build_smart(void) {
  enum { DEFINED_WARNINGS = 0x3F };
  nvme_smart_t* smart = (nvme_smart_t*)transfer_page;
  if (!ssd_read_smart(smart)) {
    transfer_blank(sizeof *smart);
    smart->critical_warning = NVME_WARNING_RELIABILITY;
  }
  smart->critical_warning &= DEFINED_WARNINGS;
  if (volume_state() == STATE_READ_ONLY && !metadata.read_only) {
    smart->critical_warning |= NVME_WARNING_READ_ONLY;
  }
  // The media errors are the SSD's alone. A block that is not authentic is in the error log.
  smart->error_log_entries[0] = error_log_count();
  smart->error_log_entries[1] = 0;
  return sizeof *smart;
}

static uint32_t build_firmware_slots(void) {
  enum { BYTES = 512, FIRST_SLOT = 8 };
  uint8_t* page = transfer_blank(BYTES);
  page[0] = 1;
  copy_bytes(page + FIRST_SLOT, FIRMWARE_REVISION, 8);
  return BYTES;
}

static uint32_t build_changed_namespaces(void) {
  transfer_blank(PAGE_BYTES);
  if (events_namespace_changed()) transfer_page[0] = NSID;
  return PAGE_BYTES;
}

static uint32_t build_effects(void) {
  enum { SUPPORTED = 1, CHANGES_DATA = 2, CHANGES_NAMESPACES = 4 | 8, IO = 256 };
  static const uint8_t ADMIN[] = {
      NVME_DELETE_SQ,    NVME_CREATE_SQ,       NVME_GET_LOG_PAGE,   NVME_DELETE_CQ,
      NVME_CREATE_CQ,    NVME_IDENTIFY,        NVME_ABORT,          NVME_SET_FEATURES,
      NVME_GET_FEATURES, NVME_ASYNC_EVENT,     VENDOR_STATUS,       VENDOR_COUNTERS,
      VENDOR_FORMAT,     VENDOR_READ_HEADER,   VENDOR_WRITE_HEADER, VENDOR_RECOVER,
      VENDOR_CHECKPOINT, VENDOR_STORED_RANGES, VENDOR_DEALLOCATE,   VENDOR_OVERWRITE};
  uint32_t* effects = transfer_blank(PAGE_BYTES);
  for (size_t i = 0; i < COUNT_OF(ADMIN); i++) effects[ADMIN[i]] = SUPPORTED;
  effects[VENDOR_LARGE_SECTORS] = effects[VENDOR_GROW] = SUPPORTED;
  effects[VENDOR_CHECK_PATTERN] = effects[VENDOR_DIAGNOSE] = SUPPORTED;
  effects[VENDOR_CHANGE_KEY] = effects[VENDOR_EARLIER_RANGES] = effects[VENDOR_DROP_KEY] =
      effects[IO + VENDOR_RESEAL] = SUPPORTED;
  effects[VENDOR_START] = effects[VENDOR_LOCK] = SUPPORTED | CHANGES_NAMESPACES;
  effects[IO + NVME_FLUSH] = effects[IO + NVME_READ] = SUPPORTED;
  effects[IO + NVME_WRITE] = effects[IO + NVME_WRITE_ZEROES] = effects[IO + NVME_DSM] =
      SUPPORTED | CHANGES_DATA;
  if (board_has_dram()) {
    effects[IO + VENDOR_LOAD] = SUPPORTED;
    effects[IO + VENDOR_STORE] = SUPPORTED | CHANGES_DATA;
  }
  return PAGE_BYTES;
}

status_t logs_get_page(const nvme_command_t* command) {
  enum { RETAIN_EVENT = 1 << 15 };
  static uint32_t (*const BUILDERS[])(void) = {
      [NVME_LOG_ERRORS] = error_log_build,
      [NVME_LOG_SMART] = build_smart,
      [NVME_LOG_FIRMWARE] = build_firmware_slots,
      [NVME_LOG_CHANGED_NAMESPACES] = build_changed_namespaces,
      [NVME_LOG_EFFECTS] = build_effects,
  };
  uint32_t page = command->cdw10 & 0xFF, offset = command->cdw12;
  uint32_t last_word = command->cdw11 << 16 | command->cdw10 >> 16;
  if (page >= COUNT_OF(BUILDERS) || !BUILDERS[page]) return STATUS_INVALID_LOG_PAGE;
  if (last_word >= MAX_TRANSFER_BYTES / 4 || offset % 4 || command->cdw13) {
    return STATUS_INVALID_FIELD;
  }
  uint32_t size = BUILDERS[page]();
  if (offset >= size) return STATUS_INVALID_FIELD;
  status_t status =
      transfer_out(command, transfer_page + offset / 4, size - offset, 4 * (last_word + 1));
  if (!status && !(command->cdw10 & RETAIN_EVENT)) events_acknowledge(page);
  return status;
}

#include "host/identify.h"

#include "base/version.h"
#include "hal/hardware.h"
#include "host/controller.h"
#include "host/error_log.h"
#include "host/events.h"
#include "host/features.h"
#include "host/hmb.h"
#include "host/transfer.h"
#include "metadata/host_buffer.h"
#include "volume/volume.h"

enum { VENDOR_ID = 0x1234 };

static void put_text(char* field, size_t size, const char* text) {
  for (size_t i = 0; i < size; i++) field[i] = *text ? *text++ : ' ';
}

static void put_hex(char* field, uint32_t value) {
  for (int i = 7; i >= 0; i--, value >>= 4) field[i] = "0123456789abcdef"[value & 15];
}

// A UUID of version 8, with the serial number at its two ends.
static void put_subsystem_name(char* field) {
  static const char NAME[] = "nqn.2014-08.org.nvmexpress:uuid:........-d5d1-8000-8000-0000........";
  copy_bytes(field, NAME, sizeof NAME);
  put_hex(field + 32, REG(serial[1]));
  put_hex(field + sizeof NAME - 9, REG(serial[0]));
}

static status_t identify_controller(const nvme_command_t* command) {
  enum { SUBNQN = 768, POWER_STATES = 2048, FILLED = POWER_STATES + 4, CENTIWATTS = 2500 };
  nvme_controller_t* identity = transfer_blank(FILLED);
  identity->vid = identity->ssvid = VENDOR_ID;
  put_text(identity->sn, sizeof identity->sn, "");
  put_hex(identity->sn, REG(serial[1]));
  put_hex(identity->sn + 8, REG(serial[0]));
  put_text(identity->mn, sizeof identity->mn, DS_LAB ? "D-Shield LAB (not secure)" : "D-Shield");
  put_text(identity->fr, sizeof identity->fr, FIRMWARE_REVISION);
  identity->mdts = __builtin_ctz(MAX_TRANSFER_BYTES / PAGE_BYTES);
  identity->ver = 0x10400;
  identity->rtd3e = SHUTDOWN_SECONDS * 1000 * 1000;
  identity->oaes = NOTIFY_NAMESPACES;
  identity->cntrltype = 1;  // I/O controller.
  identity->crdt[0] = RETRY_DELAY_MS / 100;
  identity->acl = 3;
  identity->aerl = MAX_EVENT_REQUESTS - 1;
  identity->frmw = 1 << 1 | 1;      // One slot, read-only.
  identity->lpa = 1 << 2 | 1 << 1;  // Offsets, and the effects log.
  identity->elpe = ERROR_LOG_ENTRIES - 1;
  identity->wctemp = WARNING_KELVIN;
  identity->cctemp = CRITICAL_KELVIN;
  identity->hmpre = hmb_preferred_pages();
  identity->hmmin = HMB_PAGES_PER_MIB;
  identity->hmmaxd = HMB_CHUNKS;
  identity->sqes = 0x66;
  identity->cqes = 0x44;
  identity->nn = NSID;
  identity->oncs = NVME_ONCS_DSM | NVME_ONCS_WRITE_ZEROES | NVME_ONCS_SELECT;
  // RULE 4: a write completes in the buffer, so the host must send Flush and FUA.
  identity->vwc = 3 << 1 | 1;
  put_subsystem_name((char*)transfer_page + SUBNQN);
  transfer_page[POWER_STATES / 4] = CENTIWATTS;
  return transfer_out(command, identity, FILLED, PAGE_BYTES);
}

// With ONCS as it is these are advice, and larger commands work too.
static status_t identify_limits(const nvme_command_t* command) {
  static const nvme_limits_t LIMITS = {
      .wzsl = 16,  // All that the command can express: 256 MiB.
      .dmrl = 252,
      .dmrsl = 1 << 20,  // 4 GiB, which keeps one Deallocate on the SSD short.
  };
  bool nvm_command_set = command->cdw11 >> 24 == 0;
  if (!nvm_command_set) return STATUS_INVALID_FIELD;
  return transfer_out(command, &LIMITS, sizeof LIMITS, PAGE_BYTES);
}

static status_t identify_namespace(const nvme_command_t* command) {
  enum { READS_ZEROS = 1, WRITE_ZEROES_DEALLOCATES = 1 << 3, WRITE_PROTECTED = 1 };
  nvme_namespace_t* identity = transfer_blank(sizeof *identity);
  if (volume.attached) {
    identity->nsze = identity->ncap = identity->nuse = metadata.layout.data_blocks;
    identity->dlfeat = metadata_has_tree() ? READS_ZEROS | WRITE_ZEROES_DEALLOCATES : 0;
    identity->nsattr = metadata.read_only ? WRITE_PROTECTED : 0;
    identity->lbaf[0].lbads = 12;
  }
  return transfer_out(command, identity, sizeof *identity, PAGE_BYTES);
}

static status_t describe_namespace(const nvme_command_t* command) {
  enum { UUID_OF_16_BYTES = 16 << 8 | 3 };
  if (!volume.attached) return STATUS_INVALID_FIELD;
  uint32_t descriptor[5] = {UUID_OF_16_BYTES};
  copy_words(descriptor + 1, metadata.superblock.uuid, 4);
  return transfer_out(command, descriptor, sizeof descriptor, PAGE_BYTES);
}

status_t identify_execute(const nvme_command_t* command) {
  switch (command->cdw10 & 0xFF) {
    case NVME_CNS_CONTROLLER:
      return identify_controller(command);
    case NVME_CNS_COMMAND_SET_CONTROLLER:
      return identify_limits(command);
    case NVME_CNS_NAMESPACE:
      return command->nsid == NSID ? identify_namespace(command) : STATUS_INVALID_NAMESPACE;
    case NVME_CNS_DESCRIPTORS:
      return command->nsid == NSID ? describe_namespace(command) : STATUS_INVALID_NAMESPACE;
    case NVME_CNS_ACTIVE_LIST: {
      if (command->nsid >= NVME_ALL_NAMESPACES - 1) return STATUS_INVALID_NAMESPACE;
      uint32_t active = volume.attached && command->nsid < NSID ? NSID : 0;
      return transfer_out(command, &active, sizeof active, PAGE_BYTES);
    }
    default:
      return STATUS_INVALID_FIELD;
  }
}

#include "parse/drive.h"

#include "base/words.h"

// The admin queue pair, the data path's and the firmware's.
enum { DOORBELLS = 6 };
#define MAX_SECTORS (1ull << 48)

bool drive_parse_capabilities(drive_t* drive, uint64_t cap, uint32_t bar_bytes) {
  uint32_t low = low_half(cap), high = high_half(cap);
  uint32_t mqes = low & 0xFFFF;
  bool nvm_commands = high >> 5 & 1;
  bool small_pages = (high >> 16 & 15) == 0;
  drive->queue_entries = min_u32(mqes + 1, MAX_SSD_QUEUE_ENTRIES);
  drive->ready_half_seconds = (low >> 24) + 1;
  drive->doorbell_stride = 4u << (high & 15);
  return mqes != 0 && nvm_commands && small_pages &&
         NVME_REG_DOORBELLS + DOORBELLS * drive->doorbell_stride <= bar_bytes;
}

static void copy_printable(char* to, const char* from, size_t count) {
  for (size_t i = 0; i < count; i++) {
    uint8_t character = (uint8_t)from[i];
    if (character < ' ' || character > '~') character = character ? '?' : ' ';
    to[i] = (char)character;
  }
}

static bool allows_entry_size(uint8_t limits, uint32_t log2_bytes) {
  return (limits & 15u) <= log2_bytes && log2_bytes <= (limits >> 4u);
}

bool drive_parse_controller(drive_t* drive, const nvme_controller_t* identity) {
  copy_printable(drive->model, identity->mn, sizeof drive->model);
  copy_printable(drive->serial, identity->sn, sizeof drive->serial);
  copy_printable(drive->firmware, identity->fr, sizeof drive->firmware);
  uint32_t mdts = identity->mdts;
  drive->merged_blocks = mdts == 0 || mdts > 5 ? MAX_MERGED_BLOCKS : 1u << mdts;
  drive->atomic_sectors = identity->awupf + 1u;
  drive->discards = identity->oncs & NVME_ONCS_DSM;
  drive->writes_zeroes = identity->oncs & NVME_ONCS_WRITE_ZEROES;
  enum { OACS_FORMAT = 1 << 1, FNA_ALL_NAMESPACES = 1 << 0 };
  drive->can_format = identity->oacs & OACS_FORMAT;
  drive->formats_all_namespaces = (identity->fna & FNA_ALL_NAMESPACES) && identity->nn > 1;
  drive->wants_memory = identity->hmpre != 0;
  return identity->nn != 0 && allows_entry_size(identity->sqes, 6) &&
         allows_entry_size(identity->cqes, 4);
}

static bool writes_blocks_atomically(const drive_t* drive, const nvme_namespace_t* identity) {
  enum { OWN_ATOMIC_UNITS = 1 << 1 };
  uint32_t sectors = 1u << drive->sector_shift;
  if (!(identity->nsfeat & OWN_ATOMIC_UNITS)) return drive->atomic_sectors >= sectors;
  uint32_t unit = identity->nawupf ? identity->nawupf + 1u : drive->atomic_sectors;
  bool boundaries_fit =
      identity->nabspf == 0 || ((identity->nabo | (identity->nabspf + 1u)) & (sectors - 1)) == 0;
  return unit >= sectors && boundaries_fit;
}

// The fastest format with 4096-byte sectors and no metadata.
static bool find_large_sectors(drive_t* drive, const nvme_namespace_t* identity) {
  enum { FORMATS = 16, SLOWEST = 3 };
  uint32_t best = SLOWEST + 1;
  for (uint8_t format = 0; format <= identity->nlbaf && format < FORMATS; format++) {
    uint32_t slowness = identity->lbaf[format].rp & SLOWEST;
    if (identity->lbaf[format].lbads == 12 && identity->lbaf[format].ms == 0 && slowness < best) {
      best = slowness;
      drive->large_sector_format = format;
    }
  }
  return best <= SLOWEST;
}

bool drive_parse_namespace(drive_t* drive, const nvme_namespace_t* identity) {
  enum { FORMAT_INDEX_HIGH = 3 << 5, PROTECTION_TYPE = 7 };
  uint32_t format = identity->flbas & 15u;
  if (format > identity->nlbaf || (identity->flbas & FORMAT_INDEX_HIGH)) return false;
  uint32_t lbads = identity->lbaf[format].lbads;
  if (lbads != 9 && lbads != 12) return false;
  if (identity->lbaf[format].ms != 0 || (identity->dps & PROTECTION_TYPE)) return false;
  if (identity->nsze == 0 || identity->nsze > MAX_SECTORS) return false;

  drive->sector_shift = 12 - lbads;
  drive->sectors = identity->nsze;
  drive->blocks = identity->nsze >> drive->sector_shift;
  drive->offers_large_sectors =
      lbads == 9 && drive->can_format && find_large_sectors(drive, identity);
  drive->atomic_blocks = writes_blocks_atomically(drive, identity);
  return true;
}

// FNV-1a.
static uint32_t hash_text(uint32_t hash, const char* text, size_t length) {
  for (size_t i = 0; i < length; i++) hash = (hash ^ (uint8_t)text[i]) * 16777619u;
  return hash;
}

uint32_t drive_fingerprint(const drive_t* drive) {
  uint32_t hash = hash_text(2166136261u, drive->model, sizeof drive->model);
  return hash_text(hash, drive->serial, sizeof drive->serial) | 1;
}

// The superblock, and what the host must show to open it (docs/format.md).
#pragma once

#include "base/nvme.h"
#include "parse/layout.h"

// Lab rungs: each adds one protection to the one before. A real volume has RUNG_REAL.
enum { RUNG_REAL, RUNG_RELAY, RUNG_ENCRYPTION, RUNG_AUTHENTICATION, RUNG_FRESHNESS, RUNG_ALL };

enum {
  UNLOCK_HAS_ANCHOR = 1 << 0,
  UNLOCK_ACCEPT_ROLLBACK = 1 << 1,
  UNLOCK_NEEDS_ANCHOR = 1 << 2,
  UNLOCK_ASSUME_ATOMIC = 1 << 3,
  UNLOCK_HAS_EARLIER_KEY = 1 << 4,
  UNLOCK_READ_ONLY = 1 << 5,
  UNLOCK_HAS_HOST_ANCHOR = 1 << 7,
  UNLOCK_KNOWN_FLAGS = 0xBF,
};

// The data of Format, Recover and Change Key.
typedef struct {
  uint32_t key[8];
  uint32_t nonce_seed[4];
  uint32_t id_seed[4];
  uint32_t uuid[4];
  uint64_t drive_blocks;
  uint32_t flags;
  uint32_t rung;
  anchor_t anchor;
  uint32_t earlier_key[8];
  uint32_t key_label;
  uint32_t reserved[15];
  anchor_t host_anchor;
} unlock_t;
_Static_assert(sizeof(unlock_t) == 256, "the parameters of Format and Recover");

// Newest first.
typedef struct {
  past_unlock_t unlocks[HISTORY_UNLOCKS];
} history_t;

// The used part of a superblock on the drive.
typedef union {
  struct {
    superblock_t superblock;
    history_t history;
  };
  old_superblock_t format_1;
} stored_superblock_t;

// The superblock of an empty volume before its first checkpoint.
void superblock_init(superblock_t* superblock, const unlock_t* unlock);
// Whether an authentic superblock belongs to this volume, and to a format that we know.
status_t superblock_check(const stored_superblock_t* stored, const unlock_t* unlock);
bool superblock_is_newer(const superblock_t* superblock, const superblock_t* than);
// Says in today's fields what one of format 1 says. Its version stays 1.
void superblock_from_format_1(superblock_t* superblock, history_t* history,
                              const old_superblock_t* old);

void history_add(history_t* history, const uint32_t unlock_id[4], uint64_t reached);
// Whether a drive whose log ends at `end` is as new as the anchor.
status_t anchor_check(const anchor_t* anchor, const superblock_t* superblock,
                      const history_t* history, uint64_t end);

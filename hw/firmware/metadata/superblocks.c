#include "metadata/superblocks.h"

#include "base/words.h"
#include "metadata/metadata.h"

#define IN_SCRATCH ((stored_superblock_t*)SCRATCH_PAGE)

enum { FORMAT_1_COPIES = 2 };
// A copy that a power cut lost, or that cannot be read just now, may be one generation ahead.
enum { LEAP = 2 };

// A copy is BEHIND after a power cut, which is no damage.
static enum { CURRENT, BEHIND, BAD } health[COPIES];
static bool leap_is_owed;

block_t superblock_copy(uint32_t copy, uint64_t drive_blocks) {
  return (block_t){.kind = KIND_SUPERBLOCK,
                   .address = superblock_block(copy, low_half(drive_blocks)),
                   .position = copy};
}

static status_t read_copy(uint32_t copy, const unlock_t* unlock) {
  block_outcome_t outcome = engine_open(superblock_copy(copy, unlock->drive_blocks));
  if (outcome == BLOCK_SSD_ERROR) return STATUS_SSD_FAILED;
  return outcome == BLOCK_GOOD ? superblock_check(IN_SCRATCH, unlock) : STATUS_NO_SUPERBLOCK;
}

static void take_from_scratch(old_superblock_t* old) {
  if (IN_SCRATCH->superblock.version == 1) {
    copy_words(old, IN_SCRATCH, WORDS_OF(*old));
    superblock_from_format_1(&metadata.superblock, &metadata.history, old);
  } else {
    copy_words(&metadata.superblock, &IN_SCRATCH->superblock, WORDS_OF(metadata.superblock));
    copy_words(&metadata.history, &IN_SCRATCH->history, WORDS_OF(metadata.history));
  }
  metadata.mended = metadata.superblock.mended;
}

status_t superblocks_choose(const unlock_t* unlock, old_superblock_t* old) {
  struct {
    uint32_t version;
    uint64_t generation;
  } found[COPIES] = {0};
  status_t refusal = STATUS_NO_SUPERBLOCK;
  for (uint32_t copy = 0; copy < COPIES; copy++) {
    status_t status = read_copy(copy, unlock);
    if (status == STATUS_NEWER_VERSION || status == STATUS_LAB_MISMATCH) return status;
    if (status == STATUS_SSD_FAILED && refusal) refusal = status;
    if (status) continue;
    found[copy].version = IN_SCRATCH->superblock.version;
    found[copy].generation = IN_SCRATCH->superblock.generation;
    if (refusal || superblock_is_newer(&IN_SCRATCH->superblock, &metadata.superblock)) {
      take_from_scratch(old);
    }
    refusal = STATUS_OK;
  }

  const superblock_t* best = &metadata.superblock;
  for (uint32_t copy = 0; copy < COPIES; copy++) {
    uint64_t lag = best->generation - found[copy].generation;
    if (best->version == 1 && copy >= FORMAT_1_COPIES) {
      health[copy] = CURRENT;
    } else if (found[copy].version == 0 || lag > LEAP) {
      health[copy] = BAD;
    } else {
      health[copy] = lag == 0 && found[copy].version == best->version ? CURRENT : BEHIND;
    }
  }
  leap_is_owed = true;
  return refusal;
}

bool superblocks_differ(void) { return health[0] || health[1] || health[2]; }

void superblocks_forget(void) {
  health[0] = health[1] = health[2] = CURRENT;
  // A new volume has no earlier writes to outrank, but a migration may.
  leap_is_owed = metadata.superblock.version == 1;
}

// RULE 8: one after the other, so that a power cut can tear only one, and never the last good one.
static bool store_scratch(uint32_t copies) {
  uint32_t order[COPIES], count = 0, failures = 0;
  for (int worst = BAD; worst >= CURRENT; worst--) {
    for (uint32_t copy = 0; copy < copies; copy++) {
      if ((int)health[copy] == worst) order[count++] = copy;
    }
  }
  for (uint32_t turn = 0; turn < count && failures < 2; turn++) {
    uint32_t copy = order[turn];
    bool stored = engine_seal(superblock_copy(copy, IN_SCRATCH->superblock.drive_blocks));
    if (stored && health[copy] == BAD) metadata.mended++;
    health[copy] = stored ? CURRENT : BAD;
    failures += !stored;
  }
  return failures < 2 && !engine_frozen();
}

bool superblocks_store(const superblock_t* superblock) {
  copy_words(&IN_SCRATCH->superblock, superblock, WORDS_OF(*superblock));
  copy_words(&IN_SCRATCH->history, &metadata.history, WORDS_OF(metadata.history));
  fill_words(IN_SCRATCH + 1, 0, PAGE_WORDS - WORDS_OF(*IN_SCRATCH));
  return store_scratch(COPIES);
}

// RULE 8: a superblock that a power cut lost can come back as a stale block, and must not count
// then: the slots that it names have been written again since.
bool superblocks_outrank(void) {
  if (!leap_is_owed || metadata.superblock.version == 1) return true;
  leap_is_owed = false;
  // If all are alike, only a write to the first copy can have been lost, so another goes first.
  if (!superblocks_differ()) health[COPIES - 1] = BEHIND;
  metadata.superblock.generation += LEAP;
  return superblocks_store(&metadata.superblock);
}

bool superblocks_store_format_1(const old_superblock_t* old) {
  fill_words(SCRATCH_PAGE, 0, PAGE_WORDS);
  copy_words(SCRATCH_PAGE, old, WORDS_OF(*old));
  return store_scratch(FORMAT_1_COPIES);
}

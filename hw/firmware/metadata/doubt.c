#include "metadata/doubt.h"

#include "hal/background.h"
#include "metadata/metadata.h"
#include "metadata/superblocks.h"

#define BURST_TIME SECONDS(60)
enum { MOST_IN_A_BURST = 16 };

static uint32_t losses, lost[MOST_IN_A_BURST];
static deadline_t burst_began;

void doubt_pause(uint32_t attempt) {
  deadline_t end = after(MILLISECONDS(attempt * attempt));
  while (!expired(end)) doze(0, end);
}

bool doubt_drive_works(void) {
  static const entry_t IN_ITS_TRAILER;
  for (uint32_t copy = 0; copy < COPIES; copy++) {
    block_t block = superblock_copy(copy, metadata.superblock.drive_blocks);
    if (engine_check(block, &IN_ITS_TRAILER) == BLOCK_GOOD) return true;
  }
  return false;
}

bool doubt_allows_loss(uint32_t address) {
  if (losses == 0 || since(burst_began) >= BURST_TIME) {
    losses = 0;
    burst_began = after(0);
  }
  for (uint32_t i = 0; i < losses; i++) {
    if (lost[i] == address) return true;
  }
  if (losses == MOST_IN_A_BURST) return metadata.accepts_damage;
  lost[losses++] = address;
  return true;
}

void doubt_forget_losses(void) { losses = 0; }

static finding_t find(block_t block, const entry_t* entry) {
  for (uint32_t attempt = 1;; attempt++) {
    block_outcome_t outcome = entry ? engine_check(block, entry) : engine_open(block);
    if (outcome != BLOCK_SSD_ERROR) return outcome == BLOCK_GOOD ? FOUND_GOOD : FOUND_NOT_AUTHENTIC;
    if (!doubt_drive_works()) return FOUND_NO_DRIVE;
    if (attempt == DOUBT_ATTEMPTS) return FOUND_UNREADABLE;
    doubt_pause(attempt);
  }
}

finding_t doubt_open(block_t block) { return find(block, NULL); }
finding_t doubt_check(block_t block, const entry_t* entry) { return find(block, entry); }

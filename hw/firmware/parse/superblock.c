#include "parse/superblock.h"

#include "base/words.h"

static const union {
  char text[8];
  uint32_t words[2];
} REAL_MAGIC = {{'D', 'S', 'H', 'S', 'U', 'P', 'E', 'R'}},
  LAB_MAGIC = {{'D', 'S', 'H', 'L', 'A', 'B', 'S', 'B'}};

void superblock_init(superblock_t* superblock, const unlock_t* unlock) {
  *superblock = (superblock_t){
      .version = FORMAT_VERSION,
      .drive_blocks = unlock->drive_blocks,
      .root.flags = ENTRY_ZEROS,
      .rung = unlock->rung,
      .layout = layout_of_new_volume(low_half(unlock->drive_blocks)),
  };
  copy_words(superblock->magic, unlock->rung == RUNG_REAL ? REAL_MAGIC.words : LAB_MAGIC.words, 2);
  copy_words(superblock->uuid, unlock->uuid, 4);
}

status_t superblock_check(const stored_superblock_t* stored, const unlock_t* unlock) {
  const superblock_t* superblock = &stored->superblock;
  bool lab = same_words(superblock->magic, LAB_MAGIC.words, 2);
  if (!lab && !same_words(superblock->magic, REAL_MAGIC.words, 2)) return STATUS_NO_SUPERBLOCK;
  if (superblock->version > FORMAT_VERSION) return STATUS_NEWER_VERSION;
  if (lab != (unlock->rung != RUNG_REAL) || (lab && superblock->rung != unlock->rung)) {
    return STATUS_LAB_MISMATCH;
  }
  bool usable =
      superblock->version == 1
          ? superblock->drive_blocks == unlock->drive_blocks
          : superblock->version == FORMAT_VERSION && superblock->drive_blocks <= MAX_DRIVE_BLOCKS &&
                layout_is_valid(&superblock->layout, low_half(superblock->drive_blocks)) &&
                superblock->spares_used <= superblock->layout.spare_blocks;
  // The header may be from before the volume grew.
  bool ours = same_words(superblock->uuid, unlock->uuid, 4) &&
              superblock->drive_blocks >= unlock->drive_blocks;
  return usable && ours && entry_is_valid(&superblock->root) ? STATUS_OK : STATUS_NO_SUPERBLOCK;
}

bool superblock_is_newer(const superblock_t* superblock, const superblock_t* than) {
  return superblock->version != than->version ? superblock->version > than->version
                                              : superblock->generation > than->generation;
}

void superblock_from_format_1(superblock_t* superblock, history_t* history,
                              const old_superblock_t* old) {
  *superblock = (superblock_t){
      .tail = old->checkpoint,
      .durable = old->checkpoint,
      .horizon = old->checkpoint,
      .rung = old->rung,
      .layout = layout_of_format_1(low_half(old->drive_blocks)),
  };
  copy_words(superblock, old, offsetof(superblock_t, tail) / 4);
  fill_words(history, 0, WORDS_OF(*history));
  history_add(history, old->origin.unlock_id, old->origin.place);
}

void history_add(history_t* history, const uint32_t unlock_id[4], uint64_t reached) {
  past_unlock_t* unlocks = history->unlocks;
  for (size_t age = HISTORY_UNLOCKS - 1; age > 0; age--) {
    copy_words(&unlocks[age], &unlocks[age - 1], WORDS_OF(*unlocks));
  }
  copy_words(unlocks->unlock_id, unlock_id, 4);
  unlocks->reached = reached;
}

status_t anchor_check(const anchor_t* anchor, const superblock_t* superblock,
                      const history_t* history, uint64_t end) {
  static const uint32_t NO_ID[4] = {0};
  // RULE 10: an older drive is refused.
  if (end < anchor->place) return STATUS_ROLLBACK;
  if (same_words(superblock->unlock_id, anchor->unlock_id, 4)) return STATUS_OK;
  // RULE 10: the drive may have been unlocked since, elsewhere or just before a power cut.
  for (size_t age = 0; age < HISTORY_UNLOCKS; age++) {
    const past_unlock_t* past = &history->unlocks[age];
    if (same_words(past->unlock_id, NO_ID, 4)) break;
    if (past->reached >= anchor->place && same_words(past->unlock_id, anchor->unlock_id, 4)) {
      return STATUS_OK;
    }
  }
  // RULE 10: a fork is refused, however far it has counted.
  return STATUS_FORK;
}

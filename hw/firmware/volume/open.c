#include "volume/open.h"

#include "base/words.h"
#include "engine/log.h"
#include "engine/memory_key.h"
#include "metadata/checkpoint.h"
#include "metadata/doubt.h"
#include "metadata/host_buffer.h"
#include "metadata/metadata.h"
#include "metadata/replay.h"
#include "metadata/superblocks.h"
#include "metadata/table.h"
#include "metadata/tree.h"
#include "ssd/bad_blocks.h"
#include "ssd/commands.h"
#include "ssd/ssd.h"
#include "volume/migration.h"

static void mix_with_entropy(uint32_t* to, const uint32_t* seed, size_t count) {
  for (size_t i = 0; i < count; i++) to[i] = seed[i] ^ REG(entropy);
}

static bool load_key(const unlock_t* unlock) {
  uint32_t nonce[3] = {0};
  // RULE 1: the counter starts at a random value, never at one that the SSD has seen.
  mix_with_entropy(nonce, unlock->nonce_seed, COUNT_OF(nonce));
  bool started = unlock->flags & UNLOCK_HAS_EARLIER_KEY
                     ? engine_start(unlock->earlier_key, nonce) && engine_change_key(unlock->key)
                     : engine_start(unlock->key, nonce);
  engine_hold(HOLD_WRITES);
  metadata.layout.data_blocks = metadata.replayed_records = 0;
  metadata.damage = (damage_t){0};
  doubt_forget_losses();
  ssd_forget_unwritable();
  return started;
}

static bool plant_tree(void) {
  const superblock_t* superblock = &metadata.superblock;
  metadata.layout = superblock->layout;
  if (DS_LAB && superblock->rung == RUNG_AUTHENTICATION) metadata.layout.top_level = 1;
  engine_set_rung(superblock->rung);
  engine_set_key_flag(metadata_key_flag());
  engine_set_layout(&metadata.layout);
  REG(spares) = PUT(SPARES__USED, superblock->spares_used) | MASK(SPARES__GO);
  return replay_restart_tree(0);
}

// Gives this unlock its own identity, so that no older log block can pass for one of its own.
static bool begin_history(superblock_t* next, const unlock_t* unlock, bool clean) {
  uint32_t drive = drive_fingerprint(&ssd.drive);
  mix_with_entropy(next->unlock_id, unlock->id_seed, COUNT_OF(next->unlock_id));
  if (unlock->flags & UNLOCK_NEEDS_ANCHOR) next->flags |= SUPERBLOCK_NEEDS_ANCHOR;
  if (unlock->flags & UNLOCK_ASSUME_ATOMIC) next->atomic_drive = drive;
  // RULE 14: the volume may have been copied to another drive, so each unlock asks again.
  engine_use_journal(!ssd.drive.atomic_blocks && next->atomic_drive != drive);
  log_restart(next->unlock_id, next->tail, metadata.layout.log_blocks);
  if (!checkpoint_as(next, clean)) return false;
  engine_release(0);
  return true;
}

status_t open_new(const unlock_t* unlock, opened_t* opened) {
  *opened = (opened_t){0};
  superblock_init(&metadata.superblock, unlock);
  fill_words(&metadata.history, 0, WORDS_OF(metadata.history));
  metadata.mended = 0;
  superblocks_forget();
  if (!load_key(unlock) || !plant_tree()) return STATUS_INTERNAL_ERROR;
  superblock_t next = metadata.superblock;
  opened->began = begin_history(&next, unlock, true);
  return opened->began ? STATUS_OK : STATUS_SSD_FAILED;
}

static status_t hold_to_anchors(const unlock_t* unlock, const anchor_t* own, log_places_t* places) {
  const superblock_t* superblock = &metadata.superblock;
  if (unlock->flags & UNLOCK_ACCEPT_ROLLBACK) return STATUS_OK;
  bool given = unlock->flags & UNLOCK_HAS_ANCHOR;
  if (!given && (superblock->flags & SUPERBLOCK_NEEDS_ANCHOR)) return STATUS_NEEDS_ANCHOR;
  const anchor_t* anchors[] = {given ? &unlock->anchor : NULL,
                               unlock->flags & UNLOCK_HAS_HOST_ANCHOR ? &unlock->host_anchor : NULL,
                               own};
  for (size_t i = 0; i < COUNT_OF(anchors); i++) {
    const anchor_t* anchor = anchors[i];
    if (!anchor) continue;
    status_t status = anchor_check(anchor, superblock, &metadata.history, places->end);
    if (status) return status;
    // RULE 10: what an anchor has vouched for counts, whatever the horizon says.
    if (anchor->place > places->final) places->final = anchor->place;
  }
  return STATUS_OK;
}

static status_t check_keys(const unlock_t* unlock) {
  bool given = unlock->flags & UNLOCK_HAS_EARLIER_KEY;
  if (metadata.superblock.flags & SUPERBLOCK_EARLIER_KEY) {
    return given ? STATUS_OK : STATUS_NO_SUPERBLOCK;
  }
  return !given || engine_drop_earlier_key() ? STATUS_OK : STATUS_INTERNAL_ERROR;
}

static status_t check_top_node(void) {
  uint32_t top = metadata.layout.top_level;
  bool refuses = metadata_has_tree() && !metadata.accepts_damage && !tree_rescue(top, 0);
  if (!refuses) return STATUS_OK;
  return metadata.damage.kind ? STATUS_DAMAGE : STATUS_SSD_FAILED;
}

static status_t recover_log(log_places_t* places) {
  // RULE 8: an outdated copy names the very slots that are about to be written.
  if (superblocks_differ() && !superblocks_outrank()) return STATUS_SSD_FAILED;
  if (places->end == metadata.superblock.tail) return STATUS_OK;
  if (!log_mend(places)) return STATUS_SSD_FAILED;
  status_t status = replay(places, table_lines_available());
  if (!status || !happened(EVENT(HMB_LOST))) return status;
  hmb_revoke();
  return replay(places, 0);
}

// A table that holds every leaf never has to store one.
static status_t replay_in_table(log_places_t* places, old_superblock_t* old) {
  uint32_t lines = table_lines_available();
  if (lines < layout_nodes(&metadata.layout, 1)) return STATUS_TABLE_TOO_SMALL;
  if (metadata.superblock.version != 1) return replay(places, lines);
  if (replay_restart_tree(lines) && migration_replay_log(old)) return STATUS_OK;
  return metadata.damage.kind ? STATUS_DAMAGE : STATUS_SSD_FAILED;
}

static status_t begin_reading(log_places_t* places, old_superblock_t* old, opened_t* opened) {
  const superblock_t* superblock = &metadata.superblock;
  bool has_log = superblock->version == 1 ? opened->after_crash : places->end != superblock->tail;
  status_t status = has_log ? replay_in_table(places, old) : STATUS_OK;
  if (status) return status;
  engine_freeze();
  engine_release(0);
  opened->began = true;
  return STATUS_OK;
}

static status_t recover(const unlock_t* unlock, const anchor_t* own, opened_t* opened) {
  const superblock_t* superblock = &metadata.superblock;
  old_superblock_t old;
  // RULE 5: the SSD's cache may have outlived the card's power, and all that is read is relied on.
  if (!ssd_flush()) return STATUS_SSD_FAILED;
  status_t status = superblocks_choose(unlock, &old);
  if (!status) status = check_keys(unlock);
  if (status) return status;
  if (superblock->drive_blocks > ssd.drive.blocks) return STATUS_TOO_SMALL;
  if (!plant_tree()) return STATUS_INTERNAL_ERROR;

  bool migrates = superblock->version == 1, crashed = !(superblock->flags & SUPERBLOCK_CLEAN);
  uint64_t tail = superblock->tail;
  log_places_t places = {tail, tail, tail, tail};
  if (crashed && !migrates && !log_survey(&places)) return STATUS_SSD_FAILED;
  status = hold_to_anchors(unlock, own, &places);
  if (!status) status = check_top_node();
  if (status) return status;

  opened->after_crash = crashed;
  if (metadata.read_only) return begin_reading(&places, &old, opened);
  opened->repaired = superblocks_differ();
  status = migrates ? migration_retire_log(&old) : recover_log(&places);
  if (status) return status;
  if (migrates) places.final = places.end = superblock->tail;
  if (metadata_has_tree() && !tree_rescue(metadata.layout.top_level, 0)) return STATUS_SSD_FAILED;
  // Before the history grows, as this stores the old superblock with it.
  if (!superblocks_outrank()) return STATUS_SSD_FAILED;

  superblock_t next = *superblock;
  if (migrates && !migration_add_mirrors(&next)) return STATUS_SSD_FAILED;
  tree_mend();
  history_add(&metadata.history, superblock->unlock_id, places.final);
  // So that a copy from before this unlock is older, and not only another history.
  next.tail = places.end + 1;
  // RULE 8: only in format 2 can a migration outrank an earlier one that was cut short.
  opened->began = begin_history(&next, unlock, false) && superblocks_outrank();
  return opened->began ? STATUS_OK : STATUS_SSD_FAILED;
}

status_t open_existing(const unlock_t* unlock, const anchor_t* own, opened_t* opened) {
  *opened = (opened_t){0};
  if (!load_key(unlock) || !memory_key_make()) return STATUS_INTERNAL_ERROR;
  metadata.read_only = unlock->flags & UNLOCK_READ_ONLY;
  metadata.accepts_damage = unlock->flags & UNLOCK_ACCEPT_ROLLBACK;
  status_t status = recover(unlock, own, opened);
  metadata.accepts_damage = false;
  return status;
}

#include "volume/state.h"

#include "base/words.h"
#include "engine/engine.h"
#include "ssd/ssd.h"

volume_t volume;

static struct {
  uint32_t uuid[4];
  anchor_t anchor;
  bool valid;
} kept;

state_t volume_state(void) {
  if (!ssd_is_up()) return STATE_NO_SSD;
  if (!engine_running() || !volume.opened.began) {
    bool has_header = ssd.has_header[0] || ssd.has_header[1] || ssd.has_header[2];
    return has_header ? STATE_LOCKED : STATE_UNFORMATTED;
  }
  if (!volume.attached) return STATE_RECOVERED;
  return engine_frozen() ? STATE_READ_ONLY : STATE_UNLOCKED;
}

static void raise_place(anchor_t* anchor, uint32_t from_register) {
  uint64_t place = metadata_place(from_register);
  if (place > anchor->place) anchor->place = place;
}

anchor_t volume_anchor(void) {
  const superblock_t* superblock = &metadata.superblock;
  if (volume.opened.began && !engine_running()) return kept.anchor;
  anchor_t anchor = {.place = superblock->horizon,
                     .flags = superblock->flags & SUPERBLOCK_CLEAN ? ANCHOR_CLEAN : 0};
  copy_words(anchor.unlock_id, superblock->unlock_id, 4);
  if (volume.opened.began && !metadata.read_only) raise_place(&anchor, REG(log_stated));
  return anchor;
}

const anchor_t* volume_kept_anchor(const uint32_t uuid[4]) {
  return kept.valid && same_words(kept.uuid, uuid, 4) ? &kept.anchor : NULL;
}

void volume_erase_key(reason_t reason) {
  if (metadata.read_only) volume.opened.began = metadata.read_only = false;
  // RULE 9: an SSD that drops its link must not be able to cut the log short afterwards.
  if (volume.opened.began) {
    kept.anchor = volume_anchor();
    raise_place(&kept.anchor, REG(log_flushed));
    copy_words(kept.uuid, metadata.superblock.uuid, 4);
    kept.valid = true;
  }
  if (volume.attached) volume.news |= NEWS_NAMESPACE;
  volume.attached = false;
  engine_stop();
  metadata.table_lines = 0;
  volume.wants_hmb = volume.parked = false;
  volume.reason = ssd.phase == SSD_LOST ? REASON_SSD_LOST : reason;
}

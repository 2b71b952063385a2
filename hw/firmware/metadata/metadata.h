// The state of the open volume's tree and log.
#pragma once

#include "parse/superblock.h"

// Something that has no good copy: a log block (KIND_LOG), a node of that level, or nothing (0).
typedef struct {
  uint32_t kind;
  uint64_t position;
} damage_t;

typedef struct {
  layout_t layout;
  superblock_t superblock;  // The last that was written, or refused.
  history_t history;
  uint32_t mended;       // In the volume's life.
  uint32_t table_lines;  // In use.
  bool leaves_touched;   // Some may be dirty, even if the log is empty.
  uint32_t resealed;     // As in the superblock, for the tree as it is now.
  bool read_only;        // Nothing may be written, so changes stay in the table.
  bool replaying;
  bool accepts_damage;  // The user has asked for whatever is left.
  damage_t damage;
  uint32_t replayed_records;
  struct {
    uint32_t done, total;  // Log blocks, while a replay runs.
  } progress;
} metadata_t;

extern metadata_t metadata;

// False on the lowest lab rungs, where nothing can be marked as zeros.
bool metadata_has_tree(void);
// ENTRY_KEY or 0, as in the entries of the key in use.
uint16_t metadata_key_flag(void);
// Whether an entry with these flags lies under the key before that one.
bool metadata_is_earlier(uint32_t flags);
// The whole number of a place from one of the log's registers, or the tail if that is later.
uint64_t metadata_place(uint32_t low);
// Whether the last checkpoint is all there is. Writes must be held and drained.
bool metadata_is_stored(void);

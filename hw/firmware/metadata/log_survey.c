#include "metadata/log_survey.h"

#include "metadata/doubt.h"
#include "metadata/metadata.h"
#include "ssd/commands.h"

enum { LOG_COPIES = 2 };

static block_t copy_of(uint64_t number, uint32_t copy) {
  const layout_t* layout = &metadata.layout;
  return (block_t){.kind = KIND_LOG,
                   .address = layout->log_start[copy] + (uint32_t)(number % layout->log_blocks),
                   .position = number};
}

static finding_t open_copy(uint64_t number, uint32_t copy) {
  finding_t found = doubt_open(copy_of(number, copy));
  bool belongs =
      found == FOUND_GOOD && log_block_belongs(OPEN_LOG_BLOCK, metadata.superblock.unlock_id);
  return found == FOUND_GOOD && !belongs ? FOUND_NOT_AUTHENTIC : found;
}

log_finding_t log_open(uint64_t number) {
  if (number - metadata.superblock.tail >= metadata.layout.log_blocks) return LOG_MISSING;
  for (uint32_t copy = 0; copy < LOG_COPIES; copy++) {
    finding_t found = open_copy(number, copy);
    if (found == FOUND_GOOD) return copy == 0 ? LOG_FOUND : LOG_FOUND_IN_MIRROR;
    if (found == FOUND_NO_DRIVE) return LOG_NO_DRIVE;
  }
  return LOG_MISSING;
}

// Returns false only if the SSD fails.
static bool probe(log_places_t* places, uint32_t step) {
  log_finding_t found = log_open(places->end - 1 + step);
  if (found >= LOG_MISSING) return found == LOG_MISSING;
  const log_header_t* header = &OPEN_LOG_BLOCK->header;
  places->end += step;
  if (header->durable > places->durable) places->durable = header->durable;
  if (header->horizon > places->horizon) places->horizon = header->horizon;
  return true;
}

bool log_survey(log_places_t* places) {
  const superblock_t* superblock = &metadata.superblock;
  *places = (log_places_t){
      .horizon = superblock->horizon, .durable = superblock->durable, .end = superblock->tail};
  uint32_t longest = 1;
  while (2 * longest < metadata.layout.log_blocks) longest *= 2;
  // RULE 5: blocks land in any order, so only a later block tells a gap from the end.
  for (uint64_t before = places->end - 1; places->end != before;) {
    before = places->end;
    for (uint32_t step = longest; step != 0; step /= 2) {
      if (!probe(places, step)) return false;
    }
    if (!probe(places, 3)) return false;
  }
  places->final = places->horizon;

  uint64_t end = places->durable;
  for (; end < places->end; end++) {
    log_finding_t found = log_open(end);
    if (found == LOG_NO_DRIVE) return false;
    if (found == LOG_MISSING) break;
  }
  places->end = end;
  return true;
}

bool log_mend(const log_places_t* places) {
  bool wrote = false;
  for (uint64_t number = places->durable; number < places->end; number++) {
    finding_t first = open_copy(number, 0), second = open_copy(number, 1);
    if (first == FOUND_NO_DRIVE || second == FOUND_NO_DRIVE) return false;
    if ((first == FOUND_GOOD) == (second == FOUND_GOOD)) continue;
    uint32_t good = first != FOUND_GOOD;
    wrote |= ssd_copy_block(copy_of(number, good).address, copy_of(number, !good).address);
  }
  return !wrote || ssd_flush();
}

#include "ssd/retries.h"

#include "base/words.h"
#include "engine/engine.h"
#include "hal/background.h"
#include "ssd/bad_blocks.h"
#include "ssd/control.h"

enum { RETRIES = 3 };

// Tags are used again, so a count holds only while its tag stays open on the same block.
static struct {
  uint32_t tags[SSD_TAG_WORDS];
  uint16_t block[SSD_TAGS];
  uint8_t count[SSD_TAGS];
  deadline_t last;
} retries;

// Commands whose blocks are being sent one by one. None is reported until all have been tried, so
// the SSD never has a way into a slot that is in use again.
static struct {
  uint32_t tags[SSD_TAG_WORDS];
  uint32_t bad_blocks[SSD_TAGS];
  uint8_t index[SSD_TAGS];
} splits;

static uint32_t bit_of(uint32_t tag) { return 1u << (tag % 32); }

static bool is_split(uint32_t tag) { return splits.tags[tag / 32] & bit_of(tag); }

static bool may_retry(uint32_t tag) {
  uint16_t block = (uint16_t)REG(ssd_tag_block);
  if (!(retries.tags[tag / 32] & bit_of(tag)) || retries.block[tag] != block) {
    retries.count[tag] = 0;
  }
  retries.block[tag] = block;
  retries.last = after(0);
  retries.tags[tag / 32] |= bit_of(tag);
  return retries.count[tag]++ < RETRIES;
}

void retries_repeat(uint32_t tag) {
  uint32_t part = MASK(SSD_TAG__ALONE) | PUT(SSD_TAG__INDEX, splits.index[tag]);
  ssd_act_on(tag, MASK(SSD_TAG__RESUBMIT) | (is_split(tag) ? part : 0));
}

static void end(uint32_t tag, uint32_t action) {
  splits.tags[tag / 32] &= ~bit_of(tag);
  ssd_act_on(tag, action);
}

static bool is_media_error(uint32_t status) {
  uint32_t code = (status & STATUS_CODE_MASK) | STATUS_DNR;
  return code == STATUS_WRITE_FAULT || code == STATUS_READ_ERROR;
}

// A block of a split command, or the only one of another, has been tried for the last time.
static void settle_block(uint32_t tag, bool bad, bool reading, uint32_t blocks) {
  uint32_t index = splits.index[tag]++;
  splits.bad_blocks[tag] |= (uint32_t)bad << index;
  if (bad && !reading) ssd_note_unwritable(REG(ssd_tag_block) + index);
  if (!reading && engine_frozen()) {
    end(tag, MASK(SSD_TAG__FAIL));
  } else if (index + 1 < blocks) {
    retries_repeat(tag);
  } else {
    REG(ssd_bad_blocks) = splits.bad_blocks[tag];
    end(tag, MASK(SSD_TAG__FINISH));
  }
}

void retries_judge(uint32_t tag, uint32_t status) {
  ssd_act_on(tag, 0);
  uint32_t info = REG(ssd_tag_info);
  uint32_t opcode = GET(SSD_TAG_INFO__OPCODE, info), blocks = GET(SSD_TAG_INFO__BLOCKS, info);
  bool reading = opcode == NVME_READ;
  bool final = status == STATUS_OK || (reading && (status & STATUS_DNR));
  // RULE 6: the host may have been told that this write is done, so it is tried again.
  if (!final && may_retry(tag)) {
    retries_repeat(tag);
    return;
  }
  retries.tags[tag / 32] &= ~bit_of(tag);

  if (status != STATUS_OK && (opcode == NVME_FLUSH || !is_media_error(status))) {
    // RULE 6: nothing may claim that it is durable, and no block is to blame.
    if (!reading) engine_freeze();
    end(tag, MASK(SSD_TAG__FAIL));
    return;
  }
  if (!is_split(tag)) {
    splits.tags[tag / 32] |= bit_of(tag);
    splits.bad_blocks[tag] = 0;
    splits.index[tag] = 0;
    if (blocks > 1) {
      retries_repeat(tag);
      return;
    }
  }
  settle_block(tag, status != STATUS_OK, reading, blocks);
}

void retries_tidy(void) {
  uint32_t any = 0;
  for (uint32_t word = 0; word < SSD_TAG_WORDS; word++) {
    if (retries.tags[word]) retries.tags[word] &= REG(ssd_open[word]);
    any |= retries.tags[word];
  }
  if (any) background_run_by(next_look(retries.last - MICROSECONDS(50)));
}

void retries_forget_splits(void) { fill_words(splits.tags, 0, SSD_TAG_WORDS); }

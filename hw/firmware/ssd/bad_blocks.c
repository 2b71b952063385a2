#include "ssd/bad_blocks.h"

#include "base/words.h"
#include "engine/engine.h"

#define BURST_TIME SECONDS(60)
enum { MOST_IN_A_BURST = 32 };

static block_set_t unwritable;
static struct {
  uint32_t blocks;
  deadline_t began;
} burst;

const block_set_t* ssd_unwritable(void) { return &unwritable; }

void ssd_forget_unwritable(void) {
  fill_words(&unwritable, 0, WORDS_OF(unwritable));
  burst.blocks = 0;
}

void ssd_age_unwritable(void) {
  if (since(burst.began) >= BURST_TIME) burst.blocks = 0;
}

void ssd_note_unwritable(uint32_t block) {
  if (!block_set_add(&unwritable, block)) return;
  if (burst.blocks++ == 0) burst.began = after(0);
  if (burst.blocks > MOST_IN_A_BURST) engine_freeze();
}

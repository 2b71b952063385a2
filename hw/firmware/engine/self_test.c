#include "engine/self_test.h"

#include "base/words.h"
#include "engine/engine.h"

// AES-256-GCM of "self" 1024 times over as data block 12345678h, with the bytes 0 to 31 as the key
// and 32 to 43 as the nonce. The tag covers the ciphertext, so it checks both kernels.
static const uint32_t KEY[8] = {0x03020100, 0x07060504, 0x0B0A0908, 0x0F0E0D0C,
                                0x13121110, 0x17161514, 0x1B1A1918, 0x1F1E1D1C};
static const entry_t KNOWN_ANSWER = {
    .nonce = {0x23222120, 0x27262524, 0x2B2A2928},
    .flags = ENTRY_STORED,
    .tag = {0x4DD5C915, 0x2130910A, 0x06F1F052, 0x13F043AA},
};
// A page of zeros as page 0 of secure memory, with the same key and a nonce of zeros.
static const entry_t MEMORY_ANSWER = {.tag = {0x78E53A79, 0xA7054617, 0x02591899, 0xC36B5B24}};
enum { PLAINTEXT = 0x666C6573, POSITION = 0x12345678 };
// Odd, so that the samples fall in every lane of the data path.
enum { SAMPLE_STRIDE = 31 };

static bool gives(uint32_t action, block_outcome_t expected) {
  return engine_loop_back(POSITION, action, expected);
}

static bool seals(entry_t* entry) {
  fill_words(SCRATCH_PAGE, PLAINTEXT, PAGE_WORDS);
  if (!gives(MASK(BLOCK__SEAL), BLOCK_GOOD)) return false;
  engine_read_entry(entry);
  return true;
}

static bool samples_are(uint32_t value) {
  for (size_t i = 0; i < PAGE_WORDS; i += SAMPLE_STRIDE) {
    if (SCRATCH_PAGE[i] != value) return false;
  }
  return true;
}

static bool opens_only_what_is_authentic(const entry_t* entry) {
  for (size_t i = 0; i < PAGE_WORDS; i += SAMPLE_STRIDE) SCRATCH_PAGE[i] = 0;
  entry_t wrong = *entry;
  wrong.tag[3] ^= 1;
  engine_write_entry(&wrong);
  if (!gives(0, BLOCK_NOT_AUTHENTIC) || !samples_are(0)) return false;
  engine_write_entry(entry);
  return gives(0, BLOCK_GOOD) && samples_are(PLAINTEXT);
}

static bool memory_seals(void) {
  copy_words(&REG(key), KEY, WORDS_OF(KEY));
  engine_write_entry(&MEMORY_ANSWER);
  REG(keys) = MASK(KEYS__LOAD_MEMORY);
  REG(keys) = MASK(KEYS__TEST_MEMORY);
  return engine_await_keys(MASK(KEYS__MEMORY_PASSED));
}

bool self_test(void) {
  entry_t entry;
  bool passed = engine_start(KEY, KNOWN_ANSWER.nonce) && seals(&entry) &&
                same_words(&entry, &KNOWN_ANSWER, WORDS_OF(entry)) &&
                opens_only_what_is_authentic(&entry) && memory_seals();
  engine_stop();
  return passed;
}

bool self_test_running(void) {
  entry_t entry;
  uint32_t held = engine_hold(HOLD_READS | MASK(ENGINE__PAUSE_WRITES));
  bool passed = seals(&entry) && opens_only_what_is_authentic(&entry);
  engine_release(held);
  return passed;
}

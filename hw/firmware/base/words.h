// Memory helpers. They move whole words, which is all that the card's buses take.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define WORDS_OF(object) (sizeof(object) / 4)

enum { PAGE_BYTES = 4096, PAGE_WORDS = PAGE_BYTES / 4 };

static inline uint32_t min_u32(uint32_t a, uint32_t b) { return a < b ? a : b; }
static inline uint32_t max_u32(uint32_t a, uint32_t b) { return a > b ? a : b; }
static inline uint32_t low_half(uint64_t value) { return (uint32_t)value; }
static inline uint32_t high_half(uint64_t value) { return (uint32_t)(value >> 32); }
static inline uint64_t join_halves(uint32_t low, uint32_t high) {
  return (uint64_t)high << 32 | low;
}

void copy_bytes(void* to, const void* from, size_t count);
void copy_words(volatile void* to, const volatile void* from, size_t count);
// Never optimised away, so it also wipes secrets.
void fill_words(volatile void* to, uint32_t value, size_t count);
// Takes the same time wherever the words differ.
bool same_words(const void* a, const void* b, size_t count);
bool same_text(const char* a, const char* b);

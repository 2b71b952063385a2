#include "base/words.h"

void copy_bytes(void* to, const void* from, size_t count) {
  for (size_t i = 0; i < count; i++) ((uint8_t*)to)[i] = ((const uint8_t*)from)[i];
}

__attribute__((noinline)) void copy_words(volatile void* to, const volatile void* from,
                                          size_t count) {
  volatile uint32_t* out = to;
  const volatile uint32_t* in = from;
  for (; count >= 4; count -= 4, out += 4, in += 4) {
    out[0] = in[0];
    out[1] = in[1];
    out[2] = in[2];
    out[3] = in[3];
  }
  while (count--) *out++ = *in++;
}

__attribute__((noinline)) void fill_words(volatile void* to, uint32_t value, size_t count) {
  volatile uint32_t* out = to;
  for (; count >= 16; count -= 16, out += 16) {
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) out[i] = value;
  }
  while (count--) *out++ = value;
}

__attribute__((noinline)) bool same_words(const void* a, const void* b, size_t count) {
  uint32_t difference = 0;
  for (size_t i = 0; i < count; i++) {
    difference |= ((const uint32_t*)a)[i] ^ ((const uint32_t*)b)[i];
  }
  return difference == 0;
}

bool same_text(const char* a, const char* b) {
  for (; *a && *a == *b; a++) b++;
  return *a == *b;
}

#include "terminal/registers.h"

#include "base/words.h"
#include "hal/console.h"
#include "hal/diagnostics.h"

_Static_assert(REGISTERS_END == offsetof(bar4_t, tap_beats), "the console stops short of data");

// A place with this bit is in BAR0.
#define IN_NVME DIAG_MASK(PEEK__MANAGEMENT)

typedef struct {
  const char* name;
  uint32_t offset;
} named_t;

static const named_t MANAGEMENT[] = {
#include "ds_management_offsets.inc"
};
static const named_t NVME[] = {
#include "ds_nvme_offsets.inc"
};
static const named_t COUNTERS[] = {
#include "ds_counter_offsets.inc"
};
enum { NAMED = COUNT_OF(MANAGEMENT) + COUNT_OF(NVME) };

static named_t named(uint32_t index) {
  if (index < COUNT_OF(MANAGEMENT)) return MANAGEMENT[index];
  index -= COUNT_OF(MANAGEMENT);
  return (named_t){NVME[index].name, NVME[index].offset | IN_NVME};
}

// The host's accesses go first, and one to secure memory can take a while.
static bool await_peek(void) {
  deadline_t deadline = after(MILLISECONDS(1));
  while (DIAG(peek) & DIAG_MASK(PEEK__BUSY)) {
    if (expired(deadline)) return false;
  }
  return true;
}

static bool peek(uint32_t place, uint32_t* value) {
  if (!await_peek()) return false;
  DIAG(peek) = (place ^ IN_NVME) | DIAG_MASK(PEEK__GO);
  if (!await_peek()) return false;
  *value = DIAG(peeked);
  return true;
}

bool registers_find(const char* name, uint32_t* place) {
  for (uint32_t index = 0; index < NAMED; index++) {
    *place = named(index).offset;
    if (same_text(name, named(index).name)) return true;
  }
  return false;
}

void registers_print(uint32_t place) {
  uint32_t value;
  if (peek(place, &value)) {
    console_print("0x");
    console_print_hex(value, 8);
    console_print("\n");
  } else {
    console_print("error: the host keeps the registers busy\n");
  }
}

bool registers_print_all(uint32_t line) {
  console_print(named(line).name);
  console_print(" ");
  registers_print(named(line).offset);
  return line + 1 < NAMED;
}

bool registers_print_counters(uint32_t line) {
  const volatile uint32_t* words = COUNTER_WORDS + COUNTERS[line].offset / 4;
  uint32_t high, low;
  do {
    high = words[1];
    low = words[0];
  } while (high != words[1]);
  if (high || low) {
    console_print(COUNTERS[line].name);
    console_print(" ");
    console_print_decimal(join_halves(low, high));
    console_print("\n");
  }
  return line + 1 < COUNT_OF(COUNTERS);
}

#include "hal/link_history.h"

#include "base/words.h"
#include "hal/console.h"

enum { TIME_BITS = 48 };

uint64_t history_now(void) {
  uint32_t high, low;
  do {
    high = DIAG(clock[1]);
    low = DIAG(clock[0]);
  } while (high != DIAG(clock[1]));
  return join_halves(low, high);
}

uint32_t history_count(link_t link) {
  return link == LINK_HOST ? DIAG(changes[0]) : DIAG(changes[1]);
}

bool history_get(link_t link, uint32_t number, link_change_t* change) {
  DIAG(history) = DIAG_PUT(HISTORY__ROW, number % HISTORY_ROWS) | DIAG_PUT(HISTORY__LINK, link) |
                  DIAG_MASK(HISTORY__SHOW);
  *change = join_halves(DIAG(entered[0]), DIAG(entered[1]) | DIAG(link_state) << (TIME_BITS - 32));
  return history_count(link) - number <= HISTORY_ROWS;
}

void history_print_time(uint64_t time) {
  enum { NANOSECONDS = 1000000000 };
  uint64_t nanoseconds = 4 * (time & ((1ull << TIME_BITS) - 1));
  console_print_decimal(nanoseconds / NANOSECONDS);
  console_print(".");
  console_print_digits(nanoseconds % NANOSECONDS, 9);
  console_print(" s");
}

// cfg_ltssm_state of the UltraScale+ PCIe block. The history keeps Detect's two states as one.
static const char* name_of(uint32_t ltssm) {
  static const char* const NAMES[] = {
      [0x00] = "Detect",
      [0x02] = "Polling.Active",
      [0x03] = "Polling.Compliance",
      [0x04] = "Polling.Configuration",
      [0x05] = "Configuration.Linkwidth.Start",
      [0x06] = "Configuration.Linkwidth.Accept",
      [0x07] = "Configuration.Lanenum.Accept",
      [0x08] = "Configuration.Lanenum.Wait",
      [0x09] = "Configuration.Complete",
      [0x0A] = "Configuration.Idle",
      [0x0B] = "Recovery.RcvrLock",
      [0x0C] = "Recovery.Speed",
      [0x0D] = "Recovery.RcvrCfg",
      [0x0E] = "Recovery.Idle",
      [0x10] = "L0",
      [0x17] = "L1.Entry",
      [0x18] = "L1.Idle",
      [0x20] = "Disabled",
      [0x21 ... 0x26] = "Loopback",
      [0x27] = "Hot Reset",
      [0x28] = "Recovery.Equalization.0",
      [0x29] = "Recovery.Equalization.1",
      [0x2A] = "Recovery.Equalization.2",
      [0x2B] = "Recovery.Equalization.3",
  };
  return ltssm < COUNT_OF(NAMES) ? NAMES[ltssm] : NULL;
}

void history_print_state(link_change_t change) {
  uint32_t state = (uint32_t)(change >> TIME_BITS), ltssm = state & DIAG_MASK(LINK_STATE__LTSSM);
  if (state & DIAG_MASK(LINK_STATE__IN_RESET)) {
    console_print("PERST");
  } else if (state & DIAG_MASK(LINK_STATE__NO_CLOCK)) {
    console_print("no clock");
  } else if (name_of(ltssm)) {
    console_print(name_of(ltssm));
  } else {
    console_print("state 0x");
    console_print_hex(ltssm, 2);
  }
  if (state & DIAG_MASK(LINK_STATE__UP)) console_print(", up");
}

#include "metadata/host_buffer.h"

#include "base/words.h"
#include "hal/hardware.h"

// One page of states and one line.
enum { FEWEST_PAGES = 2 };

static struct {
  uint32_t mapped, shift, grant;
  enum { NONE, USABLE, ASIDE } state;
  bool lent;
} hmb;

uint32_t hmb_pages(void) { return hmb.state == USABLE ? hmb.mapped : 0; }

uint32_t hmb_grant(void) { return hmb.grant; }

bool hmb_is_lent(void) { return hmb.state == USABLE && hmb.lent; }

void hmb_revoke(void) { hmb.state = NONE; }

void hmb_map_begin(uint32_t shift) {
  hmb.state = NONE;
  hmb.mapped = 0;
  REG(table_shift) = hmb.shift = shift;
}

void hmb_map_add(uint64_t page, uint32_t pages, bool last) {
  uint32_t whole = 1u << hmb.shift;
  while (pages >= (last ? 1 : whole) && hmb.mapped >> hmb.shift < HMB_CHUNKS) {
    uint32_t taken = min_u32(pages, whole);
    REG(hmb_page[0]) = low_half(page);
    REG(hmb_page[1]) = high_half(page);
    REG(hmb_map) = hmb.mapped >> hmb.shift | MASK(HMB_MAP__GO);
    hmb.mapped += taken;
    page += taken;
    pages -= taken;
  }
}

void hmb_map_end(bool lent) {
  hmb.state = hmb.mapped >= FEWEST_PAGES ? USABLE : NONE;
  hmb.lent = lent;
  hmb.grant++;
}

void hmb_set_aside(void) {
  if (hmb.state == USABLE) hmb.state = ASIDE;
}

bool hmb_is_aside(bool lent) { return hmb.state == ASIDE && hmb.lent == lent; }

void hmb_restore(void) {
  hmb.state = USABLE;
  // An FLR cuts off writes to the table.
  if (happened(EVENT(HMB_LOST))) hmb.grant++;
}

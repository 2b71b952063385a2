#include "host/csts.h"

#include "base/nvme.h"
#include "hal/console.h"
#include "hal/hardware.h"

static uint32_t csts;
static deadline_t last_settled;

uint32_t csts_get(void) { return csts; }

static bool is_awaited(void) {
  uint32_t cc = REG(cc), shown = REG(csts);
  if (cc & NVME_CC_SHN) return false;
  return cc & NVME_CC_EN ? !(shown & (NVME_CSTS_RDY | NVME_CSTS_CFS)) : shown & NVME_CSTS_RDY;
}

static void note_if_settled(void) {
  if (!is_awaited()) last_settled = after(0);
}

// FLR has the hardware clear CSTS, and it must stay so until the reset is over.
void csts_set(uint32_t value) {
  if (value == 0 || !happened(EVENT(HOST_STOPPED))) REG(csts) = csts = value;
  note_if_settled();
}

uint32_t csts_awaited_for(void) {
  note_if_settled();
  return since(last_settled);
}

void csts_fail(void) {
  if (happened(EVENT(HOST_STOPPED)) || (csts & NVME_CSTS_CFS)) return;
  csts_set(csts | NVME_CSTS_CFS);
  console_print("controller: fatal status\n");
}

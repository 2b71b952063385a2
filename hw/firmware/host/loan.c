#include "host/loan.h"

#include "base/words.h"
#include "engine/engine.h"
#include "hal/background.h"
#include "host/csts.h"
#include "host/table_memory.h"
#include "metadata/host_buffer.h"
#include "ssd/ssd.h"
#include "volume/volume.h"

// The module looks ten times a second. If it is later than this, the card replays its log.
#define RENEWAL_TIME SECONDS(5)

#define REQUEST(field, word) \
  (((word) & LOAN__LOAN_REQUEST__##field##_bm) >> LOAN__LOAN_REQUEST__##field##_bp)

enum { TAKE_BACK, LEND, LEND_AGAIN };
typedef enum { NO_LOAN, HELD, ASKING } holding_t;

static holding_t holding;
static uint32_t answered;
static bool has_served;

static void show(holding_t now) {
  holding = now;
  REG(loan_state) = answered << LOAN__LOAN_STATE__ANSWERED_bp | holding;
}

static void answer(uint32_t request, holding_t now) {
  answered = REQUEST(TICKET, request);
  show(now);
}

static holding_t lend(uint32_t request) {
  bool again = REQUEST(ACTION, request) == LEND_AGAIN;
  bool may_read_list = csts_get() == NVME_CSTS_RDY && !host_is_stopping();
  if (again && (holding != ASKING || !may_read_list)) return holding;
  table_memory_give_back();
  if (!again) has_served = false;
  memory_list_t list = {.address = join_halves(REG(loan_list[0]), REG(loan_list[1])),
                        .descriptors = REQUEST(DESCRIPTORS, request),
                        .pages = UINT32_MAX};
  return may_read_list && !memory_list_check(&list) && table_memory_lend(&list) ? HELD : NO_LOAN;
}

static holding_t give_back(void) {
  table_memory_give_back();
  return NO_LOAN;
}

void loan_run(void) {
  uint32_t request = REG(loan_request);
  if (REQUEST(TICKET, request) != answered) {
    // Leaving the table's memory takes a checkpoint.
    if (engine_running() && !table_memory_is_parked() && !ssd_is_awake()) return;
    answer(request, REQUEST(ACTION, request) == TAKE_BACK ? give_back() : lend(request));
  }
  if (holding == NO_LOAN) return;
  has_served |= volume.attached;
  bool dma_failed = holding == HELD && !hmb_is_lent() && !table_memory_is_parked();
  if ((has_served && !engine_running()) || dma_failed) show(give_back());
}

void loan_await_renewal(void) {
  if (holding != HELD) return;
  show(ASKING);
  deadline_t deadline = after(RENEWAL_TIME);
  while (hmb_is_aside(true) && !expired(deadline) && !host_is_stopping()) {
    clear_events(EVENT(HOST_CONFIGURED));
    uint32_t request = REG(loan_request);
    if (REQUEST(TICKET, request) == answered) {
      doze(EVENT(HOST_CONFIGURED) | EVENT(HOST_STOPPED), deadline);
    } else if (REQUEST(ACTION, request) == LEND_AGAIN) {
      table_memory_resume();
      answer(request, HELD);
    } else {
      break;
    }
  }
  if (holding == ASKING) table_memory_give_back();
}

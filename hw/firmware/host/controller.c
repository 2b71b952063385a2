#include "host/controller.h"

#include "engine/engine.h"
#include "hal/bus.h"
#include "hal/console.h"
#include "host/csts.h"
#include "host/events.h"
#include "host/features.h"
#include "host/loan.h"
#include "host/queues.h"
#include "host/table_memory.h"
#include "ssd/control.h"
#include "ssd/ssd.h"
#include "ssd/start_up.h"
#include "ssd/supervisor.h"
#include "volume/volume.h"

bool controller_expects_io(void) {
  return queues_take_io() && csts_get() == NVME_CSTS_RDY && !host_is_stopping();
}

// The stock driver sets up MSI-X, but not the bridge's own interrupt block.
static void route_interrupts(void) {
  enum { ENABLE_MASK = 0x10002004, VECTORS = 0x10002080 };
  bus_write(BUS_ENDPOINT, VECTORS, 0x03020100);
  bus_write(BUS_ENDPOINT, VECTORS + 4, 0x07060504);
  bus_write(BUS_ENDPOINT, ENABLE_MASK, 0xFF);
}

static void enable(uint32_t cc) {
  if ((cc & NVME_CC_CSS_MPS_AMS) || !queues_open_admin()) {
    csts_fail();
    return;
  }
  route_interrupts();
  features_reset();
  loan_await_renewal();
  csts_set(NVME_CSTS_RDY);

  uint32_t link = bus_link_status(BUS_ENDPOINT);
  if (link != REG(shown_host_link)) console_print_link("host", link);
  REG(shown_host_link) = link;
}

// With the queues off, this ends every command, and so all DMA but the table's.
static void end_commands(void) {
  engine_abort_io(true);
  events_reset();
  queues_drain();
  engine_abort_io(false);
}

static bool reset_with_no_link;

static bool has_link(void) { return REG(ssd_status) & MASK(SSD_STATUS__HOST_LINK_UP); }

uint32_t controller_news(void) {
  if (!reset_with_no_link || has_link()) return CONTROLLER_EVENTS;
  return CONTROLLER_EVENTS & ~EVENT(HOST_STOPPED);
}

static void reset(void) {
  end_commands();
  // RULE 9: the key stays, and every write that the host saw complete reaches the SSD.
  volume_drain(false);
  table_memory_stop(false);
  clear_events(EVENT(HOST_STOPPED) | EVENT(BAD_DOORBELL));
  reset_with_no_link = !has_link();
  csts_set(0);
  ssd_try_again();
}

static void shut_down(void) {
  deadline_t deadline = after(SECONDS(SHUTDOWN_SECONDS - 2));
  uint32_t csts = csts_get();
  csts_set(csts | NVME_CSTS_SHUTTING_DOWN);
  queues_close_all();
  end_commands();
  volume_drain(!ssd.asleep);
  table_memory_stop(true);
  ssd_shut_down(deadline);
  csts_set(csts | NVME_CSTS_SHUT_DOWN);
}

void controller_place_table(void) {
  loan_run();
  table_memory_run();
  // A host with I/O queues has had its chance to return the Host Memory Buffer.
  if (table_memory_is_parked() && controller_expects_io()) table_memory_stop_waiting();
}

void controller_run(void) {
  if (happened(EVENT(HOST_STOPPED))) reset();
  if (happened(EVENT(BAD_DOORBELL))) {
    clear_events(EVENT(BAD_DOORBELL));
    if (csts_get() & NVME_CSTS_RDY) events_raise(EVENT_BAD_DOORBELL);
  }
  clear_events(EVENT(HOST_CONFIGURED));
  uint32_t cc = REG(cc);
  if (cc & NVME_CC_SHN) {
    if (!(csts_get() & NVME_CSTS_SHUT_DOWN)) shut_down();
  } else if (!(cc & NVME_CC_EN)) {
    // With RDY set, a reset is on its way.
    if (!(csts_get() & NVME_CSTS_RDY)) csts_set(0);
  } else if (!(csts_get() & (NVME_CSTS_RDY | NVME_CSTS_CFS))) {
    enable(cc);
  }
  // Not at the reset that comes before: the power may be about to go.
  if (csts_get() == NVME_CSTS_RDY && !host_is_stopping()) supervisor_wake_ssd();
}

#include "ssd/control.h"

#include "hal/background.h"
#include "hal/bus.h"
#include "hal/console.h"
#include "ssd/queues.h"
#include "ssd/ssd.h"

bool ssd_is_disabled(void) { return !(bus_read(BUS_SSD, NVME_REG_CSTS) & NVME_CSTS_RDY); }

bool ssd_is_ready(void) {
  return (bus_read(BUS_SSD, NVME_REG_CSTS) & (NVME_CSTS_RDY | NVME_CSTS_CFS)) == NVME_CSTS_RDY;
}

bool ssd_disable(void) { return bus_write(BUS_SSD, NVME_REG_CC, NVME_CC_ENTRY_SIZES); }

bool ssd_enable(void) {
  return ssd_create_admin_queues() &&
         bus_write(BUS_SSD, NVME_REG_CC, NVME_CC_ENTRY_SIZES | NVME_CC_EN);
}

void ssd_start_data_path(bool accept) {
  if (!accept) {
    // A command that is being merged must be open before the queue starts, or it is sent twice.
    REG(ssd) &= ~MASK(SSD__ACCEPT);
    sleep_until(0, after(MICROSECONDS(50)));
  }
  REG(ssd_namespace) = ssd.nsid;
  REG(ssd_sq_doorbell) = ssd_sq_doorbell(QUEUE_DATA_PATH);
  REG(ssd_cq_doorbell) = ssd_cq_doorbell(QUEUE_DATA_PATH);
  REG(ssd) = PUT(SSD__ACCEPT, accept) | MASK(SSD__SUBMIT) |
             PUT(SSD__SMALL_SECTORS, ssd.drive.sector_shift != 0) |
             PUT(SSD__LAST, ssd.drive.queue_entries - 1) |
             PUT(SSD__MERGE, ssd.drive.merged_blocks - 1);
}

static bool await(bool (*condition)(void), deadline_t deadline) {
  deadline_t started = after(0);
  while (!condition()) {
    if (expired(deadline) || !ssd_link_is_up()) return false;
    doze(0, next_look(started));
  }
  return true;
}

// Its requests stay open, and are not sent.
static void stop_data_path(void) { REG(ssd) = (REG(ssd) & ~MASK(SSD__SUBMIT)) | MASK(SSD__ACCEPT); }

bool ssd_reset(deadline_t deadline) {
  stop_data_path();
  // A drive that is disabled already has restarted by itself, and its cache may have gone with it.
  uint32_t cc = bus_read(BUS_SSD, NVME_REG_CC);
  if (cc == BUS_NO_ANSWER || !(cc & NVME_CC_EN)) return false;
  return ssd_disable() && await(ssd_is_disabled, earlier(deadline, after(ssd_ready_time()))) &&
         ssd_enable() && await(ssd_is_ready, earlier(deadline, after(ssd_ready_time()))) &&
         ssd_create_io_queues(earlier(deadline, after(ADMIN_TIME)));
}

ssd_condition_t ssd_condition(void) {
  // A read that times out may give zeros, which CAP never is.
  uint32_t cap = bus_read(BUS_SSD, NVME_REG_CAP);
  if (cap == 0 || cap == BUS_NO_ANSWER) return SSD_DEAF;
  return ssd_is_ready() ? SSD_READY : SSD_STOPPED;
}

static bool has_no_open_tag(void) {
  uint32_t open = 0;
  for (uint32_t word = 0; word < SSD_TAG_WORDS; word++) open |= REG(ssd_open[word]);
  return !open;
}

static bool is_shut_down(void) {
  return (bus_read(BUS_SSD, NVME_REG_CSTS) & NVME_CSTS_SHST) == NVME_CSTS_SHUT_DOWN;
}

void ssd_shut_down(deadline_t deadline) {
  if (!ssd_is_awake() || !ssd_link_is_up()) return;
  REG(ssd) &= ~MASK(SSD__ACCEPT);
  if (!await(has_no_open_tag, deadline) || !ssd_is_up()) {
    if (ssd_is_up()) ssd_start_data_path(true);
    return;
  }
  ssd.asleep = true;
  stop_data_path();
  // The notice is what counts, so a drive that is slow at this does not delay it much.
  ssd_delete_io_queues(earlier(deadline, after(SECONDS(2))));
  bus_write(BUS_SSD, NVME_REG_CC, NVME_CC_ENTRY_SIZES | NVME_CC_EN | NVME_CC_SHN_NORMAL);
  if (!await(is_shut_down, deadline)) console_print("SSD did not finish its shutdown\n");
}

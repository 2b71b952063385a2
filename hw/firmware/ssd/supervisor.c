#include "ssd/supervisor.h"

#include "base/nvme.h"
#include "engine/engine.h"
#include "hal/background.h"
#include "hal/console.h"
#include "ssd/bad_blocks.h"
#include "ssd/control.h"
#include "ssd/queues.h"
#include "ssd/retries.h"
#include "ssd/ssd.h"

#define LOOK_PERIOD SECONDS(1)
// These count from when the overdue commands were marked. The last is within the card's own CAP.TO,
// so that a host which resets the card meanwhile does not give the card up.
#define ABORT_AFTER SECONDS(30)
#define RESET_AFTER SECONDS(60)
#define GIVE_UP_AFTER SECONDS(120)

// The commands that are at the SSD are marked, and new ones only once all of those have ended.
static struct {
  deadline_t marked, next_look;
  enum { NOT_OVERDUE, OVERDUE, ABORTED, RESETTING, RESET } stage;
  uint16_t admin_id, firmware_id;  // The firmware's own, which the hardware does not mark.
} watch;

static void act_on_open_tags(uint32_t action) {
  retries_forget_splits();
  for (uint32_t word = 0; word < SSD_TAG_WORDS; word++) {
    uint32_t tag = 32 * word;
    for (uint32_t open = REG(ssd_open[word]); open; open >>= 1, tag++) {
      if (open & 1) ssd_act_on(tag, action);
    }
  }
}

static void mark_once_submitted(void) {
  sleep_until(0, after(MICROSECONDS(2)));
  ssd_act_on(0, MASK(SSD_TAG__AGE));
}

static void handle_failure(void) {
  uint32_t failure = REG(ssd_failure);
  REG(next) = MASK(NEXT__SSD_FAILED);
  uint32_t tag = GET(SSD_FAILURE__TAG, failure);
  uint32_t status = GET(SSD_FAILURE__STATUS, failure);
  if (watch.stage == ABORTED && (status & STATUS_CODE_MASK) == STATUS_ABORTED) {
    // It has not failed, and it stays overdue.
    retries_repeat(tag);
    mark_once_submitted();
  } else {
    retries_judge(tag, status);
  }
}

static void drop_failures(void) {
  while (happened(EVENT(SSD_FAILED))) REG(next) = MASK(NEXT__SSD_FAILED);
}

void supervisor_lose_ssd(void) {
  bool was_up = ssd_is_up();
  ssd_give_up();
  if (was_up) engine_lose_ssd();
  watch.stage = NOT_OVERDUE;
  background_run_by(after(0));
}

// Resets the SSD and sends the open commands again, or gives the SSD up.
static void restart(deadline_t deadline) {
  // Clearing a tree fault needs the SSD, so it has to wait as well.
  uint32_t before = background_suspend(SUPERVISOR_EVENTS | EVENT(TREE_FAULT));
  bool deallocating = ssd_poll(QUEUE_FIRMWARE) == SSD_PENDING &&
                      ssd_last_command(QUEUE_FIRMWARE)->opcode == NVME_DSM;
  watch.stage = RESETTING;
  // Another duty may give the SSD up meanwhile.
  if (ssd_reset(deadline) && ssd_is_up()) {
    // A drive that is this slow at it would be reset at every trim.
    if (deallocating && since(watch.marked) >= RESET_AFTER) ssd.drive.discards = false;
    drop_failures();
    ssd_resume(!deallocating);
    ssd_start_data_path(false);
    act_on_open_tags(MASK(SSD_TAG__RESUBMIT));
    mark_once_submitted();
    ssd_start_data_path(true);
    watch.stage = RESET;
    watch.next_look = after(LOOK_PERIOD);
  } else {
    supervisor_lose_ssd();
  }
  background_resume(before);
  background_run_by(after(0));
}

void supervisor_wake_ssd(void) {
  if (!ssd_is_up() || !ssd.asleep) return;
  watch.marked = after(0);
  restart(after(2 * ssd_ready_time() + ADMIN_TIME));
  ssd.asleep = false;
  watch.stage = NOT_OVERDUE;
}

static bool is_still_pending(ssd_queue_t queue, uint16_t id) {
  return ssd_poll(queue) == SSD_PENDING && ssd_last_command(queue)->id == id;
}

// It has a time limit of its own.
static bool is_formatting(void) {
  return ssd_last_command(QUEUE_ADMIN)->opcode == NVME_FORMAT && ssd_condition() == SSD_READY;
}

static bool anything_overdue(void) {
  return (REG(ssd_status) & MASK(SSD_STATUS__OVERDUE)) ||
         is_still_pending(QUEUE_FIRMWARE, watch.firmware_id) ||
         (is_still_pending(QUEUE_ADMIN, watch.admin_id) && !is_formatting());
}

static void mark_commands(void) {
  ssd_act_on(0, MASK(SSD_TAG__AGE));
  watch.admin_id = ssd_last_command(QUEUE_ADMIN)->id;
  watch.firmware_id = ssd_last_command(QUEUE_FIRMWARE)->id;
  watch.marked = after(0);
  watch.stage = NOT_OVERDUE;
}

// One at a time, which is all that a drive must allow. One that is slow at it is sent no more.
static void abort_command(uint32_t id, deadline_t deadline) {
  nvme_command_t command = {.opcode = NVME_ABORT, .cdw10 = id << 16 | QUEUE_DATA_PATH};
  if (ssd_poll(QUEUE_ADMIN) != SSD_PENDING) ssd_execute(QUEUE_ADMIN, &command, deadline);
}

static void abort_overdue(void) {
  uint32_t before = background_suspend(EVENT(TREE_FAULT));
  deadline_t deadline = after(LOOK_PERIOD);
  console_print("SSD is slow: aborting\n");
  watch.stage = ABORTED;
  for (uint32_t tag = 0; tag < SSD_TAGS; tag++) {
    ssd_act_on(tag, 0);
    uint32_t info = REG(ssd_tag_info);
    if (info & MASK(SSD_TAG_INFO__OVERDUE)) {
      abort_command(GET(SSD_TAG_INFO__COMMAND_ID, info), deadline);
    }
  }
  // The firmware's own command would come back under a new id, and so seem new: it is left alone.
  background_resume(before);
}

static void look_for_silence(void) {
  if (!ssd_is_awake() || !anything_overdue()) {
    mark_commands();
    return;
  }
  uint32_t waited = since(watch.marked);
  ssd_condition_t condition = ssd_condition();
  bool broken = condition == SSD_STOPPED || (condition == SSD_DEAF && waited >= ABORT_AFTER);
  if (watch.stage == RESET) {
    if (broken || waited >= GIVE_UP_AFTER) supervisor_lose_ssd();
  } else if (broken || waited >= RESET_AFTER) {
    console_print("SSD timed out\n");
    restart(watch.marked + GIVE_UP_AFTER);
  } else if (waited < ABORT_AFTER) {
    watch.stage = OVERDUE;
  } else if (watch.stage != ABORTED) {
    abort_overdue();
  }
}

bool supervisor_is_resetting(void) { return watch.stage == RESETTING; }

uint32_t supervisor_stalled_for(void) {
  return watch.stage == NOT_OVERDUE ? 0 : since(watch.marked);
}

void supervisor_run(void) {
  if (happened(EVENT(QUEUE_SPOILED))) {
    clear_events(EVENT(QUEUE_SPOILED));
    console_print("a queued write changed in DRAM\n");
    engine_freeze();
  }
  if (happened(EVENT(SSD_LINK_LOST))) {
    clear_events(EVENT(SSD_LINK_LOST));
    supervisor_lose_ssd();
  }
  if (ssd_is_up()) {
    for (int i = 0; i < SSD_TAGS && happened(EVENT(SSD_FAILED)); i++) handle_failure();
    retries_tidy();
  } else {
    drop_failures();
  }
  if (ssd.phase == SSD_LOST) {
    // New requests raise no event.
    act_on_open_tags(MASK(SSD_TAG__FAIL));
    background_run_by(after(MICROSECONDS(10)));
  }
  if (expired(watch.next_look)) {
    watch.next_look = after(LOOK_PERIOD);
    look_for_silence();
    ssd_age_unwritable();
  }
  background_run_by(watch.next_look);
}

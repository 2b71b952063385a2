#include "host/table_memory.h"

#include "hal/hardware.h"
#include "metadata/host_buffer.h"
#include "volume/volume.h"

static memory_list_t buffer;
// TRIED with no pages in use: DMA to it has failed, so it is not tried again.
static enum { NOT_GRANTED, WAITING, TRIED } buffer_state;
static bool parked;

static void unpark(bool kept) {
  if (parked) volume_unpark(kept);
  parked = false;
  volume.hmb_offered = true;
}

// The host may free the memory as soon as this returns.
static void move_out(void) {
  hmb_revoke();
  if (!parked) volume_settle_cache();
}

// Moving in takes a checkpoint or a replay, so that is left to volume_maintain().
static bool move_in(const memory_list_t* list, bool lent) {
  if (!memory_list_map(list, lent)) return false;
  unpark(false);
  return true;
}

void table_memory_resume(void) {
  hmb_restore();
  unpark(true);
}

void table_memory_grant(const memory_list_t* list, bool returned) {
  bool unchanged = returned && hmb_is_aside(false) && list->address == buffer.address &&
                   list->descriptors == buffer.descriptors && list->pages == buffer.pages;
  buffer = *list;
  buffer_state = unchanged ? TRIED : WAITING;
  if (unchanged) table_memory_resume();
}

void table_memory_withdraw(void) {
  buffer_state = NOT_GRANTED;
  if (!hmb_is_lent()) move_out();
}

const memory_list_t* table_memory_buffer(void) {
  return buffer_state == NOT_GRANTED ? NULL : &buffer;
}

bool table_memory_lend(const memory_list_t* list) {
  if (hmb_pages()) {
    if (buffer_state == TRIED) buffer_state = WAITING;
    move_out();
  }
  return move_in(list, true);
}

void table_memory_give_back(void) {
  if (hmb_is_lent() || hmb_is_aside(true)) move_out();
}

void table_memory_stop(bool shutdown) {
  if (!parked) volume_park();
  parked = true;
  buffer_state = NOT_GRANTED;
  hmb_set_aside();
  // After hibernation Linux sets Memory Return on a buffer that holds an older table.
  if (shutdown && hmb_is_aside(false)) hmb_revoke();
}

bool table_memory_is_parked(void) { return parked; }

void table_memory_stop_waiting(void) {
  if (!parked) return;
  hmb_revoke();
  unpark(false);
}

void table_memory_run(void) {
  if (buffer_state != WAITING || hmb_pages() || host_is_stopping()) return;
  buffer_state = TRIED;
  move_in(&buffer, false);
}

#include "host/rows.h"

#include "base/words.h"
#include "engine/engine.h"
#include "hal/background.h"
#include "hal/hardware.h"
#include "host/csts.h"
#include "host/diagnose.h"
#include "host/display.h"
#include "host/error_log.h"
#include "metadata/metadata.h"
#include "ssd/ssd.h"

enum { ROWS = 256 };

// Linux gives an admin command 60 s. Status says that the SSD is starting, and is asked again.
#define START_UP_WAIT SECONDS(50)
#define STATUS_WAIT SECONDS(5)

// As the `command` and `command_bad_block` registers had them.
typedef struct {
  uint32_t command, bad_block;
  deadline_t arrived;
} row_t;

// Oldest first.
static row_t waiting[ROWS];
static uint32_t waiting_count;

static void load(request_t* request, const row_t* row) {
  request->row = GET(COMMAND__ROW, row->command);
  copy_words(&request->command, ROW_COMMANDS + request->row * WORDS_OF(nvme_command_t),
             WORDS_OF(nvme_command_t));
  request->queue = GET(COMMAND__QUEUE, row->command);
  request->failure = GET(COMMAND__STATUS, row->command);
  request->bad_block = row->bad_block;
  request->result = 0;
  request->arrived = row->arrived;
  request->answered = false;
}

bool rows_peek(uint32_t place, request_t* request) {
  if (place >= waiting_count) return false;
  load(request, &waiting[place]);
  return true;
}

void rows_remove(uint32_t place) {
  waiting_count--;
  for (; place < waiting_count; place++) waiting[place] = waiting[place + 1];
}

static void release(uint32_t row, uint32_t how, uint32_t result) {
  // A full completion queue does not hold this up: the hardware has room for every row.
  while (REG(complete) & MASK(COMPLETE__BUSY)) continue;
  REG(result) = result;
  REG(complete) = PUT(COMPLETE__ROW, row) | how | MASK(COMPLETE__GO);
}

void rows_complete_row(uint32_t row, uint32_t result) { release(row, 0, result); }

void rows_complete(const request_t* request, status_t status) {
  // The frozen engine fails every Flush, but here nothing was written that one could lose.
  if (metadata.read_only && status == STATUS_WRITE_FAULT && request->command.opcode == NVME_FLUSH) {
    status = STATUS_OK;
  }
  // What a reset or shutdown cuts short is aborted, which is no error and is not posted.
  bool aborted = status && host_is_stopping();
  if (status && status != STATUS_RETRY_LATER && !aborted) error_log_add(request, status);
  if (status == STATUS_OUT_OF_REACH) display_out_of_reach();
  release(request->row, PUT(COMPLETE__STATUS, status) | PUT(COMPLETE__SILENT, aborted),
          request->result);
}

// Only a look at its addresses can tell why a transfer failed.
static bool needs_search(uint32_t command) {
  return (GET(COMMAND__STATUS, command) | STATUS_DNR) == STATUS_TRANSFER_ERROR;
}

void rows_collect(void) {
  for (int i = 0; i < ROWS && happened(EVENT(COMMAND)); i++) {
    row_t row = {REG(command), REG(command_bad_block), after(0)};
    REG(next) = MASK(NEXT__COMMAND);
    if (row.command & MASK(COMMAND__UNREAD)) {
      // Without the command's id there is no way to complete it.
      csts_fail();
      release(GET(COMMAND__ROW, row.command), MASK(COMPLETE__SILENT), 0);
    } else if (GET(COMMAND__STATUS, row.command) && !needs_search(row.command)) {
      request_t request;
      load(&request, &row);
      rows_complete(&request, request.failure);
    } else {
      waiting[waiting_count++] = row;
      background_run_by(row.arrived + PROMPT_TIME);
    }
  }
  if (engine_stopping()) rows_fail(IO_QUEUES, engine_stopping());
}

bool rows_may_run(const request_t* request) {
  const nvme_command_t* command = &request->command;
  if (!ssd_is_starting() || request->queue != ADMIN_QUEUE || diagnose_only_looks(command)) {
    return true;
  }
  bool needs_ssd =
      (command->opcode >= FIRST_VENDOR_OPCODE && command->opcode != VENDOR_COUNTERS) ||
      (command->opcode == NVME_GET_LOG_PAGE && (uint8_t)command->cdw10 == NVME_LOG_SMART);
  return !needs_ssd || since(request->arrived) >=
                           (command->opcode == VENDOR_STATUS ? STATUS_WAIT : START_UP_WAIT);
}

bool rows_next(request_t* request) {
  for (uint32_t place = 0; rows_peek(place, request); place++) {
    if (!rows_may_run(request)) continue;
    rows_remove(place);
    return true;
  }
  return false;
}

void rows_fail(uint32_t queues, status_t status) {
  request_t request;
  for (uint32_t place = 0; rows_peek(place, &request);) {
    if (queues >> request.queue & 1) {
      rows_remove(place);
      rows_complete(&request, request.failure ? request.failure : status);
    } else {
      place++;
    }
  }
}

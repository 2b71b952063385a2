#include "host/meanwhile.h"

#include "engine/engine.h"
#include "hal/background.h"
#include "hal/console.h"
#include "host/controller.h"
#include "host/csts.h"
#include "host/diagnose.h"
#include "host/dispatch.h"
#include "host/features.h"
#include "host/hmb.h"
#include "host/rows.h"
#include "ssd/ssd.h"
#include "ssd/supervisor.h"

// Linux allows 30 s and 60 s.
#define IO_TIME SECONDS(24)
#define ADMIN_COMMAND_TIME SECONDS(50)
// Within CAP.TO, and longer than the supervisor waits for any one command.
#define READY_TIME SECONDS(123)
// Long enough for full queues to empty, and over before the first command comes back.
#define TURN_AWAY_TIME MILLISECONDS(RETRY_DELAY_MS / 4)

// Linux sends a command again five times, and then fails it. The card never causes the last.
enum { MOST_TURNS = 4 };

static request_t* in_hand;

void meanwhile_dispatch(request_t* request) {
  in_hand = request;
  dispatch(request);
  in_hand = NULL;
}

static bool is_vendor(const request_t* request) {
  return request->queue == ADMIN_QUEUE && request->command.opcode >= FIRST_VENDOR_OPCODE;
}

static bool is_hmb_feature(const nvme_command_t* command) {
  return command->opcode == NVME_SET_FEATURES && (uint8_t)command->cdw10 == NVME_FEATURE_HMB;
}

// Those that may have to wait for the volume. None of them moves data once it has begun to.
static bool is_slow(const request_t* request) {
  return request->queue != ADMIN_QUEUE || request->command.opcode == NVME_DELETE_SQ ||
         is_hmb_feature(&request->command);
}

static bool is_quick(const request_t* request) {
  uint8_t opcode = request->command.opcode;
  if (request->queue == ADMIN_QUEUE && is_hmb_feature(&request->command)) {
    return hmb_feature_is_quick(&request->command);
  }
  if (!is_vendor(request)) return !is_slow(request);
  if (diagnose_only_looks(&request->command)) return true;
  // In the middle of any other vendor command, Status would show a state that may never come to be.
  bool may_show = !in_hand || !is_vendor(in_hand) || in_hand->command.opcode == VENDOR_RECOVER ||
                  in_hand->command.opcode == VENDOR_GROW;
  return opcode == VENDOR_COUNTERS || (opcode == VENDOR_STATUS && may_show);
}

// The other vendor commands take as long as they need: whoever sends one sets its timeout.
static bool hand_back_if_late(request_t* request) {
  uint32_t limit = request->queue == ADMIN_QUEUE ? ADMIN_COMMAND_TIME : IO_TIME;
  if (!is_slow(request) || request->answered || since(request->arrived) < limit) return false;
  request->answered = true;
  rows_complete(request, features_host_retries_later() ? STATUS_RETRY_LATER : STATUS_INTERRUPTED);
  return true;
}

static void serve_waiting(void) {
  request_t request;
  for (uint32_t place = 0; rows_peek(place, &request) && since(request.arrived) >= PROMPT_TIME;) {
    bool runs = is_quick(&request) && rows_may_run(&request);
    if (runs || hand_back_if_late(&request)) {
      rows_remove(place);
    } else {
      place++;
    }
    if (runs) dispatch(&request);
  }
}

// The hardware can refuse the I/O that it has not admitted, but cannot tell a retry from a first
// try. So this needs a host that waits before it retries.
static void turn_away_held_io(void) {
  static uint32_t turns;
  static deadline_t turn_end;
  static bool turning;
  if (turning && expired(turn_end)) engine_turn_away_io(turning = false);
  uint32_t held = engine_held_for(), stalled = supervisor_stalled_for();
  uint32_t turns_due = (held > stalled ? held : stalled) / IO_TIME;
  if (turns_due > turns && turns_due <= MOST_TURNS && features_host_retries_later()) {
    engine_turn_away_io(turning = true);
    turn_end = after(TURN_AWAY_TIME);
  }
  turns = turns_due;
  if (turning) background_run_by(turn_end);
}

// A reset waits for the work in hand, which a slow SSD can drag out until Linux removes the card.
// With no SSD that work ends at once, and the volume can be unlocked again.
static void end_late_reset(void) {
  if (csts_awaited_for() < READY_TIME || !ssd_is_up()) return;
  console_print("SSD is too slow for the host's reset\n");
  supervisor_lose_ssd();
}

void meanwhile_run(void) {
  static bool running;
  end_late_reset();
  if (running) return;
  running = true;
  turn_away_held_io();
  // The main loop is waiting for a slow SSD's first answers, and there is no volume to disturb.
  if (ssd.phase == SSD_IDENTIFYING && happened(CONTROLLER_EVENTS)) controller_run();

  // The queue of rows must stand still. If it does already, a transfer is under way.
  uint32_t before = background_suspend(EVENT(COMMAND));
  if (!(before & EVENT(COMMAND)) && !host_is_stopping()) {
    if (in_hand) hand_back_if_late(in_hand);
    serve_waiting();
  }
  background_resume(before);
  background_run_by(after(SECONDS(1)));
  running = false;
}

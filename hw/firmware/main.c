// The firmware does what is rare; Read, Write and Flush never reach it unless they fail.
//
// Each folder is a layer, and calls only those listed before it. No files call each other in
// a circle either. tests/firmware/test_call_layers.py keeps it so.
//
//   base/      NVMe's numbers, and memory helpers
//   libc/      what the compiler itself calls
//   parse/     checks what is read from the SSD; with base/, it needs no hardware
//   hal/       registers, waiting, the bridges' buses and the console
//   engine/    the data path's key, modes, log and single blocks
//   ssd/       the NVMe host that the SSD sees
//   terminal/  the console's commands, which so cannot call on the volume
//   metadata/  the tree and its table, superblocks, checkpoints and replay
//   volume/    format, unlock, migration, lock and trim
//   host/      the NVMe controller that the host sees
//
// News goes up as return values, and as state that the layer above reads.
#include "base/version.h"
#include "hal/background.h"
#include "hal/console.h"
#include "host/controller.h"
#include "host/display.h"
#include "host/events.h"
#include "host/meanwhile.h"
#include "host/rows.h"
#include "metadata/tree.h"
#include "ssd/start_up.h"
#include "ssd/supervisor.h"
#include "terminal/terminal.h"
#include "volume/volume.h"

// What goes on while the firmware waits.
static const duty_t DUTIES[] = {
    {terminal_run, EVENT(TYPED), .timed = true},
    {console_send, 0, .timed = true},
    {rows_collect, EVENT(COMMAND), .timed = true},
    {meanwhile_run, 0, .timed = true},
    {supervisor_run, SUPERVISOR_EVENTS, .timed = true},
    {tree_clear_fault, EVENT(TREE_FAULT) | EVENT(UNWRITABLE), .timed = false},
    {0},
};

int main(void) {
  background_start(DUTIES);
  console_print(DS_LAB ? "D-Shield LAB " FIRMWARE_VERSION "\n" : "D-Shield " FIRMWARE_VERSION "\n");
  volume_power_on();
  for (;;) {
    if (happened(controller_news())) controller_run();
    controller_place_table();
    // This lets go of a lost SSD, so it comes before the search for the next.
    uint32_t volume_events = volume_maintain(controller_expects_io());
    events_follow_volume();
    deadline_t next_step = ssd_advance();

    request_t request;
    if (!happened(EVENT(HOST_STOPPED)) && rows_next(&request)) {
      meanwhile_dispatch(&request);
    } else {
      display_update();
      uint32_t news = controller_news();
      // The return of the host's link has no event.
      if (news != CONTROLLER_EVENTS) next_step = earlier(next_step, after(MILLISECONDS(100)));
      doze(news | volume_events, next_step);
    }
  }
}

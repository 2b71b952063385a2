#include "hal/background.h"

static const duty_t* duties;
static uint32_t duty_events, suspended, ignored;
static deadline_t next_run;

void background_start(const duty_t* table) {
  duties = table;
  for (const duty_t* duty = duties; duty->run; duty++) duty_events |= duty->events;
}

uint32_t background_suspend(uint32_t events) {
  uint32_t before = suspended;
  suspended |= events;
  return before;
}

void background_resume(uint32_t suspended_before) { suspended = suspended_before; }

void background_ignore(uint32_t events) { ignored = events; }

void background_run_by(deadline_t time) { next_run = earlier(next_run, time); }

static void run_duties(uint32_t due) {
  bool timed = expired(next_run);
  if (timed) next_run = after(SECONDS(4));
  for (const duty_t* duty = duties; duty->run; duty++) {
    if (!((due & duty->events) || (timed && duty->timed)) || (suspended & duty->events)) continue;
    uint32_t before = background_suspend(duty->events);
    duty->run();
    background_resume(before);
  }
}

void doze(uint32_t events, deadline_t deadline) {
  uint32_t watched = duty_events & ~(suspended | ignored);
  sleep_until(events | watched, earlier(deadline, next_run));
  uint32_t due = REG(events) & watched;
  if (due || expired(next_run)) run_duties(due);
}

void doze_for(uint32_t ticks) {
  deadline_t deadline = after(ticks);
  while (!expired(deadline)) doze(0, deadline);
}

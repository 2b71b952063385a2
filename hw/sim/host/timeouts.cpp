// What Linux does about a command that is late, or that the controller hands back.
#include "base/failure.h"
#include "host/driver.h"

namespace ds {

// One event stands for every command in flight.
void Driver::watch_until(Time deadline) {
  if (deadline >= next_check_) return;
  next_check_ = deadline;
  simulation_.at(deadline, [this, deadline] {
    if (deadline == next_check_) check_timeouts();
  });
}

void Driver::check_timeouts() {
  next_check_ = kNever;
  // No command is timed during a reset or a shutdown, which has a limit of its own.
  if (!admin_open_) return;
  for (size_t id = 0; id < queues_.size(); ++id) {
    QueuePair& queue = *queues_[id];
    QueuePair::Timer timer = queue.next_timeout();
    for (; timer.deadline <= simulation_.now(); timer = queue.next_timeout()) {
      ++statistics.timeouts;
      if (id == kAdminQueue ? !timer.may_be_late : !options.recovers) {
        fail("no command completed in time: Linux would time out id ", hex(timer.command_id),
             " of queue ", id, describe_in_flight());
      }
      if (id == kAdminQueue || !queue.extend(timer.command_id)) {
        needs_reset_ = true;
        return;
      }
      const u32 victim = u32{timer.command_id} << 16 | id;
      submit(kAdminQueue, {.command = {.opcode = nvme::kAbort, .cdw10 = victim}}, nullptr);
    }
    watch_until(timer.deadline);
  }
}

void Driver::recover() {
  ++statistics.resets;
  disable();
  needs_reset_ = false;
  start();
}

bool Driver::retry(u16 queue, Request& request, Callback& done, const Response& response) {
  constexpr unsigned kMostRetries = 5;
  const bool handed_back = response.status == nvme::kCommandInterrupted && !response.do_not_retry;
  const bool cut_off = response.status == Response::kAborted && needs_reset_;
  if (queue == kAdminQueue || !(handed_back || cut_off) || request.retries == kMostRetries) {
    return false;
  }
  ++request.retries;
  ++statistics.retries;
  const size_t which = nvme::controller::kCrdt + 2 * size_t{response.retry_delay} - 2;
  const Time delay = response.retry_delay == 0 ? 0 : load<u16>(controller_, which) * kSecond / 10;
  Callback add_earlier_time = [done = std::move(done),
                               spent = response.latency + delay](Response got) {
    got.latency += spent;
    if (done) done(std::move(got));
  };
  simulation_.after(delay, [this, queue, request = std::move(request), add_earlier_time] {
    submit(queue, request, add_earlier_time);
  });
  return true;
}

std::string Driver::describe_in_flight() const {
  std::string in_flight;
  for (const auto& queue : queues_) in_flight += queue->describe();
  return in_flight;
}

}  // namespace ds

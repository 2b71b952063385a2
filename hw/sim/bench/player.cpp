#include "bench/player.h"

#include <cmath>

namespace ds {
namespace {

// Jobs that pause or flush build up no backlog, so there is little to wait for.
constexpr Time kLeadInWithPauses = 10 * kMillisecond;

Time scaled(Time time, double factor) {
  return static_cast<Time>(static_cast<double>(time) * factor);
}

}  // namespace

Player::Player(Machine& machine, const std::vector<Part>& parts, Hooks hooks)
    : machine_(machine), hooks_(std::move(hooks)), origin_(now()) {
  for (const Part& part : parts) {
    tracks_.push_back({.part = part, .next = part.lead_in});
    tracks_.back().due.fill(origin_);
    if (part.stream.job.pacing.pauses() || part.stream.count(Io::kFlush) > 0 ||
        part.stream.job.has_fua()) {
      lead_in_limit_ = origin_ + kLeadInWithPauses;
    }
  }
}

void Player::play() {
  const auto leads_in = [](const Track& track) { return track.part.lead_in < 0; };
  if (std::ranges::none_of(tracks_, leads_in)) end_lead_in();
  for (Track& track : tracks_) feed(track);
  while (!std::ranges::all_of(tracks_, &Track::finished)) {
    if (machine_.io.in_flight() == 0) machine_.simulation.step(kNever);
    machine_.io.drain();
  }
  machine_.io.drain();
}

void Player::feed(Track& track) {
  while (!track.finished && take_step(track)) {
  }
  if (track.end != kNever && track.timed_in_flight == 0) track.finished = true;
}

// Returns false if the job can do nothing more for now.
bool Player::take_step(Track& track) {
  const Part& part = track.part;
  if (leading_in_ && part.lead_in == 0) return false;
  if (!leading_in_ && track.end == kNever && part.lead_out == part.end() &&
      (track.next == part.end() || now() >= track.deadline)) {
    close(track);
    return false;
  }
  if (track.end != kNever && (track.next >= part.lead_out || track.timed_in_flight == 0))
    return false;
  const Job::Step step = part.stream.at(track.next);
  if (waits_its_turn(track, step)) return false;

  if (leading_in_ && (track.next == 0 || (now() >= lead_in_limit_ && step.io.kind != Io::kFlush))) {
    end_lead_in();
  } else if (track.end == kNever && !leading_in_ &&
             (track.next == part.end() || now() >= track.deadline)) {
    note_end(track);
  } else {
    ++track.next;
    track.owes_flush |= step.io.kind == Io::kWrite || step.io.kind == Io::kTrim;
    pace(track, step.io);
    submit(track, step.io, now() >= track.start && track.end == kNever);
  }
  return true;
}

bool Player::waits_its_turn(Track& track, const Job::Step& step) {
  const Pacing& pacing = track.part.stream.job.pacing;
  const bool thinks = pacing.think > 0 && track.since_thought >= pacing.think_every;
  if (track.in_flight >= (step.waits || thinks ? 1 : track.part.depth())) return true;
  if (thinks) {
    track.since_thought = 0;
    track.rests_until = now() + pacing.think;
  }
  const Time due = std::max(track.rests_until, track.due[step.io.kind]);
  Time limit = track.end == kNever ? track.deadline : kNever;
  if (leading_in_ && step.io.kind != Io::kFlush) limit = lead_in_limit_;
  if (now() >= std::min(due, limit)) return false;
  wake(track, std::min(due, limit));
  return true;
}

void Player::end_lead_in() {
  leading_in_ = false;
  Time first_start = kNever;
  for (Track& track : tracks_) {
    const Job& job = track.part.stream.job;
    track.next = 0;
    track.since_thought = 0;
    track.rests_until = now() + job.pacing.delay;
    track.due.fill(track.rests_until);
    track.start = track.rests_until + job.pacing.ramp;
    if (job.runtime != kNever) track.deadline = track.start + job.runtime;
    first_start = std::min(first_start, track.start);
    wake(track, now());
  }
  if (first_start == now()) {
    hooks_.timing_starts();
  } else {
    machine_.simulation.at(first_start, hooks_.timing_starts);
  }
}

// A part with no lead-out ends when all is done, and durable.
void Player::close(Track& track) {
  if (track.in_flight > 0) return;
  if (std::exchange(track.owes_flush, false)) {
    submit(track, {.kind = Io::kFlush}, false);
  } else {
    note_end(track);
  }
}

void Player::note_end(Track& track) {
  if (track.samples.empty() && track.timed_in_flight == 0 &&
      track.part.stream.job.pacing.ramp > 0) {
    throw UsageError("a job does no I/O after its ramp_time");
  }
  track.end = now();
  if (std::ranges::all_of(tracks_, [](const Track& other) { return other.end != kNever; }))
    hooks_.timing_ends();
}

// As in fio, a job that has fallen behind its rate may catch up.
void Player::pace(Track& track, const Io& io) {
  if (io.kind == Io::kFlush) return;
  const Pacing& pacing = track.part.stream.job.pacing;
  ++track.since_thought;
  double seconds = std::max(share(io.count * kBlockSize, pacing.bytes_per_second[io.kind]),
                            share(1, pacing.iops[io.kind]));
  if (pacing.poisson) seconds *= -std::log(share(random_.between(1, kGiB), kGiB));
  track.due[io.kind] += scaled(kSecond, std::min(seconds, share(2 * kLongestJob, kSecond)));
}

void Player::submit(Track& track, Io io, bool timed) {
  io.queue = 1 + (&track - tracks_.data()) % machine_.driver.io_queues();
  ++track.in_flight;
  if (timed) ++track.timed_in_flight;
  machine_.io.submit(io, [this, &track, timed](const Io& done, u16, Time latency) {
    --track.in_flight;
    if (timed) {
      --track.timed_in_flight;
      track.waited += latency;
      const Time at = track.part.lead_out == track.part.end() ? now() : now() - latency;
      if (done.kind != Io::kFlush) track.samples.push_back({done.kind, done.count, at, latency});
    }
    if (&track == tracks_.data() && !leading_in_) {
      const Part& part = track.part;
      const double by_time =
          now() < track.start ? 0 : share(now() - track.start, track.deadline - track.start);
      hooks_.progress(std::min(1.0, std::max(by_time, share(track.next, part.end()))));
    }
    feed(track);
  });
}

void Player::wake(Track& track, Time time) {
  if (time - origin_ > kLongestJob + kLeadInWithPauses)
    throw UsageError("a job would take over an hour of simulated time");
  if (std::exchange(track.alarm, time) == time) return;
  machine_.simulation.at(time, [this, &track] {
    track.alarm = kNever;
    feed(track);
  });
}

Report Player::report(std::optional<u64> group) const {
  Time start = kNever;
  Time end = 0;
  Report report;
  for (const Track& track : tracks_) {
    if (track.part.stream.job.group != group.value_or(track.part.stream.job.group)) continue;
    start = std::min(start, track.start);
    // A handful of I/Os may all be submitted in one burst. Little's law gives their least time.
    end = std::max({end, track.end, track.start + track.waited / track.part.depth()});
    report.samples.insert(report.samples.end(), track.samples.begin(), track.samples.end());
  }
  for (Report::Sample& sample : report.samples) sample.at -= start;
  report.duration = end - start;
  return report;
}

}  // namespace ds

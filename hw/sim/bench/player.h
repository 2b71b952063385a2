// Plays jobs side by side, each on a queue of its own while there are enough, and times a part.
#pragma once

#include "bench/report.h"
#include "bench/stream.h"
#include "host/machine.h"

namespace ds {

// The steps of one stream that are played, from `lead_in` (0 or less) to `lead_out`. The job's own
// are timed. With a lead-out the time runs from submission to submission, so that a short job has
// no start or end of its own. Without, it runs to the last completion, after a Flush if need be.
struct Part {
  const Stream& stream;
  i64 lead_in;
  i64 lead_out;

  [[nodiscard]] i64 end() const { return stream.size(); }
  [[nodiscard]] unsigned depth() const { return std::min<i64>(stream.job.depth, stream.size()); }
};

class Player {
 public:
  struct Hooks {
    std::function<void()> timing_starts;
    std::function<void()> timing_ends;
    std::function<void(double done)> progress;
  };

  // It must last as long as the machine's simulation runs.
  Player(Machine& machine, const std::vector<Part>& parts, Hooks hooks);

  void play();
  // Of the jobs in `group`, or of all.
  [[nodiscard]] Report report(std::optional<u64> group = std::nullopt) const;

 private:
  struct Track {
    Part part;
    i64 next;
    unsigned in_flight = 0;
    unsigned timed_in_flight = 0;
    bool owes_flush = false;
    bool finished = false;
    u64 since_thought = 0;
    Time rests_until = 0;
    std::array<Time, Io::kFlush + 1> due{};  // when the rate limits allow the next of each kind
    Time alarm = kNever;
    Time start = kNever;  // of the timed part
    Time deadline = kNever;
    Time end = kNever;
    Time waited = 0;  // the sum of the timed latencies
    std::vector<Report::Sample> samples;
  };

  [[nodiscard]] Time now() const { return machine_.simulation.now(); }
  void feed(Track& track);
  bool take_step(Track& track);
  bool waits_its_turn(Track& track, const Job::Step& step);
  void end_lead_in();
  void close(Track& track);
  void pace(Track& track, const Io& io);
  void submit(Track& track, Io io, bool timed);
  void wake(Track& track, Time time);
  void note_end(Track& track);

  Machine& machine_;
  Hooks hooks_;
  Random random_{1};
  std::vector<Track> tracks_;
  Time origin_;
  Time lead_in_limit_ = kNever;
  bool leading_in_ = true;
};

}  // namespace ds

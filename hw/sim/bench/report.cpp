#include "bench/report.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "base/failure.h"

namespace ds {
namespace {

// In hundredths of a percent. These are the ones that fio prints.
constexpr std::array<u64, 17> kPercentiles{100,  500,  1000, 2000, 3000, 4000, 5000, 6000, 7000,
                                           8000, 9000, 9500, 9900, 9950, 9990, 9995, 9999};

Json figures(const Report& report, std::optional<Io::Kind> only, Time duration) {
  u64 bytes = 0;
  std::vector<Time> latencies;
  for (const Report::Sample& sample : report.samples) {
    if (sample.kind != only.value_or(sample.kind)) continue;
    bytes += sample.blocks * kBlockSize;
    latencies.push_back(sample.latency);
  }
  std::ranges::sort(latencies);
  const u64 ios = latencies.size();
  const auto percentile = [&](u64 hundredths) {
    return ios == 0 ? 0 : share(latencies[divide_up(ios * hundredths, 10000) - 1], kMicrosecond);
  };
  Json percentiles;
  for (const u64 hundredths : kPercentiles)
    percentiles[text(share(hundredths, 100))] = percentile(hundredths);
  return {{"ios", ios},
          {"bytes", bytes},
          {"bytes_per_s", share(bytes, duration) * kSecond},
          {"iops", share(ios, duration) * kSecond},
          {"mean_latency_us",
           share(std::reduce(latencies.begin(), latencies.end()), ios * kMicrosecond)},
          {"p50_latency_us", percentile(5000)},
          {"p99_latency_us", percentile(9900)},
          {"p9999_latency_us", percentile(9999)},
          {"max_latency_us", percentile(10000)},
          {"latency_percentiles_us", percentiles}};
}

Json timeline(const Report& report) {
  constexpr u64 kMostIntervals = 100, kIosInInterval = 64;
  const u64 intervals = std::clamp<u64>(report.samples.size() / kIosInInterval, 1, kMostIntervals);
  const Time interval = std::max<Time>(divide_up(report.duration, intervals), 1);
  const auto speeds = [&](Io::Kind kind) {
    std::vector<double> found(intervals);
    for (const Report::Sample& sample : report.samples) {
      if (sample.kind != kind) continue;
      found[std::min(sample.at / interval, intervals - 1)] +=
          share(sample.blocks * kBlockSize, interval) * kSecond;
    }
    return found;
  };
  return {{"interval_s", share(interval, kSecond)},
          {"read_bytes_per_s", speeds(Io::kRead)},
          {"write_bytes_per_s", speeds(Io::kWrite)}};
}

}  // namespace

u64 Report::blocks(Io::Kind kind) const {
  u64 sum = 0;
  for (const Sample& sample : samples) sum += sample.kind == kind ? sample.blocks : 0;
  return sum;
}

Json Report::describe(Time unpaid) const {
  const Time charged = duration + unpaid;
  Json json = figures(*this, std::nullopt, charged);
  json["seconds"] = share(charged, kSecond);
  json["unpaid_seconds"] = share(unpaid, kSecond);
  json["cycles"] = divide_up(duration, kCycle);
  json["read"] = figures(*this, Io::kRead, charged);
  json["write"] = figures(*this, Io::kWrite, charged);
  json["timeline"] = timeline(*this);
  return json;
}

}  // namespace ds

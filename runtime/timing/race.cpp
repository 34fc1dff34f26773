#include "runtime/timing/race.hpp"

#include <algorithm>
#include <cmath>

#include "support/arithmetic.hpp"

namespace vktune {
namespace {

constexpr int kMostRepeats = 1024;

}  // namespace

Race::Race(Sampler sampler, std::size_t contestants, double sample_ns)
    : sampler_(std::move(sampler)), first_ns_(contestants), times_ns_(contestants) {
  for (std::size_t i = 0; i < contestants; ++i) round_.push_back({.contestant = i});
  for (bool settled = false; !settled;) {
    const std::vector<double> times = sampler_(round_);
    settled = true;
    for (Sample& sample : round_) {
      const double time = first_ns_[sample.contestant] = times[sample.contestant] / sample.repeats;
      // A coarse timestamp reads 0 until the sample is longer than its tick.
      settled = settled && (time > 0 || sample.repeats == kMostRepeats);
      sample.repeats =
          static_cast<int>(std::min<double>(time > 0 ? std::ceil(sample_ns / time) : 8 * sample.repeats, kMostRepeats));
    }
  }
}

double Race::round_seconds() const {
  double total = 1;
  for (const Sample& sample : round_) total += sample.repeats * first_ns_[sample.contestant];
  return total / 1e9;
}

std::vector<Sample> Race::schedule(int rounds) const {
  std::vector<Sample> samples;
  for (int round = 0; round < rounds; ++round) {
    // Forth and back, so that a steady drift favours nobody.
    if (round % 2 == 0) samples.insert(samples.end(), round_.begin(), round_.end());
    if (round % 2 == 1) samples.insert(samples.end(), round_.rbegin(), round_.rend());
  }
  return samples;
}

void Race::drop_behind(double factor) {
  const auto time_of = [&](const Sample& sample) {
    Trial trial;
    report(sample.contestant, trial);
    return trial.min_ns;
  };
  const double best = time_of(std::ranges::min(round_, {}, time_of));
  if (best > 0) std::erase_if(round_, [&](const Sample& sample) { return time_of(sample) > factor * best; });
}

void Race::warm_up(double seconds) {
  const int rounds = static_cast<int>(std::min(seconds / round_seconds(), 1000.0));
  if (rounds > 0) sampler_(schedule(rounds));
}

void Race::run(double seconds, int least_rounds, int most_rounds) {
  const std::vector<Sample> samples =
      schedule(static_cast<int>(std::clamp<double>(seconds / round_seconds(), least_rounds, most_rounds)));
  if (samples.empty()) return;
  const std::vector<double> times = sampler_(samples);
  for (std::size_t i = 0; i < samples.size(); ++i)
    times_ns_[samples[i].contestant].push_back(times[i] / samples[i].repeats);
}

void Race::report(std::size_t contestant, Trial& trial) const {
  const std::vector<double> times =
      times_ns_[contestant].empty() ? std::vector{first_ns_[contestant]} : times_ns_[contestant];
  trial.time_ns = median(times);
  trial.min_ns = std::ranges::min(times);
  trial.max_ns = std::ranges::max(times);
  trial.samples = std::ssize(times);
}

}  // namespace vktune

#include "runtime/timing/gpu_clock.hpp"

#include "support/clock.hpp"
#include "support/fail.hpp"

namespace vktune {

std::shared_ptr<Engine> open_for_timing(int device) {
  EngineOptions options = EngineOptions::from_environment();
  options.stream.submit_early = false;
  return Engine::open(device, options);
}

Sampler timestamp_sampler(Engine& engine, std::function<void(std::size_t contestant)> run) {
  return [&engine, run = std::move(run)](const std::vector<Sample>& samples) {
    Timestamps timestamps(engine.context(), static_cast<std::uint32_t>(samples.size() + 1));
    engine.timestamp(timestamps);
    for (const auto& [contestant, repeats] : samples) {
      for (int i = 0; i < repeats; ++i) run(contestant);
      engine.timestamp(timestamps);
    }
    engine.synchronize();
    return timestamps.intervals();
  };
}

void ClockGauge::await_full_speed(double most_seconds) {
  constexpr double kSlow = 1.5;  // a power limit takes less than this
  const Clock::time_point deadline = seconds_from_now(most_seconds);
  double time_ns = probe_();
  while (best_ns_ > 0 && time_ns > kSlow * best_ns_ && Clock::now() < deadline) time_ns = probe_();
  const bool stays_slow = best_ns_ > 0 && time_ns > kSlow * best_ns_;
  if (stays_slow) warn(fmt::format("the GPU now runs at {:.0f}% of its earlier speed", 100 * best_ns_ / time_ns));
  if (best_ns_ == 0 || time_ns < best_ns_ || stays_slow) best_ns_ = time_ns;
}

}  // namespace vktune

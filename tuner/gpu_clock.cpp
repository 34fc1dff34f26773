#include "tuner/gpu_clock.hpp"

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

}  // namespace vktune

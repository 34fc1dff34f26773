#include "tuner/tuner.hpp"
namespace vktune {

BenchResult bench(const SearchSpace& space, const Config& config, Measurer& measurer, double seconds) {
  const Problem& problem = *space.call().problem;
  const std::string default_config = space.default_config().text();
  Contest contest{.problem = problem.key(),
                  .configs = {config.text()},
                  .seconds = seconds,
                  .expected_ns = generous_ns(problem, space.device())};
  if (default_config != config.text()) contest.configs.push_back(default_config);
  // While it waits here, the worker keeps the GPU's clock up.
  for (const std::string& each : contest.configs)
    measurer.first_ready({{.problem = contest.problem, .config = each}}, Clock::time_point::max());
  const auto measure = [&] {
    const auto trials = measurer.measure(contest, Clock::time_point::max());
    if (!trials) throw MeasurementError("interrupted");
    return *trials;
  };
  try {
    const std::vector<Trial> trials = measure();
    if (trials.front().outcome != Outcome::ok || trials.front().samples > 0) {
      return {.chosen = trials.front(), .default_config = default_config, .default_time_ns = trials.back().time_ns};
    }
    contest.configs.pop_back();  // the default failed, which is no reason not to time the chosen one
    return {.chosen = measure().front(), .default_config = default_config};
  } catch (const MeasurementError& error) {
    return {.chosen = {.outcome = Outcome::crashed, .message = error.what()}, .default_config = default_config};
  }
}

}  // namespace vktune

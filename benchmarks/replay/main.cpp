// Usage: vktune-replay [--seeds N] [--batch N] [--cold] RECORDING...
// Runs the search strategies on recorded spaces, with no GPU, and prints how many measurements each needs to come
// within 95% of the best config.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <future>

#include "benchmarks/replay/recorded_space.hpp"
#include "cli/flags.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

constexpr double kShare = 0.95;

double median_count(const RecordedSpace& recording, Strategy strategy, std::size_t seeds, ReplayOptions options) {
  std::vector<double> counts;
  for (std::size_t seed = 0; seed < seeds; ++seed)
    counts.push_back(static_cast<double>(recording.measurements_to_reach(kShare, strategy, seed, options)));
  return median(counts);
}

int run(int argc, char** argv) {
  std::vector<std::filesystem::path> paths;
  std::size_t seeds = 31;
  ReplayOptions options;
  CLI::App app("Replays the search strategies on recorded spaces.");
  app.add_option("RECORDING", paths)->required();
  app.add_option("--seeds", seeds)->check(CLI::PositiveNumber);
  app.add_option("--batch", options.batch, "Configs that are proposed before any of their results is known")
      ->check(CLI::PositiveNumber);
  app.add_flag("--cold", options.is_cold, "Starts without the default and the presets");
  if (const std::optional<int> status = cli::parse_flags(app, argc, argv)) return *status;

  const TemplateLibrary library;
  fmt::print("| Space | Configs | Within 95% | Default's speed | Guided | Random |\n|---|--:|--:|--:|--:|--:|\n");
  std::array<double, 2> logs{};
  for (const std::filesystem::path& path : paths) {
    const RecordedSpace recording(path, library);
    auto guided = std::async(std::launch::async, median_count, std::cref(recording), Strategy::guided, seeds, options);
    const double random = median_count(recording, Strategy::random, seeds, options);
    const std::array counts = {guided.get(), random};
    fmt::print("| `{}` | {} | {} | {:.0f}% | {} | {} |\n", path.stem().string(), recording.count_within(0),
               recording.count_within(kShare), 100 * recording.default_share(), counts[0], counts[1]);
    for (std::size_t i = 0; i < logs.size(); ++i)
      logs.at(i) += std::log(counts.at(i)) / static_cast<double>(paths.size());
  }
  fmt::print("| Geometric mean | | | | {:.1f} | {:.1f} |\n", std::exp(logs[0]), std::exp(logs[1]));
  return 0;
}

}  // namespace
}  // namespace vktune

int main(int argc, char** argv) {
  return vktune::cli::run_program("vktune-replay", vktune::run, argc, argv);
}

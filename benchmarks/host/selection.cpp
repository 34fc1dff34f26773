// The time of a first selection, among 10,000 tuned problems, for shapes that are not among them.

#include <benchmark/benchmark.h>

#include <cmath>
#include <random>

#include "ops/gemm/gemm_problem.hpp"
#include "runtime/selection/selector.hpp"
#include "runtime/vulkan/instance.hpp"

namespace vktune {
namespace {

/// All of one dtype and layout, which is the hardest case: any of them could be the nearest.
std::vector<ProblemPtr> random_problems(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto size = [&](double least, double most) {
    return std::lround(std::exp2(std::uniform_real_distribution(least, most)(random)));
  };
  std::vector<ProblemPtr> problems;
  for (std::size_t i = 0; i < count; ++i)
    problems.push_back(
        gemm_problem({.m = size(4, 14), .n = size(4, 14), .k = size(4, 14), .batch = i % 2 == 0 ? 1 : size(0, 7)}));
  return problems;
}

void first_selection(benchmark::State& state) {
  const TemplateLibrary library;
  const DeviceInfo device = Instance().device(0).info();
  std::vector<Winner> winners;
  for (const ProblemPtr& problem : random_problems(static_cast<std::size_t>(state.range(0)), 1)) {
    const Config config = SearchSpace(library, device, problem->dense_call()).default_config();
    winners.push_back({.device = device.identity,
                       .problem = problem->key(),
                       .config = config.text(),
                       .template_hash = config.kernel->hash,
                       .time_ns = 1});
  }
  const Selector selector(library, device, {.winners = winners});
  const std::vector<ProblemPtr> unseen = random_problems(4096, 2);
  std::size_t next = 0;
  for ([[maybe_unused]] const auto round : state)
    benchmark::DoNotOptimize(
        selector.choose(SearchSpace(library, device, unseen[next++ % unseen.size()]->dense_call())));
}

BENCHMARK(first_selection)->Arg(0)->Arg(10'000)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace vktune

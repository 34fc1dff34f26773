// The time of a first selection, for shapes that were never tuned. It goes by the databases that a program would read.

#include <benchmark/benchmark.h>

#include "generator/cost/shapes.hpp"
#include "runtime/selection/selector.hpp"
#include "runtime/timing/traits.hpp"
#include "runtime/vulkan/instance.hpp"

namespace vktune {
namespace {

void first_selection(benchmark::State& state, const char* family, DType dtype) {
  constexpr std::size_t kProblems = 1024;
  const TemplateLibrary library;
  DeviceInfo device = Instance().device(0).info();
  device.traits = find_traits(device, default_database_path(), [] { return Engine::open(0); });
  const Selector selector(library, device, load_tuning_data(default_database_path(), device.identity));
  Shapes shapes(Subject::of(family, dtype), device, 1);
  std::vector<Call> calls;
  while (calls.size() < kProblems) {
    if (const ProblemPtr problem = shapes.any()) calls.push_back(problem->dense_call());
  }
  const auto choose = [&](std::size_t i) {
    return selector.choose(SearchSpace(library, device, calls[i % kProblems]));
  };
  choose(0);  // it reads the model
  std::size_t next = 0;
  double predicted = 0;
  for ([[maybe_unused]] const auto round : state) predicted += choose(next++).predictions.empty() ? 0 : 1;
  state.counters["by a model"] = benchmark::Counter(predicted, benchmark::Counter::kAvgIterations);
}

BENCHMARK_CAPTURE(first_selection, gemm_f32, "gemm", DType::f32)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(first_selection, gemm_f16, "gemm", DType::f16)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(first_selection, conv_f32, "conv", DType::f32)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(first_selection, conv_f16, "conv", DType::f16)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(first_selection, attention_f32, "attention", DType::f32)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(first_selection, attention_f16, "attention", DType::f16)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(first_selection, reduce_f32, "reduce", DType::f32)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(first_selection, reduce_f16, "reduce", DType::f16)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace vktune

// The host's time for a cached Device::gemm, submits included.

#include <benchmark/benchmark.h>

#include <chrono>
#include <vector>

#include "vktune/vktune.hpp"

namespace {

constexpr std::int64_t kSize = 16;

// Few enough that the stream never makes the host wait for the GPU, whose time is not the question here.
constexpr int kCallsPerStep = 2000;

/// Each call reads what the one before it wrote, so each needs a barrier. The argument is the number of distinct
/// shapes.
void dependent_gemms(benchmark::State& state) {
  const vktune::Device device;
  const std::vector<float> zeros(kSize * kSize);
  const vktune::Buffer weights = device.upload(zeros);
  vktune::Buffer input = device.upload(zeros);
  vktune::Buffer output = device.upload(zeros);
  const auto step = [&] {
    for (int i = 0; i < kCallsPerStep; ++i) {
      device.gemm({.m = kSize - (i % state.range(0)), .n = kSize, .k = kSize, .a = input, .b = weights, .c = output});
      std::swap(input, output);
    }
  };
  step();
  double seconds = 0;
  while (state.KeepRunning()) {
    device.synchronize();
    const auto start = std::chrono::steady_clock::now();
    step();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    state.SetIterationTime(elapsed.count());
    seconds += elapsed.count();
  }
  state.counters["us_per_dispatch"] = 1e6 * seconds / static_cast<double>(state.iterations() * kCallsPerStep);
}

}  // namespace

BENCHMARK(dependent_gemms)->Arg(1)->Arg(16)->UseManualTime()->Unit(benchmark::kMicrosecond);

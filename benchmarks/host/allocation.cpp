// The host's time to get a buffer and give it back.

#include <benchmark/benchmark.h>

#include <random>
#include <vector>

#include "vktune/vktune.hpp"

namespace {

/// The argument is its bytes.
void allocate_from_the_pool(benchmark::State& state) {
  const vktune::Device device;
  for ([[maybe_unused]] const auto round : state)
    benchmark::DoNotOptimize(device.allocate(static_cast<std::uint64_t>(state.range(0))));
}

/// As a model does: buffers of many sizes, of which a random one is replaced. The argument is how many are alive.
void allocate_among_many(benchmark::State& state) {
  const vktune::Device device;
  std::mt19937_64 random(static_cast<std::uint64_t>(state.range(0)));
  const auto any_buffer = [&] { return device.allocate(std::uint64_t{256} << (random() % 11)); };
  std::vector<vktune::Buffer> alive(static_cast<std::size_t>(state.range(0)));
  for (vktune::Buffer& buffer : alive) buffer = any_buffer();
  for ([[maybe_unused]] const auto round : state) alive[random() % alive.size()] = any_buffer();
}

void allocate_with_an_empty_pool(benchmark::State& state) {
  const vktune::Device device;
  for ([[maybe_unused]] const auto round : state) {
    benchmark::DoNotOptimize(device.allocate(static_cast<std::uint64_t>(state.range(0))));
    device.empty_cache();
  }
}

}  // namespace

BENCHMARK(allocate_from_the_pool)->Arg(256)->Arg(std::int64_t{64} << 20U);
BENCHMARK(allocate_among_many)->Arg(4096);
BENCHMARK(allocate_with_an_empty_pool)->Arg(std::int64_t{64} << 20U)->Unit(benchmark::kMicrosecond)->UseRealTime();

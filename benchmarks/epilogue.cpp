// What a fused bias and GELU add to a linear layer. The tuner times only the plain product, so this shows whether the
// winner stays fast in its other compiled variants.

#include <benchmark/benchmark.h>

#include <cstring>
#include <random>
#include <vector>

#include "vktune/vktune.hpp"

namespace {

vktune::Buffer random_buffer(const vktune::Device& device, vktune::DType dtype, std::int64_t elements) {
  std::mt19937 random(static_cast<std::uint32_t>(elements));
  std::uniform_real_distribution<float> uniform(-1, 1);
  const std::size_t size = vktune::size_of(dtype);
  std::vector<std::byte> bytes(static_cast<std::size_t>(elements) * size);
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    const std::uint32_t bits = vktune::encode(dtype, uniform(random));
    std::memcpy(&bytes[at], &bits, size);
  }
  return device.upload(bytes);
}

void linear_layer(benchmark::State& state) {
  constexpr int kCallsPerStep = 50;
  const vktune::Device device;
  vktune::Gemm gemm{
      .m = state.range(0), .n = 3072, .k = 768, .dtype = static_cast<vktune::DType>(state.range(1)), .trans_b = true};
  const vktune::Buffer input = random_buffer(device, gemm.dtype, gemm.m * gemm.k);
  const vktune::Buffer weights = random_buffer(device, gemm.dtype, gemm.n * gemm.k);
  const vktune::Buffer bias = random_buffer(device, gemm.dtype, gemm.n);
  const vktune::Buffer output =
      device.allocate(static_cast<std::uint64_t>(gemm.m * gemm.n) * vktune::size_of(gemm.dtype));
  gemm.a = input;
  gemm.b = weights;
  gemm.c = output;
  if (state.range(2) != 0) {
    gemm.bias = bias;
    gemm.activation = vktune::Activation::gelu;
  }
  state.SetLabel(device.explain(gemm).config);
  device.gemm(gemm);
  device.synchronize();
  while (state.KeepRunningBatch(kCallsPerStep)) {
    for (int i = 0; i < kCallsPerStep; ++i) device.gemm(gemm);
    device.synchronize();
  }
}

}  // namespace

BENCHMARK(linear_layer)
    ->ArgNames({"m", "dtype", "fused"})
    ->ArgsProduct({{256, 2048}, {0, 1, 2}, {0, 1}})
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

#include "benchmarks/kernels/epilogue.hpp"

#include <benchmark/benchmark.h>

#include <array>
#include <cstring>
#include <random>
#include <vector>

#include "vktune/vktune.hpp"

namespace vktune {
namespace {

Buffer random_buffer(const Device& device, DType dtype, std::int64_t elements) {
  std::mt19937 random(static_cast<std::uint32_t>(elements));
  std::uniform_real_distribution<float> uniform(-1, 1);
  const std::size_t size = size_of(dtype);
  std::vector<std::byte> bytes(static_cast<std::size_t>(elements) * size);
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    const std::uint32_t bits = encode(dtype, uniform(random));
    std::memcpy(&bytes[at], &bits, size);
  }
  return device.upload(bytes);
}

void linear_layer(benchmark::State& state, int index) {
  constexpr int kCallsPerStep = 50;
  const Device device(index);
  const DType dtype = std::array{DType::f32, DType::f16, DType::bf16}.at(static_cast<std::size_t>(state.range(1)));
  Gemm gemm{.m = state.range(0), .n = 3072, .k = 768, .dtype = dtype, .trans_b = true};
  const Buffer input = random_buffer(device, gemm.dtype, gemm.m * gemm.k);
  const Buffer weights = random_buffer(device, gemm.dtype, gemm.n * gemm.k);
  const Buffer bias = random_buffer(device, gemm.dtype, gemm.n);
  const Buffer output = device.allocate(static_cast<std::uint64_t>(gemm.m * gemm.n) * size_of(gemm.dtype));
  gemm.a = input;
  gemm.b = weights;
  gemm.c = output;
  if (state.range(2) != 0) {
    gemm.bias = bias;
    gemm.activation = Activation::gelu;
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

void register_linear_layers(int device) {
  benchmark::RegisterBenchmark("linear_layer", linear_layer, device)
      ->ArgNames({"m", "dtype", "fused"})
      ->ArgsProduct({{256, 2048}, {0, 1, 2}, {0, 1}})
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace vktune

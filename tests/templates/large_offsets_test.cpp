// Rows and matrices that lie more than 4 GiB apart. It needs a GPU that can allocate that much.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "ops/gemm/gemm_problem.hpp"
#include "runtime/engine.hpp"
#include "support/arithmetic.hpp"

namespace vktune::test {
namespace {

constexpr std::int64_t kSize = 16;
constexpr std::int64_t kLeading = 160 * kMiB;  // 15 rows of f16 are 4.7 GiB
constexpr std::int64_t kStride = kSize * kLeading;
constexpr std::uint64_t kBytes = 2 * kStride * 2;
using Line = std::array<std::uint16_t, kSize>;

std::uint16_t half(std::int64_t value) {
  return static_cast<std::uint16_t>(encode(DType::f16, static_cast<float>(value)));
}

TEST(LargeOffsets, EveryTemplateReachesPastFourGiB) {
  const auto engine = Engine::open(0);
  if (engine->info().max_buffer_bytes < kBytes + kGiB) GTEST_SKIP() << "the device's buffers are too small";
  const TemplateLibrary library;
  // A, B and C are blocks side by side. Line i of A holds i, and B is the identity, so C is A.
  const Buffer memory = engine->allocate(kBytes);
  const auto line = [&](std::int64_t block, std::int64_t index) {
    return memory.subspan(static_cast<std::uint64_t>(2 * ((index * kLeading) + (block * kSize))));
  };
  for (std::int64_t i = 0; i < 2 * kSize; ++i) {
    Line values{};
    values[static_cast<std::size_t>(i % kSize)] = half(1);
    engine->upload(line(1, i), values.data(), sizeof values);
    values.fill(half(i + 1));
    engine->upload(line(0, i), values.data(), sizeof values);
  }
  int runs = 0;
  for (const bool trans_b : {false, true}) {
    const Gemm gemm{.m = kSize,
                    .n = kSize,
                    .k = kSize,
                    .batch = 2,
                    .dtype = DType::f16,
                    .trans_b = trans_b,
                    .a = line(0, 0),
                    .b = line(1, 0),
                    .c = line(2, 0),
                    .lda = kLeading,
                    .ldb = kLeading,
                    .ldc = kLeading};
    const SearchSpace space(library, engine->info(), gemm_call(gemm_layout(gemm)));
    const std::vector<Config> presets = space.presets();
    for (const Template* kernel : space.templates()) {
      const auto config = std::ranges::find(presets, kernel, &Config::kernel);
      if (config == presets.end()) continue;
      ++runs;
      for (std::int64_t i = 0; i < 2 * kSize; ++i) engine->fill(line(2, i).subspan(0, sizeof(Line)), 0);
      engine->run(*engine->prepare(space, *config), std::array{gemm.a, gemm.b, gemm.c, Span()},
                  std::array<Scalar, 2>{1.0, 0.0});
      for (std::int64_t i = 0; i < 2 * kSize; ++i) {
        Line values{};
        engine->download(values.data(), line(2, i), sizeof values);
        EXPECT_EQ(std::ranges::count(values, half(i + 1)), kSize) << config->text() << ", line " << i;
      }
    }
  }
  EXPECT_GE(runs, 4);
}

}  // namespace
}  // namespace vktune::test

#include "ops/sample/self_tests.hpp"

#include <cmath>

#include "vktune/sampling.hpp"

namespace vktune {
namespace {

/// Half of the points crowd into one cell, and the others lie all over the image and beside it.
void test_image_gradient(TestBench& bench) {
  constexpr std::int64_t kSide = 9;
  constexpr std::int64_t kPointCount = 601;
  const auto coordinate = [](std::int64_t i) {
    return i < kPointCount ? 2.25 : (TestBench::scrambled(i) / 8) - 2;  // in pixels
  };
  const GridSampleBackward backward{
      .forward = {.input = bench.tensor(DType::f32, {1, 3, kSide, kSide}),
                  .grid = bench.tensor(DType::f32, {1, 1, kPointCount, 2},
                                       [&](std::int64_t i) { return (coordinate(i) / 4) - 1; }),
                  .aligns_corners = true},
      .grad_output = bench.tensor(DType::f32, {1, 3, 1, kPointCount}),
      .grad_input = bench.tensor(DType::f32, {1, 3, kSide, kSide})};
  detail::Entry<GridSampleBackward>::run(bench.dispatcher(), backward);
  const auto share = [&](std::int64_t i, std::int64_t pixel) {
    return std::max(1 - std::abs(coordinate(i) - static_cast<double>(pixel)), 0.0);
  };
  bench.expect(*backward.grad_input, [&](std::int64_t i) {
    double sum = 0;
    for (std::int64_t point = 0; point < kPointCount; ++point) {
      sum += share(2 * point, i % kSide) * share((2 * point) + 1, i / kSide % kSide) *
             TestBench::scrambled((i / (kSide * kSide) * kPointCount) + point);
    }
    return sum;
  });
}

void test_affine_grid(TestBench& bench) {
  const AffineGrid grid{.matrices = bench.tensor(DType::f32, {2, 2, 3}),
                        .aligns_corners = true,
                        .output = bench.tensor(DType::f32, {2, 5, 9, 2})};
  detail::Entry<AffineGrid>::run(bench.dispatcher(), grid);
  bench.expect(grid.output, [](std::int64_t i) {
    const std::int64_t row = 3 * ((i / 90 * 2) + (i % 2));
    const std::int64_t x = (i / 2 % 9) - 4;
    const std::int64_t y = (i / 18 % 5) - 2;
    return (TestBench::scrambled(row) * static_cast<double>(x) / 4) +
           (TestBench::scrambled(row + 1) * static_cast<double>(y) / 2) + TestBench::scrambled(row + 2);
  });
}

}  // namespace

void register_sample_tests(Registry& registry) {
  registry.tests.insert(registry.tests.end(),
                        {{"sample/affine", test_affine_grid}, {"sample/cells", test_image_gradient, {DType::i64}}});
}

}  // namespace vktune

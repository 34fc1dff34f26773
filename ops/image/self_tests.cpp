#include "ops/image/self_tests.hpp"

#include <algorithm>

namespace vktune {
namespace {

// Each test halves images of these sizes, so that an output pixel comes from four input pixels.
constexpr std::int64_t kChannels = 3;
constexpr std::int64_t kHeight = 7;
constexpr std::int64_t kWidth = 11;

std::array<double, 4> window_of(std::int64_t pixel) {
  const std::int64_t corner = (pixel / kWidth * 4 * kWidth) + (2 * (pixel % kWidth));
  return {TestBench::scrambled(corner), TestBench::scrambled(corner + 1), TestBench::scrambled(corner + (2 * kWidth)),
          TestBench::scrambled(corner + (2 * kWidth) + 1)};
}

double mean_of_window(std::int64_t pixel) {
  const auto [first, second, third, fourth] = window_of(pixel);
  return (first + second + third + fourth) / 4;
}

template <typename Fields>
void expect_halved(TestBench& bench, Fields operation, const TestBench::Values& values) {
  operation.input = bench.tensor(DType::f32, {1, kChannels, 2 * kHeight, 2 * kWidth});
  operation.output = bench.tensor(DType::f32, {1, kChannels, kHeight, kWidth});
  detail::Entry<Fields>::run(bench.dispatcher(), operation);
  bench.expect(operation.output, values, 1e-4);
}

void test_max_pool(TestBench& bench) {
  expect_halved(bench, MaxPool{.kernel = {2, 2}, .stride = {2, 2}, .writes_indices = false},
                [](std::int64_t pixel) { return std::ranges::max(window_of(pixel)); });
}

void test_average_pool(TestBench& bench) {
  expect_halved(bench, AveragePool{.kernel = {2, 2}, .stride = {2, 2}}, mean_of_window);
}

void test_resize(TestBench& bench) {
  expect_halved(bench, Resize{.filter = Filter::bilinear}, mean_of_window);
}

}  // namespace

void register_image_tests(Registry& registry) {
  registry.tests.insert(
      registry.tests.end(),
      {{"image/max_pool", test_max_pool}, {"image/average_pool", test_average_pool}, {"image/resize", test_resize}});
}

}  // namespace vktune

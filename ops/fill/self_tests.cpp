#include <cmath>

#include "ops/fill/draws.hpp"
#include "vktune/random.hpp"
#include "vktune/triangle.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kElements = 1003;
constexpr Draw kDraw{.seed = 0x1234567890abcdef, .offset = 0xfedcba0987654321};

/// At a probability of one half.
double is_kept(std::int64_t element) {
  return philox_word(kDraw, element) >> 31U;
}

void test_sequence(TestBench& bench) {
  const Sequence sequence{.output = bench.tensor(DType::f32, {kElements}), .start = -7.0, .step = 0.5};
  detail::Entry<Sequence>::run(bench.dispatcher(), sequence);
  bench.expect(sequence.output, [](std::int64_t i) { return (0.5 * static_cast<double>(i)) - 7; });
}

void test_triangle(TestBench& bench) {
  const Triangle triangle{
      .input = bench.tensor(DType::f32, {3, 17, 19}), .diagonal = 2, .output = bench.tensor(DType::f32, {3, 17, 19})};
  detail::Entry<Triangle>::run(bench.dispatcher(), triangle);
  bench.expect(triangle.output,
               [](std::int64_t i) { return (i % 19) - (i / 19 % 17) <= 2 ? TestBench::scrambled(i) : 0; });
}

/// The mean and the variance of a gamma law are both its shape.
void test_rejection(TestBench& bench) {
  constexpr std::int64_t kSamples = 20011;
  constexpr double kShape = 0.75;
  const RejectionSample sample{.first = bench.tensor(DType::f32, {kSamples}, [](std::int64_t) { return kShape; }),
                               .draw = kDraw,
                               .output = bench.tensor(DType::f32, {kSamples})};
  detail::Entry<RejectionSample>::run(bench.dispatcher(), sample);
  double mean = 0;
  double variance = 0;
  for (const double value : bench.read(sample.output)) {
    mean += value / kSamples;
    variance += (value - kShape) * (value - kShape) / kSamples;
  }
  if (std::abs(mean - kShape) < 0.025 && std::abs(variance - kShape) < 0.07) return;
  fail<WrongResultError>("the mean is {} and the variance {}, but both should be near {}", mean, variance, kShape);
}

void test_masks(TestBench& bench) {
  const Tensor kept = bench.tensor(DType::boolean, {kElements});
  run_mask(bench.dispatcher(), kept, 0.5, kDraw);
  bench.expect(kept, is_kept);
}

}  // namespace

void register_fill_tests(Registry& registry) {
  registry.tests.insert(registry.tests.end(), {{"fill/sequence", test_sequence},
                                               {"fill/triangle", test_triangle},
                                               {"random/rejection", test_rejection},
                                               {"fill/masks", test_masks, {DType::boolean}}});
}

}  // namespace vktune

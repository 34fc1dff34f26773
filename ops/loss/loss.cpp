#include "ops/loss/loss.hpp"

#include <algorithm>

#include "vktune/hinges.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kSamples = 2503;  // more than one workgroup takes
constexpr std::int64_t kClasses = 5;

std::int64_t class_of(std::int64_t sample) {
  return sample * sample % kClasses;
}

double loss_of(std::int64_t sample) {
  return -TestBench::scrambled((sample * kClasses) + class_of(sample));
}

Tensor run_likelihood(TestBench& bench, LossReduction reduction, const Sizes& shape) {
  const auto classes = [](std::int64_t sample) { return static_cast<double>(class_of(sample)); };
  NegativeLogLikelihood loss{.input = bench.tensor(DType::f32, {kSamples, kClasses}), .reduction = reduction};
  loss.labels.classes = bench.tensor(DType::i32, {kSamples}, classes);
  loss.output = bench.tensor(DType::f32, shape);
  detail::Entry<NegativeLogLikelihood>::run(bench.dispatcher(), loss);
  return loss.output;
}

void test_likelihood_each(TestBench& bench) {
  bench.expect(run_likelihood(bench, LossReduction::none, {kSamples}), loss_of);
}

void test_likelihood_sum(TestBench& bench) {
  double sum = 0;
  for (std::int64_t i = 0; i < kSamples; ++i) sum += loss_of(i);
  bench.expect(run_likelihood(bench, LossReduction::sum, {}), [&](std::int64_t) { return sum; });
}

void test_formula_sum(TestBench& bench) {
  const FormulaSum operation{.formula = "(a) a + 1",
                             .inputs = {bench.tensor(DType::f32, {kSamples * kClasses})},
                             .scale = 2,
                             .output = bench.tensor(DType::f32, {})};
  detail::Entry<FormulaSum>::run(bench.dispatcher(), operation);
  double sum = 0;
  for (std::int64_t i = 0; i < kSamples * kClasses; ++i) sum += TestBench::scrambled(i) + 1;
  bench.expect(operation.output, [&](std::int64_t) { return 2 * sum; });
}

void test_hinges(TestBench& bench) {
  constexpr std::int64_t kRows = 3;
  constexpr std::int64_t kColumns = 77;
  const auto entries = [](std::int64_t place) { return place % kColumns == 0 ? 2.0 : -1.0; };
  const Hinges operation{.scores = bench.tensor(DType::f32, {kRows, kColumns}),
                         .classes = bench.tensor(DType::i64, {kRows, kColumns}, entries),
                         .is_own = bench.tensor(DType::f32, {kRows, kColumns}),
                         .output = bench.tensor(DType::f32, {kRows})};
  detail::Entry<Hinges>::run(bench.dispatcher(), operation);
  bench.expect(operation.output, [](std::int64_t row) {
    const auto score = [&](std::int64_t column) { return TestBench::scrambled((row * kColumns) + column); };
    double sum = 0;
    for (std::int64_t i = 0; i < kColumns; ++i) sum += i == 2 ? 0 : std::max(1 - score(2) + score(i), 0.0);
    return sum;
  });
}

}  // namespace

void require_single(const Placed& placed) {
  if (placed.view.elements() == 1) return;
  fail<InputError>("{} has the shape {}, but must have one element", placed.slot.label(), describe(placed.view.shape));
}

void register_loss(Registry& registry) {
  register_likelihood(registry);
  registry.nodes.push_back(hinges_node());
  registry.tests.insert(registry.tests.end(), {{"loss/likelihood_each", test_likelihood_each},
                                               {"loss/likelihood_sum", test_likelihood_sum},
                                               {"loss/formula_sum", test_formula_sum},
                                               {"loss/hinges", test_hinges}});
}

}  // namespace vktune

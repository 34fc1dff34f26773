#include "ops/ctc/self_tests.hpp"

#include <array>
#include <cmath>

#include "vktune/ctc_loss.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kSteps = 6;
constexpr std::int64_t kClasses = 3;
constexpr std::array<std::int64_t, 3> kTarget = {2, 2, 1};

double log_prob(std::int64_t element) {
  return -0.5 - (TestBench::scrambled(element) / 64);
}

/// The probability of the paths that spell the target, each tried in turn. With an element, only of those through it.
double probability(std::optional<std::int64_t> through = {}) {
  double total = 0;
  for (std::int64_t path = 0; path < std::llround(std::pow(kClasses, kSteps)); ++path) {
    Sizes spelt;
    double logarithm = 0;
    bool passes = !through;
    for (std::int64_t time = 0, rest = path, before = 0; time < kSteps; ++time, rest /= kClasses) {
      const std::int64_t label = rest % kClasses;
      if (label != std::exchange(before, label) && label != 0) spelt.push_back(label);
      logarithm += log_prob((time * kClasses) + label);
      passes = passes || through == (time * kClasses) + label;
    }
    if (passes && std::ranges::equal(spelt, kTarget)) total += std::exp(logarithm);
  }
  return total;
}

CtcLoss run_forward(TestBench& bench) {
  const auto label = [](std::int64_t i) { return static_cast<double>(kTarget.at(static_cast<std::size_t>(i))); };
  CtcLoss loss{.log_probs = bench.tensor(DType::f32, {kSteps, 1, kClasses}, log_prob),
               .targets = bench.tensor(DType::i32, {1, 3}, label),
               .input_lengths = bench.tensor(DType::i32, {1}, [](std::int64_t) { return double{kSteps}; }),
               .target_lengths = bench.tensor(DType::i32, {1}, [](std::int64_t) { return 3.0; }),
               .losses = bench.tensor(DType::f32, {1}),
               .log_alpha = bench.tensor(DType::f32, {1, kSteps, 7})};
  detail::Entry<CtcLoss>::run(bench.dispatcher(), loss);
  return loss;
}

void test_forward(TestBench& bench) {
  bench.expect(run_forward(bench).losses, [](std::int64_t) { return -std::log(probability()); }, 1e-5);
}

void test_backward(TestBench& bench) {
  const CtcLossBackward backward{.forward = run_forward(bench),
                                 .grad_losses = bench.tensor(DType::f32, {1}, [](std::int64_t) { return 2.0; }),
                                 .grad_log_probs = bench.tensor(DType::f32, {kSteps, 1, kClasses})};
  detail::Entry<CtcLossBackward>::run(bench.dispatcher(), backward);
  const double all = probability();
  bench.expect(
      backward.grad_log_probs, [&](std::int64_t i) { return 2 * (std::exp(log_prob(i)) - (probability(i) / all)); },
      1e-5);
}

}  // namespace

void register_ctc_tests(Registry& registry) {
  registry.tests.insert(registry.tests.end(), {{"ctc/forward", test_forward}, {"ctc/backward", test_backward}});
}

}  // namespace vktune

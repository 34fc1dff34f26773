#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "generator/fusion/formula_call.hpp"
#include "runtime/dispatch/dispatcher.hpp"
#include "runtime/verification/prover.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kArguments = 251;

/// Where a result is a difference of larger terms, its error counts against 1.
bool cancels(const Primitive& function) {
  return function.is_special || function.name == "lgamma" || function.name == "digamma" || function.name == "ndtr";
}

/// The first are those at which an optimiser that merges constants, or splits an fma, shows.
double argument(const Primitive& function, std::int64_t position, std::size_t operand) {
  constexpr double kPi = std::numbers::pi;
  constexpr std::array<std::array<double, 2>, 8> kHard = {
      {{kPi, 3}, {9000.5, 2.5}, {1e9, 2 * kPi}, {7.7, 40}, {87, -0.3}, {-80, 7}, {1.0001, 9000}, {9.1, 0.1}}};
  std::mt19937 random(static_cast<std::uint32_t>((3 * position) + static_cast<std::int64_t>(operand)));
  const double share = static_cast<double>(random()) / 0x1p32;
  // Whole numbers serve as degrees and orders. A third argument is a total, and so the largest.
  if (function.is_special && operand == 2) return 7 + (4 * share);
  if (function.is_special)
    return operand == 0 && position % 2 == 0 ? 0.05 + (0.9 * share) : std::floor(2 + (4 * share));
  if (cancels(function)) return 12 * (share - 0.25);
  if (position < std::ssize(kHard)) return kHard.at(static_cast<std::size_t>(position)).at(operand);
  return (random() % 4 == 0 ? -1 : 1) * std::exp2((14 * share) - 8);
}

}  // namespace

Verdict prove_function(TestBench& bench, const Primitive& function, DType dtype) {
  const Formula formula(function.name);
  const View view = View::dense(dtype, {kArguments});
  std::vector<Span> spans;
  for (std::size_t operand = 0; operand < function.arity; ++operand)
    spans.push_back(
        bench.tensor(dtype, view.shape, [&](std::int64_t i) { return argument(function, i, operand); }).data);
  const Tensor results = bench.tensor(dtype, view.shape);
  spans.push_back(results.data);
  const auto executable =
      bench.dispatcher().build(formula_call(formula, {.inputs = {function.arity, view}, .outputs = {view}}));
  bench.dispatcher().engine().run(*executable, spans, executable->default_scalars());

  constexpr double kWrong = 1e-3;
  const double ulp = dtype == DType::f32 ? 0x1p-23 : 0x1p-52;
  const double elementary_ulps = cancels(function) ? 128 : 12;
  double worst = (function.is_special ? 1024 : elementary_ulps) * ulp;
  Verdict verdict;
  for (std::int64_t position = 0; const double given : bench.read(results)) {
    std::vector<Scalar> inputs;
    for (std::size_t operand = 0; operand < function.arity; ++operand)
      inputs.push_back(cast(dtype, argument(function, position, operand)));
    ++position;
    const double wanted = to_double(formula.evaluate(dtype, inputs, {}).front());
    // A device may flush what is subnormal, and overflow a little early.
    if (!std::isfinite(wanted) || std::abs(wanted) > 1e37 || (wanted != 0 && std::abs(wanted) < 1e-37)) continue;
    const double error =
        std::isnan(given) ? 1 : std::abs(given - wanted) / std::max(std::abs(wanted), cancels(function) ? 1 : 1e-37);
    if (error <= worst) continue;
    worst = error;
    std::vector<double> shown;
    for (const Scalar& input : inputs) shown.push_back(to_double(input));
    verdict = {.kind = error > kWrong ? Verdict::Kind::wrong : Verdict::Kind::inexact,
               .message = fmt::format("{}({:.9g}) is {:.17g}, but should be {:.17g}", function.name,
                                      fmt::join(shown, ", "), given, wanted)};
  }
  return verdict;
}

}  // namespace vktune

// The gamma distribution's tails, and the gradients of gamma and beta samples, which keep their tails as a parameter
// moves.

#include <ATen/ExpandUtils.h>
#include <ATen/ops/igamma_meta.h>
#include <ATen/ops/igammac_meta.h>

#include <cmath>
#include <numbers>

#include "torch_ops/operators/special.hpp"

namespace vk_torch {
namespace {

constexpr double kGammaSeriesEnd = 2;
constexpr int kGammaNodes = 36;
constexpr int kGammaNodesPerLaunch = 4;

/// Gauss and Legendre's nodes in [0, 1], each followed by its weight.
std::vector<double> gauss_legendre_rule() {
  std::vector<double> rule;
  for (int i = 0; i < kGammaNodes; ++i) {
    long double root = std::cos(std::numbers::pi * (i + 0.75) / (kGammaNodes + 0.5));
    long double slope = 0;
    for (int step = 0; step < 6; ++step) {
      long double value = 1;
      long double before = 0;
      for (int k = 0; k < kGammaNodes; ++k)
        before = std::exchange(value, ((((2 * k) + 1) * root * value) - (k * before)) / (k + 1));
      slope = kGammaNodes * (before - (root * value)) / (1 - (root * root));
      root -= value / slope;
    }
    rule.push_back(static_cast<double>((1 + root) / 2));
    rule.push_back(static_cast<double>(1 / ((1 - (root * root)) * slope * slope)));
  }
  return rule;
}

/// The density of u = log(t / x), over its value at 0, is exp((a - x) u - x (exp(u) - 1 - u)). This integrates it, and
/// its product with u, from 0 away from the mode. So the sums are negative for x < a.
std::pair<Tensor, Tensor> integrate_gamma_tail(const Tensor& a, const Tensor& x) {
  // A bound on where the exponent reaches -38, which a step of Newton's method tightens.
  static const std::string kEnd = c10::str(
      "(a, x) y = 38 / x; bound = y + sqrt(2 * y); gap = abs(x - a);"
      "u = x < a ? -minimum(bound, 38 / gap) : minimum(log1p(bound), 38 / gap); growth = expm1(u);"
      "u - ((x - a) * u + x * ",
      beyond_linear("u", "growth"), " - 38) / (x - a + x * growth)");
  static const std::string kNodes = c10::str(
      "(a, x, end, mass, moment", unrolled(", node#, weight#", kGammaNodesPerLaunch), ")",
      unrolled(
          "u# = end * node#; f# = end * weight# * exp((a - x) * u# - x * " + beyond_linear("u#", "expm1(u#)") + ");",
          kGammaNodesPerLaunch),
      "mass", unrolled(" + f#", kGammaNodesPerLaunch), ", moment", unrolled(" + f# * u#", kGammaNodesPerLaunch));
  static const std::vector<double> kRule = gauss_legendre_rule();
  const Tensor end = computed(kEnd, {a, x});
  const Tensor mass = fresh_like(end).zero_();
  const Tensor moment = fresh_like(end).zero_();
  for (auto next = kRule.begin(); next != kRule.end();) {
    std::vector<IValue> operands = {a, x, end, mass, moment};
    for (int i = 0; i < 2 * kGammaNodesPerLaunch; ++i) operands.emplace_back(*next++);
    compute(kNodes, operands, {mass, moment});
  }
  return {mass, moment};
}

/// The sum of (-x)^k / k! times `factor`, in which "@" stands for k, from k = 1 on.
std::string alternating_gamma_series(const std::string& factor) {
  return nested("-x * (1 / @) * (" + factor + " + ", 24, "0");
}

/// For small x, the lower tail is x^a / Gamma(a + 1) * (1 + this).
Tensor lower_gamma_series(const Tensor& a, const Tensor& x) {
  static const std::string kSum = "(a, x) " + alternating_gamma_series("a / (a + @)");
  return computed(kSum, {a, x});
}

template <bool IsUpper>
Tensor gamma_tail(const Tensor& a, const Tensor& x) {
  // The term with digamma restores what the rounding of a + 1 takes from a small a.
  const Tensor near = computed(
      "(a, x, sum, is_upper) b = a + 1; power = a * log(x) - lgamma(b) - digamma(b) * (a - (b - 1));"
      "is_upper ? -expm1(power) - exp(power) * sum : exp(power) * (1 + sum)",
      {a, x, lower_gamma_series(a, x), IsUpper});
  return computed(
      "(a, x, near, mass, log_density, is_upper, series_end) tail = a * abs(mass) * exp(log_density);"
      "far = is_upper == (x < a) ? 1 - tail : tail;"
      "a < 0 || x < 0 || (a == x && (a == 0 || isinf(a))) || (a == 0 && isnan(x)) ? nan :"
      "x == 0 || isinf(a) ? is_upper : a == 0 || isinf(x) ? !is_upper : clamp(x < series_end ? near : far, 0, 1)",
      {a, x, near, integrate_gamma_tail(a, x).first, log_poisson_mass(a, x), IsUpper, kGammaSeriesEnd});
}

/// Broadcast, and in f64.
std::vector<Tensor> gradient_operands(const char* name, at::TensorList given) {
  std::vector<Tensor> operands;
  for (const Tensor& each : given) {
    require_current_device(each);
    require_floats(name, each);
    operands.push_back(in_doubles(each));
  }
  return at::expand_outplace(operands);
}

Tensor gamma_sample_gradient(const Tensor& self, const Tensor& output) {
  static const std::string kSlope = "(a, x) " + alternating_gamma_series("@ / square(a + @)");
  const std::vector<Tensor> operands = gradient_operands("_standard_gamma_grad", {self, output});
  const Tensor& a = operands[0];
  const Tensor& x = operands[1];
  const auto [mass, moment] = integrate_gamma_tail(a, x);
  return computed(
      "(a, x, sum, slope, mass, moment, series_end) x == 0 ? 0 :"
      "x < series_end ? x * exp(x) / a * ((digamma(a + 1) - log(x)) * (1 + sum) - slope) :"
      "x * ((log(x) - digamma(a)) * mass + moment)",
      {a, x, lower_gamma_series(a, x), computed(kSlope, {a, x}), mass, moment, kGammaSeriesEnd}, self.scalar_type());
}

/// The lower tail of Beta(p, q) at y is y^p (1 - y)^q / (p B(p, q) f), for a continued fraction f. This gives f, and
/// its derivative by q where `is_mirrored` and else by p.
std::pair<Tensor, Tensor> beta_fraction(const Tensor& p, const Tensor& q, const Tensor& y, const Tensor& is_mirrored) {
  constexpr int kDepth = 128;
  constexpr int kLevelsPerLaunch = 4;
  static const std::string kLevels =
      c10::str("(p, q, y, by_q, f0, d0, top)",
               unrolled("m# = top - #; i# = 1 / (p + 2 * m#); j# = 1 / (p + 2 * m# + 1); k# = 1 / (p + 2 * m# + 2);"
                        "w# = (m# + 1) * y * j# * k# / f#; e# = w# * (q - m# - 1); g# = 1 + e#;"
                        "h# = (by_q ? w# : -e# * (j# + k#)) - e# * d# / f#;"
                        "v# = -(p + m#) * i# * y * j# / g#; o# = v# * (p + q + m#); f@ = 1 + o#;"
                        "d@ = v# + o# * ((by_q ? 0 : m# * i# / (p + m#) - j#) - h# / g#);",
                        kLevelsPerLaunch),
               "f", kLevelsPerLaunch, ", d", kLevelsPerLaunch);
  const Tensor fraction = fresh_like(y).fill_(1);
  const Tensor derivative = fresh_like(y).zero_();
  for (int top = kDepth - 1; top > 0; top -= kLevelsPerLaunch)
    compute(kLevels, {p, q, y, is_mirrored, fraction, derivative, top}, {fraction, derivative});
  return {fraction, derivative};
}

/// The gradient of a sample x of Beta(a, total - a) by a, over 1 - x.
Tensor beta_sample_gradient(const Tensor& sample, const Tensor& alpha, const Tensor& total) {
  const std::vector<Tensor> operands = gradient_operands("_dirichlet_grad", {sample, alpha, total});
  const Tensor& x = operands[0];
  const Tensor p = fresh_like(x);
  const Tensor q = fresh_like(x);
  const Tensor y = fresh_like(x);
  const Tensor is_mirrored = fresh_like(x, at::kBool);
  // The total may have lost all of b in its rounding.
  compute(
      "(x, a, total) b = maximum(total - a, 1e-8 * a * (total == a)); mirrors = x > (a + 1) / (total + 2);"
      "mirrors ? b : a, mirrors ? a : b, mirrors ? 1 - x : x, mirrors",
      {x, operands[1], operands[2]}, {p, q, y, is_mirrored});
  const auto [fraction, derivative] = beta_fraction(p, q, y, is_mirrored);
  // The fraction converges slowly near the mean of a narrow law. There logit(x) is almost normal.
  return computed(
      "(x, p, q, mirrors, f, d) a = mirrors ? q : p; b = mirrors ? p : q;"
      "shift = log(x / (1 - x) * b / a); variance = 1 / a + 1 / b;"
      "score = log(x) - digamma(mirrors ? a : a + 1) + digamma(a + b) - d / f;"
      "x == 0 ? 0 : variance < 1e-4 && shift * shift < 9 * variance ? x / a * (1 - 0.5 * shift * b / (a + b)) :"
      "(mirrors ? x : -x) * score / (p * f)",
      {x, p, q, is_mirrored, fraction, derivative}, sample.scalar_type());
}

const AtStart kIncompleteGamma([] {
  ADD_SPECIAL(igamma, gamma_tail<false>);
  ADD_SPECIAL(igammac, gamma_tail<true>);
  add("_standard_gamma_grad", gamma_sample_gradient);
  add("_dirichlet_grad", beta_sample_gradient);
});

}  // namespace
}  // namespace vk_torch

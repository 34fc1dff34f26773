// Hurwitz's zeta function, and the relatives of lgamma.

#include <ATen/ops/mvlgamma_native.h>
#include <ATen/ops/polygamma_meta.h>
#include <ATen/ops/special_zeta_meta.h>

#include <cmath>

#include "torch_ops/operators/special.hpp"

namespace vk_torch {
namespace {

constexpr int kZetaTerms = 9;
constexpr int kZetaCorrections = 10;

/// The operands, and then B(2k) / (2k)! from k = 1 on. These are the even terms of the reciprocal of expm1(t) / t.
std::vector<IValue> with_bernoulli_numbers(std::vector<IValue> operands) {
  std::array<long double, (2 * kZetaCorrections) + 1> terms{1};
  for (std::size_t n = 1; n < terms.size(); ++n) {
    long double factorial = 1;
    for (std::size_t k = 1; k <= n; ++k) {
      factorial *= k + 1;
      terms[n] -= terms[n - k] / factorial;
    }
    if (n % 2 == 0) operands.emplace_back(static_cast<double>(terms[n]));
  }
  return operands;
}

/// Defines `tail`: by Euler and Maclaurin, the sum of (w + k)^-x over all k, divided by its first term.
std::string zeta_tail() {
  return c10::str("r = 1 / (w * w); tail = w / (x - 1) + 0.5 + x / w * (",
                  nested("b# + (x + 2 * # + 1) * (x + 2 * @) * r * (", kZetaCorrections, "0"), ");");
}

Tensor zeta_of_positive(const IValue& x, const Tensor& q) {
  static const std::string kSum =
      c10::str("(q, x", unrolled(", b#", kZetaCorrections), ") w = q + ", kZetaTerms, ";", zeta_tail(),
               "last = pow(w, -x);", nested("pow(q + #, -x) + (", kZetaTerms, "last == 0 ? 0 : last * tail"));
  return computed(kSum, with_bernoulli_numbers({q, x}));
}

/// The terms of a negative q that lie below 0 are the difference of two sums.
Tensor hurwitz_zeta(const IValue& x, const Tensor& q) {
  const Tensor above = zeta_of_positive(x, computed("(q) q < 0 ? q - floor(q) : q", {q}));
  const Tensor below = zeta_of_positive(x, computed("(q) ceil(q) - q", {q}));
  const Tensor beyond = zeta_of_positive(x, computed("(q) 1 - q", {q}));
  return computed(
      "(q, x, above, below, beyond) x == 1 ? inf : x < 1 ? nan : q > 0 ? above : q == floor(q) ? inf :"
      "x != floor(x) ? nan : fmod(x, 2) == 0 ? above + (below - beyond) : above - below + beyond",
      {q, x, above, below, beyond});
}

/// It is the gradient of digamma, so it gets a short formula that needs no f64.
Tensor trigamma_function(const Tensor& a) {
  static const std::string kReflected =
      c10::str("(a", unrolled(", b#", kZetaCorrections), ") x = 2; q = a < 0 ? 1 - a : a; w = q + ", kZetaTerms, ";",
               zeta_tail(), "sum = ", nested("1 / square(q + #) + (", kZetaTerms, "isinf(w) ? 0 : tail / w / w"),
               "; a < 0 ? square(pi / sin(pi * (a - round(a)))) - sum : sum");
  return computed(kReflected, with_bernoulli_numbers({a}));
}

Tensor polygamma_function(std::int64_t n, const Tensor& x) {
  if (n == 0) return x.digamma();
  if (n == 1) return trigamma_function(x);
  const double exponent = static_cast<double>(n) + 1;
  return hurwitz_zeta(exponent, in_doubles(x)).mul_(std::tgamma(exponent) * (n % 2 == 0 ? -1 : 1));
}

const AtStart kZeta([] {
  ADD_SPECIAL(special_zeta, hurwitz_zeta);
  ADD_SPECIAL(polygamma, polygamma_function, at::kFloat);
  add("mvlgamma.out", +[](const Tensor& self, std::int64_t p, Tensor out) { at::native::mvlgamma_out(self, p, out); });
});

}  // namespace
}  // namespace vk_torch

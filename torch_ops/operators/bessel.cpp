// Bessel's functions of orders 0 and 1, and Airy's. Near 0 they are power series. Further out they are an exponential
// or a wave, times an amplitude that varies slowly, and is a polynomial in 1 / x.

#include <ATen/ops/i0_meta.h>
#include <ATen/ops/special_airy_ai_meta.h>
#include <ATen/ops/special_bessel_j0_meta.h>
#include <ATen/ops/special_bessel_j1_meta.h>
#include <ATen/ops/special_bessel_y0_meta.h>
#include <ATen/ops/special_bessel_y1_meta.h>
#include <ATen/ops/special_i0e_meta.h>
#include <ATen/ops/special_i1_meta.h>
#include <ATen/ops/special_i1e_meta.h>
#include <ATen/ops/special_modified_bessel_i0_meta.h>
#include <ATen/ops/special_modified_bessel_i1_meta.h>
#include <ATen/ops/special_modified_bessel_k0_meta.h>
#include <ATen/ops/special_modified_bessel_k1_meta.h>
#include <ATen/ops/special_scaled_modified_bessel_k0_meta.h>
#include <ATen/ops/special_scaled_modified_bessel_k1_meta.h>
#include <ATen/ops/special_spherical_bessel_j0_meta.h>

#include <cmath>
#include <complex>
#include <numbers>

#include "torch_ops/operators/special.hpp"

namespace vk_torch {
namespace {

constexpr int kSeriesTerms = 32;
constexpr long double kLongPi = std::numbers::pi_v<long double>;
using LongComplex = std::complex<long double>;
using SeriesTerms = std::array<long double, kSeriesTerms>;

Tensor sum_series(const SeriesTerms& terms, const Tensor& x) {
  static const std::string kHorner =
      c10::str("(x", unrolled(", c#", kSeriesTerms), ") ", nested("c# + x * (", kSeriesTerms, "0"));
  std::vector<IValue> operands = {x};
  for (const long double term : terms) operands.emplace_back(static_cast<double>(term));
  return computed(kHorner, operands);
}

/// The sum of x^k / (k! Gamma(k + order + 1)).
SeriesTerms bessel_terms(long double order) {
  SeriesTerms terms{1 / std::tgamma(order + 1)};
  for (std::size_t k = 1; k < terms.size(); ++k) terms[k] = terms[k - 1] / (k * (k + order));
  return terms;
}

/// Hankel's integral for K(z) exp(z) sqrt(2 z / pi), where w = 1 / (2 z). It is a trapezoid sum over log t, along a ray
/// that misses the branch point for every w that is real or on the positive imaginary axis.
LongComplex hankel_integral(long double order, LongComplex w) {
  constexpr long double kStep = 0.125;
  LongComplex sum = 0;
  for (int i = -640; i < 36; ++i) {
    const LongComplex log_t(i * kStep, kLongPi / 4);
    const LongComplex t = std::exp(log_t);
    sum += std::exp(((order + 0.5L) * log_t) - t + ((order - 0.5L) * std::log(1.0L + (t * w))));
  }
  return sum * kStep / std::tgamma(order + 0.5L);
}

/// Hankel's integral at z = x / direction for x from `start` on, times `factor`. It is interpolated at Chebyshev's
/// nodes.
class HankelAmplitude {
 public:
  HankelAmplitude(long double order, LongComplex direction, double start, LongComplex factor) : start_(start) {
    std::vector<std::pair<long double, LongComplex>> samples;
    for (int node = 0; node < kSeriesTerms; ++node) {
      const long double angle = kLongPi * (node + 0.5L) / kSeriesTerms;
      const LongComplex value = factor * hankel_integral(order, direction * (std::cos(angle) + 1) / (4.0L * start));
      samples.emplace_back(angle, value);
    }
    // The powers in Chebyshev's polynomials of this degree and the one before. That of degree -1 is x.
    SeriesTerms current{1};
    SeriesTerms previous{0, 1};
    for (int degree = 0; degree < kSeriesTerms; ++degree) {
      LongComplex weight = 0;
      for (const auto& [angle, value] : samples) weight += value * std::cos(degree * angle);
      weight *= (degree == 0 ? 1.0L : 2.0L) / kSeriesTerms;
      for (std::size_t k = 0; k < current.size(); ++k) {
        real_[k] += weight.real() * current[k];
        imaginary_[k] += weight.imag() * current[k];
        previous[k] = (k == 0 ? 0 : 2 * current[k - 1]) - previous[k];
      }
      std::swap(current, previous);
    }
  }

  double start() const { return start_; }
  Tensor real_part(const Tensor& x) const { return sum_series(real_, mapped(x)); }

  /// The real part of its product with exp(i |x|).
  Tensor wave(const Tensor& x) const {
    const Tensor place = mapped(x);
    return computed("(x, real, imaginary) real * cos(x) - imaginary * sin(abs(x))",
                    {x, sum_series(real_, place), sum_series(imaginary_, place)});
  }

 private:
  Tensor mapped(const Tensor& x) const { return computed("(x, start) 2 * start / abs(x) - 1", {x, start_}); }

  double start_;
  SeriesTerms real_{};
  SeriesTerms imaginary_{};
};

/// I for a `sign` of 1, and J for -1.
Tensor regular_near_zero(const Tensor& x, int order, int sign) {
  const Tensor sum = sum_series(bessel_terms(order), computed("(x, factor) factor * x * x", {x, sign / 4.0}));
  return order == 0 ? sum : computed("(x, sum) 0.5 * x * sum", {x, sum});
}

/// For a `sign` of 1, -K0 and K1. For -1, pi / 2 times Y.
Tensor singular_near_zero(const Tensor& x, int order, int sign) {
  SeriesTerms terms = bessel_terms(order);
  long double digammas = order - (2 * std::numbers::egamma_v<long double>);  // of k + 1 and k + order + 1
  for (std::size_t k = 0; k < terms.size(); ++k) {
    terms[k] *= digammas / 2;
    digammas += (1 / (k + 1.0L)) + (1 / (k + 1.0L + order));
  }
  return computed(
      "(x, regular, sum, order, side) logarithmic = xlogy(regular, 0.5 * x);"
      "x < 0 ? nan : order == 0 ? logarithmic - sum : logarithmic - 0.5 * x * sum + side / abs(x)",
      {x, regular_near_zero(x, order, sign), sum_series(terms, computed("(x, factor) factor * x * x", {x, sign / 4.0})),
       order, sign});
}

template <int Order, bool IsScaled>
Tensor bessel_i(const Tensor& x) {
  static const HankelAmplitude kFar(Order, -1, 8, 1 / std::sqrt(2 * kLongPi));
  return computed(
      "(x, near, far, start, order, is_scaled) size = abs(x); is_near = size < start;"
      "value = is_near ? near : (order == 1 && x < 0 ? -far : far) / sqrt(size);"
      "is_near == is_scaled ? value * exp(is_near ? -size : size) : value",
      {x, regular_near_zero(x, Order, 1), kFar.real_part(x), kFar.start(), Order, IsScaled});
}

template <int Order, bool IsScaled>
Tensor bessel_k(const Tensor& x) {
  static const HankelAmplitude kFar(Order, 1, 1.5, std::sqrt(kLongPi / 2));
  return computed(
      "(x, near, far, start, order, is_scaled) is_near = x < start;"
      "value = is_near ? (order == 0 ? -near : near) : far / sqrt(x);"
      "is_near == is_scaled ? value * exp(is_near ? x : -x) : value",
      {x, singular_near_zero(x, Order, 1), kFar.real_part(x), kFar.start(), Order, IsScaled});
}

/// Y lags behind J by a quarter of a turn, as does each order behind the one before.
template <int Order, bool IsY>
Tensor bessel_j_or_y(const Tensor& x) {
  static const HankelAmplitude kFar(Order, {0, 1}, 4,
                                    std::polar(std::sqrt(2 / kLongPi), -kLongPi / 2 * (Order + IsY + 0.5L)));
  return computed(
      "(x, near, wave, start, order, is_y) abs(x) < start ? (is_y ? 2 / pi * near : near) :"
      "(order == 1 && x < 0 ? -wave : wave) / sqrt(is_y ? x : abs(x))",
      {x, IsY ? singular_near_zero(x, Order, -1) : regular_near_zero(x, Order, -1), kFar.wave(x), kFar.start(), Order,
       IsY});
}

/// It is made of the functions of orders 1/3 and -1/3, at 2/3 |x|^1.5.
Tensor airy_function(const Tensor& x) {
  constexpr long double kOrder = 1.0L / 3;
  static const HankelAmplitude kRight(kOrder, 1, 1.5, 0.5L / std::sqrt(kLongPi));
  static const HankelAmplitude kLeft(kOrder, {0, 1}, 4, std::polar(1 / std::sqrt(kLongPi), -kLongPi / 4));
  const Tensor z = computed("(x) 2 * abs(x) * sqrt(abs(x)) / 3", {x});
  const Tensor cube = computed("(x) x * x * x / 9", {x});
  return computed(
      "(x, z, even, odd, right, left, right_start, left_start, root) !isfinite(x) ? nan :"
      "z < (x > 0 ? right_start : left_start) ? (even - x * odd / root) / root :"
      "(x > 0 ? right * exp(-z) : left) / sqrt(sqrt(abs(x)))",
      {x, z, sum_series(bessel_terms(-kOrder), cube), sum_series(bessel_terms(kOrder), cube), kRight.real_part(z),
       kLeft.wave(z), kRight.start(), kLeft.start(), std::cbrt(9.0)});
}

Tensor spherical_bessel(const Tensor& x) {
  return computed("(x) isinf(x) ? 0 : abs(x) < 1e-9 ? 1 : sin(x) / x", {x});
}

const AtStart kBessel([] {
  ADD_SPECIAL(i0, bessel_i<0, false>);
  ADD_SPECIAL(special_i0e, bessel_i<0, true>);
  ADD_SPECIAL(special_i1, bessel_i<1, false>);
  ADD_SPECIAL(special_i1e, bessel_i<1, true>);
  ADD_SPECIAL(special_modified_bessel_i0, bessel_i<0, false>);
  ADD_SPECIAL(special_modified_bessel_i1, bessel_i<1, false>);
  ADD_SPECIAL(special_modified_bessel_k0, bessel_k<0, false>);
  ADD_SPECIAL(special_modified_bessel_k1, bessel_k<1, false>);
  ADD_SPECIAL(special_scaled_modified_bessel_k0, bessel_k<0, true>);
  ADD_SPECIAL(special_scaled_modified_bessel_k1, bessel_k<1, true>);
  ADD_SPECIAL(special_bessel_j0, bessel_j_or_y<0, false>);
  ADD_SPECIAL(special_bessel_j1, bessel_j_or_y<1, false>);
  ADD_SPECIAL(special_bessel_y0, bessel_j_or_y<0, true>);
  ADD_SPECIAL(special_bessel_y1, bessel_j_or_y<1, true>);
  ADD_SPECIAL(special_airy_ai, airy_function);
  ADD_SPECIAL(special_spherical_bessel_j0, spherical_bessel, at::kFloat);
});

}  // namespace
}  // namespace vk_torch

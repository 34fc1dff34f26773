// The host's versions check the shaders, so they work by other methods, in long double. Edge cases are PyTorch's.

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <utility>

#include "generator/formula/primitives.hpp"

namespace vktune {
namespace {

using Long = long double;
using Arguments = Operands<double>;

constexpr Long kLongInfinity = std::numeric_limits<Long>::infinity();
constexpr Long kLongNan = std::numeric_limits<Long>::quiet_NaN();
constexpr Long kLongPi = std::numbers::pi_v<Long>;

/// 1 + r(1) + r(1) r(2) + ..., until the terms no longer count.
auto sum_by_ratios(const auto& ratio) {
  decltype(ratio(1)) sum = 1;
  auto term = sum;
  for (int k = 1; k < 100000 && std::abs(term) > 1e-20L * std::abs(sum); ++k)
    sum += term *= ratio(static_cast<Long>(k));
  return sum;
}

Long long_log_gamma(Long x) {
  int sign = 0;
  return ::lgammal_r(x, &sign);  // std::lgamma writes a global variable
}

Long digamma_of(Long x) {
  return find_primitive("digamma")->real({.a = static_cast<double>(x)});
}

/// The derivative of w f, over w, where `score` is that of log(w). A tiny imaginary step finds that of f.
Long weighted_slope(const auto& f, Long x, Long score) {
  const std::complex<Long> value = f(std::complex(x, x * 0x1p-40L));
  return (score * value.real()) + (value.imag() / (x * 0x1p-40L));
}

/// I for a `Side` of 1, and K for -1. The standard library's give up on large arguments.
template <int Side, int Order, bool IsScaled>
Long modified_bessel(Arguments x) {
  const Long size = std::abs(x.a);
  if (Side < 0 && !(x.a > 0)) return x.a == 0 ? kLongInfinity : kLongNan;
  const auto ratio = [&](Long k) { return Side * (std::pow((2 * k) - 1, 2) - (4 * Order)) / (8 * k * size); };
  const auto near = [&] { return Side > 0 ? std::cyl_bessel_il(Order, size) : std::cyl_bessel_kl(Order, size); };
  const Long scaled = size < 50 ? near() * std::exp(-Side * size)
                                : sum_by_ratios(ratio) / std::sqrt(2 * size * std::pow(kLongPi, Side));
  return (Order == 1 && x.a < 0 ? -scaled : scaled) * (IsScaled ? 1 : std::exp(Side * std::abs(x.a)));
}

Long airy(Arguments x) {
  const Long size = std::abs(x.a);
  const Long z = 2 * size * std::sqrt(size) / 3;
  if (!std::isfinite(z) || x.a > 200) return std::isfinite(z) ? 0 : kLongNan;
  if (x.a == 0) return 1 / (std::cbrt(9.0L) * std::tgamma(2.0L / 3));
  if (x.a > 0) return std::sqrt(size / 3) / kLongPi * std::cyl_bessel_kl(1.0L / 3, z);
  const Long second = std::cyl_neumannl(1.0L / 3, z) / std::numbers::sqrt3_v<Long>;
  return std::sqrt(size) / 2 * (std::cyl_bessel_jl(1.0L / 3, z) - second);
}

Long scaled_erfc(Arguments x) {
  const Long a = x.a;
  if (a < 50) return std::exp(a * a) * std::erfc(a);
  return sum_by_ratios([&](Long k) { return (0.5L - k) / (a * a); }) * std::numbers::inv_sqrtpi_v<Long> / a;
}

Long log_normal_distribution(Arguments x) {
  const Long t = std::abs(x.a) / std::numbers::sqrt2_v<Long>;
  if (x.a > 0) return std::log1p(-std::erfc(t) / 2);
  return std::log(scaled_erfc({.a = static_cast<double>(t)}) / 2) - (t * t);
}

/// By bisection.
Long normal_quantile(Arguments x) {
  const Long tail = x.a > 0.5 ? 1 - x.a : x.a;
  if (!(tail > 0)) return tail == 0 ? (x.a - 0.5) * kLongInfinity : kLongNan;
  Long root = 0;
  for (int bit = 5; bit > -120; --bit) {
    const Long next = root + std::ldexp(1.0L, bit);
    if (tail > 0.25 ? std::erf(next) < 1 - (2 * tail) : std::erfc(next) > 2 * tail) root = next;
  }
  return std::copysign(root * std::numbers::sqrt2_v<Long>, x.a - 0.5);
}

/// Of x^a exp(-x) / Gamma(a + 1).
Long log_poisson_mass(Long a, Long x) {
  return (a == 0 ? 0 : a * std::log(x)) - x - long_log_gamma(a + 1);
}

/// Over that mass: the lower tail by its series, or the upper by its continued fraction.
template <typename Number>
Number scaled_gamma_tail(Number a, Long x, bool is_upper) {
  if (!is_upper) return sum_by_ratios([&](Long k) { return x / (a + k); });
  Number fraction = 0;
  for (int level = 2000; level > 0; --level) {
    const Long k = level;
    fraction = k * (a - k) / (x + (2 * k) + 1 - a + fraction);
  }
  return a / (x + 1 - a + fraction);
}

template <bool IsUpper>
Long gamma_tail(Arguments x) {
  if (x.a < 0 || x.b < 0 || (x.a == x.b && (x.a == 0 || std::isinf(x.a))) || (x.a == 0 && std::isnan(x.b)))
    return kLongNan;
  if (x.b == 0 || std::isinf(x.a)) return IsUpper;
  if (x.a == 0 || std::isinf(x.b)) return !IsUpper;
  const Long tail = std::exp(log_poisson_mass(x.a, x.b)) * scaled_gamma_tail<Long>(x.a, x.b, x.b > x.a + 1);
  return IsUpper == (x.b > x.a + 1) ? tail : 1 - tail;
}

Long gamma_sample_gradient(Arguments x) {
  if (x.b == 0 || x.a <= 0) return x.b == 0 ? 0 : kLongNan;
  const bool is_upper = x.b > x.a + 1;
  const auto tail = [&](auto a) { return scaled_gamma_tail(a, x.b, is_upper); };
  return (is_upper ? x.b : -x.b) * weighted_slope(tail, x.a, std::log(Long{x.b}) - digamma_of(x.a + 1)) / x.a;
}

Long beta_sample_gradient(Arguments x) {
  const Long y = x.a;
  const Long b = x.c == x.b ? 1e-8L * x.b : Long{x.c} - x.b;
  if (y == 0 || y < 0 || y > 1 || x.b <= 0 || b <= 0) return y == 0 ? 0 : kLongNan;
  // The smaller tail by its hypergeometric series, over y^a (1 - y)^b / B(a, b).
  const auto tail = [&](auto a) {
    if (y * (x.c + 2) < x.b + 1) return sum_by_ratios([&](Long k) { return y * (a + (b + k - 1)) / (a + k); }) / a;
    return sum_by_ratios([&](Long k) { return (1 - y) * (a + (b + k - 1)) / (b + k); }) / -b;
  };
  return -y * weighted_slope(tail, x.b, std::log(y) + digamma_of(x.b + b) - digamma_of(x.b));
}

/// Term by term, until so far out that three of Euler and Maclaurin's corrections suffice.
Long zeta(Long x, Long q) {
  if (x <= 1) return x == 1 ? kLongInfinity : kLongNan;
  if (q <= 0 && (q == std::floor(q) || x != std::floor(x))) return q == std::floor(q) ? kLongInfinity : kLongNan;
  if (q < -1000)
    return zeta(x, q - std::floor(q)) + (std::pow(-1.0L, x) * (zeta(x, std::ceil(q) - q) - zeta(x, 1 - q)));
  Long sum = 0;
  while (q < 1000) sum += std::pow(q++, -x);
  const Long rest = (q / (x - 1)) + 0.5L + (x / (12 * q) * (1 - ((x + 1) * (x + 2) / (60 * q * q))));
  return sum + (std::pow(q, -x) == 0 ? 0 : std::pow(q, -x) * rest);
}

Long polygamma(Arguments x) {
  if (x.a < 0 || x.a != std::floor(x.a)) return kLongNan;
  if (x.a == 0) return digamma_of(x.b);
  return -std::pow(-1.0, x.a) * std::tgamma(x.a + 1) * zeta(x.a + 1, x.b);
}

/// `next` gives the polynomial of degree k + 1 from those of degree k and k - 1.
Long recurrence(double degree, double highest, Long first, const auto& next) {
  if (!(degree < 0x1p63) || degree < 1) return degree > -1 && degree < 1 ? 1 : 0;
  if (std::trunc(degree) > highest) return kLongNan;
  Long before = 1;
  for (int k = 1; k + 1 <= degree; ++k) before = std::exchange(first, next(k, first, before));
  return first;
}

constexpr double kHighestDegree = 65536;

/// That of degree 1 is Slope x + Offset.
template <int Slope, int Offset, bool IsShifted = false>
Long chebyshev(Arguments x) {
  const Long y = IsShifted ? (2.0L * x.a) - 1 : x.a;
  return recurrence(x.b, kHighestDegree, (Slope * y) + Offset, [&](int, Long p, Long o) { return (2 * y * p) - o; });
}

template <int Scale>
Long hermite(Arguments x) {
  return recurrence(x.b, x.compute == DType::f64 ? 512 : 128, Scale * x.a,
                    [&](int k, Long p, Long o) { return Scale * ((x.a * p) - (k * o)); });
}

Long laguerre(Arguments x) {
  return recurrence(x.b, kHighestDegree, 1.0L - x.a,
                    [&](int k, Long p, Long o) { return ((((2 * k) + 1.0L - x.a) * p) - (k * o)) / (k + 1); });
}

Long legendre(Arguments x) {
  return recurrence(x.b, kHighestDegree, x.a,
                    [&](int k, Long p, Long o) { return ((((2 * k) + 1) * p * x.a) - (k * o)) / (k + 1); });
}

template <auto Function>
Primitive special(std::string_view name, std::size_t arity, double cost, std::string_view glsl = "") {
  const auto real = [](Arguments x) { return static_cast<double>(Function(x)); };
  return {.name = name, .arity = arity, .cost = cost, .real = real, .glsl = glsl, .is_special = true};
}

template <Long (*Function)(Long)>
Long wave(Arguments x) {
  return std::isinf(x.a) ? kLongNan : Function(x.a);
}

}  // namespace

std::vector<Primitive> special_primitives() {
  // clang-format off
  return {
      special<scaled_erfc>("erfcx", 1, 70),
      special<log_normal_distribution>("log_ndtr", 1, 110),
      special<normal_quantile>("ndtri", 1, 250),
      special<[](Arguments x) { return x.a == -kLongInfinity ? kLongNan : zeta(2, x.a); }>("trigamma", 1, 200),
      special<polygamma>("polygamma", 2, 500, "Real(math_polygamma({}, {}))"),
      special<[](Arguments x) { return zeta(x.a, x.b); }>("zeta", 2, 500, "Real(math_zeta({}, {}))"),
      special<gamma_tail<false>>("igamma", 2, 500, "Real(math_gamma_tail({}, {}, false))"),
      special<gamma_tail<true>>("igammac", 2, 500, "Real(math_gamma_tail({}, {}, true))"),
      special<[](Arguments x) { return log_poisson_mass(x.a, x.b); }>("log_poisson_mass", 2, 200, "Real(math_log_poisson_mass({}, {}))"),
      special<gamma_sample_gradient>("standard_gamma_grad", 2, 500, "Real(math_standard_gamma_grad({}, {}))"),
      special<beta_sample_gradient>("dirichlet_grad", 3, 500, "Real(math_dirichlet_grad({}, {}, {}))"),
      special<modified_bessel<1, 0, false>>("i0", 1, 150, "Real(math_bessel_i({}, 0, false))"),
      special<modified_bessel<1, 1, false>>("i1", 1, 150, "Real(math_bessel_i({}, 1, false))"),
      special<modified_bessel<1, 0, true>>("i0e", 1, 150, "Real(math_bessel_i({}, 0, true))"),
      special<modified_bessel<1, 1, true>>("i1e", 1, 150, "Real(math_bessel_i({}, 1, true))"),
      special<modified_bessel<-1, 0, false>>("modified_bessel_k0", 1, 200, "Real(math_bessel_k({}, 0, false))"),
      special<modified_bessel<-1, 1, false>>("modified_bessel_k1", 1, 200, "Real(math_bessel_k({}, 1, false))"),
      special<modified_bessel<-1, 0, true>>("scaled_modified_bessel_k0", 1, 200, "Real(math_bessel_k({}, 0, true))"),
      special<modified_bessel<-1, 1, true>>("scaled_modified_bessel_k1", 1, 200, "Real(math_bessel_k({}, 1, true))"),
      special<wave<::j0l>>("bessel_j0", 1, 200, "Real(math_bessel_j_or_y({}, 0, false))"),
      special<wave<::j1l>>("bessel_j1", 1, 200, "Real(math_bessel_j_or_y({}, 1, false))"),
      special<wave<::y0l>>("bessel_y0", 1, 200, "Real(math_bessel_j_or_y({}, 0, true))"),
      special<wave<::y1l>>("bessel_y1", 1, 200, "Real(math_bessel_j_or_y({}, 1, true))"),
      special<airy>("airy_ai", 1, 300, "Real(math_airy_ai({}))"),
      special<chebyshev<1, 0>>("chebyshev_polynomial_t", 2, 200, "Real(math_orthogonal(kMathChebyshevT, {}, {}))"),
      special<chebyshev<2, 0>>("chebyshev_polynomial_u", 2, 200, "Real(math_orthogonal(kMathChebyshevU, {}, {}))"),
      special<chebyshev<2, -1>>("chebyshev_polynomial_v", 2, 200, "Real(math_orthogonal(kMathChebyshevV, {}, {}))"),
      special<chebyshev<2, 1>>("chebyshev_polynomial_w", 2, 200, "Real(math_orthogonal(kMathChebyshevW, {}, {}))"),
      special<chebyshev<1, 0, true>>("shifted_chebyshev_polynomial_t", 2, 200, "Real(math_shifted_chebyshev(kMathChebyshevT, {}, {}))"),
      special<chebyshev<2, 0, true>>("shifted_chebyshev_polynomial_u", 2, 200, "Real(math_shifted_chebyshev(kMathChebyshevU, {}, {}))"),
      special<chebyshev<2, -1, true>>("shifted_chebyshev_polynomial_v", 2, 200, "Real(math_shifted_chebyshev(kMathChebyshevV, {}, {}))"),
      special<chebyshev<2, 1, true>>("shifted_chebyshev_polynomial_w", 2, 200, "Real(math_shifted_chebyshev(kMathChebyshevW, {}, {}))"),
      special<hermite<2>>("hermite_polynomial_h", 2, 100, "Real(math_orthogonal(kMathHermiteH, {}, {}))"),
      special<hermite<1>>("hermite_polynomial_he", 2, 100, "Real(math_orthogonal(kMathHermiteHe, {}, {}))"),
      special<laguerre>("laguerre_polynomial_l", 2, 200, "Real(math_orthogonal(kMathLaguerre, {}, {}))"),
      special<legendre>("legendre_polynomial_p", 2, 200, "Real(math_orthogonal(kMathLegendre, {}, {}))"),
  };
  // clang-format on
}

}  // namespace vktune

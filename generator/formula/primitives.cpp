#include "generator/formula/primitives.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <type_traits>
#include <vector>

#include "support/number.hpp"

namespace vktune {
namespace {

using Reals = Operands<double>;
using Integers = Operands<std::int64_t>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Unsigned arithmetic wraps, where signed would overflow.
std::uint64_t wrapping(std::int64_t value) {
  return static_cast<std::uint64_t>(value);
}

double wrapping(double value) {
  return value;
}

std::uint64_t magnitude(std::int64_t value) {
  return value < 0 ? -wrapping(value) : wrapping(value);
}

std::int64_t truncated_quotient(Integers x) {
  if (x.b == -1) return static_cast<std::int64_t>(-wrapping(x.a));
  return x.b == 0 ? 0 : x.a / x.b;
}

std::int64_t truncated_rest(Integers x) {
  return x.b == 0 || x.b == -1 ? 0 : x.a % x.b;
}

double truncated_rest(Reals x) {
  return std::fmod(x.a, x.b);
}

/// Whether the floored quotient is one less than the truncated one.
template <typename Number>
bool floor_differs(Operands<Number> x) {
  const Number rest = truncated_rest(x);
  return rest != 0 && (rest < 0) != (x.b < 0);
}

/// As Python's: floor(a / b) would be one too large where the quotient rounds up to an integer.
double floored_quotient(Reals x) {
  const auto rounded = [&](double value) { return to_double(cast(x.compute, value)); };
  if (x.b == 0) return x.a / x.b;
  const double quotient = rounded(rounded(rounded(x.a - truncated_rest(x)) / x.b) - (floor_differs(x) ? 1 : 0));
  if (quotient == 0) return std::copysign(0.0, x.a / x.b);
  return std::floor(quotient) + (quotient - std::floor(quotient) > 0.5 ? 1 : 0);
}

std::int64_t integer_power(Integers x) {
  if (x.b < 0 && x.a != 1 && x.a != -1) return 0;
  std::uint64_t result = 1;
  for (std::uint64_t base = wrapping(x.a), bits = wrapping(x.b); bits != 0; bits /= 2, base *= base) {
    if (bits % 2 != 0) result *= base;
  }
  return static_cast<std::int64_t>(result);
}

/// Newton's method on erf, or in the tail on the logarithm of erfc. Both are concave, so it converges from any start.
double inverse_erf(double value) {
  const double target = std::abs(value);
  if (target >= 1) return target == 1 ? value * kInfinity : kNan;
  double root = 0;
  for (int step = 0; step < 12; ++step) {
    const double slope = 2 * std::numbers::inv_sqrtpi * std::exp(-root * root);
    const double tail = std::erfc(root);
    const double change = (target < 0.5 ? target - std::erf(root) : std::log(tail / (1 - target)) * tail) / slope;
    root = std::min(root + change, 6.0);  // past the largest root, and before erfc underflows
  }
  return std::copysign(root, value);
}

long double digamma(long double x) {
  constexpr long double kPi = std::numbers::pi_v<long double>;
  if (x == 0) return -1 / x;
  if (x < 0) return x == std::floor(x) ? kNan : digamma(1 - x) - (kPi / std::tan(kPi * (x - std::round(x))));
  if (x < 40) return digamma(x + 1) - (1 / x);
  const long double square = 1 / (x * x);
  long double series = 0;
  for (const int denominator : {132, -240, 252, -120, 12}) series = (series + (1.0L / denominator)) * square;
  return std::log(x) - (0.5L / x) - series;
}

double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);  // std::lgamma writes a global variable
}

/// For floats and integers alike, from one generic function.
template <typename Function>
Primitive generic(std::string_view name, std::size_t arity, std::string_view glsl, Function /*function*/) {
  return {.name = name,
          .arity = arity,
          .real = [](Reals x) { return static_cast<double>(Function{}(x)); },
          .integer = [](Integers x) { return static_cast<std::int64_t>(Function{}(x)); },
          .is_predicate = std::is_same_v<std::invoke_result_t<Function, Reals>, bool>,
          .glsl = glsl};
}

Primitive rounding(std::string_view name, double (*real)(Reals)) {
  return {.name = name, .real = real, .integer = [](Integers x) { return x.a; }};
}

Primitive bitwise(std::string_view name, std::size_t arity, std::string_view glsl, std::int64_t (*integer)(Integers)) {
  return {.name = name, .arity = arity, .integer = integer, .glsl = glsl};
}

std::vector<Primitive> exact_primitives() {
  return {
      generic("plus", 2, "{} + {}", [](auto x) { return wrapping(x.a) + wrapping(x.b); }),
      generic("minus", 2, "{} - {}", [](auto x) { return wrapping(x.a) - wrapping(x.b); }),
      generic("mul", 2, "{} * {}", [](auto x) { return wrapping(x.a) * wrapping(x.b); }),
      generic("neg", 1, "-{}", [](auto x) { return -wrapping(x.a); }),
      generic("eq", 2, "Real({} == {})", [](auto x) { return x.a == x.b; }),
      generic("ne", 2, "Real({} != {})", [](auto x) { return x.a != x.b; }),
      generic("lt", 2, "Real({} < {})", [](auto x) { return x.a < x.b; }),
      generic("le", 2, "Real({} <= {})", [](auto x) { return x.a <= x.b; }),
      generic("gt", 2, "Real({} > {})", [](auto x) { return x.a > x.b; }),
      generic("ge", 2, "Real({} >= {})", [](auto x) { return x.a >= x.b; }),
      generic("logical_and", 2, "Real({} != 0 && {} != 0)", [](auto x) { return x.a != 0 && x.b != 0; }),
      generic("logical_or", 2, "Real({} != 0 || {} != 0)", [](auto x) { return x.a != 0 || x.b != 0; }),
      generic("logical_not", 1, "Real({} == 0)", [](auto x) { return x.a == 0; }),
      generic("where", 3, "{} != 0 ? {} : {}", [](auto x) { return x.a != 0 ? x.b : x.c; }),
      generic("signbit", 1, "", [](auto x) { return std::signbit(x.a); }),
      generic("abs", 1, "", [](auto x) { return std::signbit(x.a) ? -wrapping(x.a) : wrapping(x.a); }),
      generic("sign", 1, "", [](auto x) { return int{x.a > 0} - int{x.a < 0}; }),
      generic("minimum", 2, "", [](auto x) { return std::isnan(x.a) || x.a < x.b ? x.a : x.b; }),
      generic("maximum", 2, "", [](auto x) { return std::isnan(x.a) || x.a > x.b ? x.a : x.b; }),
      rounding("floor", [](Reals x) { return std::floor(x.a); }),
      rounding("ceil", [](Reals x) { return std::ceil(x.a); }),
      rounding("trunc", [](Reals x) { return std::trunc(x.a); }),
      rounding("round", [](Reals x) { return std::nearbyint(x.a); }),
      {.name = "round_f16",
       .cost = 8,
       .real = [](Reals x) { return to_double(cast(DType::f16, cast(DType::f32, x.a))); },
       .glsl = "Real(round_to_f16(float({})))"},
      {.name = "round_bf16",
       .cost = 6,
       .real = [](Reals x) { return to_double(cast(DType::bf16, cast(DType::f32, x.a))); },
       .glsl = "Real(uintBitsToFloat(encode_bf16(float({})) & 0xffff0000u))"},
      {"copysign", 2, 1, [](Reals x) { return std::copysign(x.a, x.b); }},
      bitwise("bitwise_and", 2, "{} & {}", [](Integers x) { return x.a & x.b; }),
      bitwise("bitwise_or", 2, "{} | {}", [](Integers x) { return x.a | x.b; }),
      bitwise("bitwise_xor", 2, "{} ^ {}", [](Integers x) { return x.a ^ x.b; }),
      bitwise("bitwise_not", 1, "~{}", [](Integers x) { return ~x.a; }),
      bitwise("bitwise_left_shift", 2, "", [](Integers x) { return wrapping(x.b) < 64 ? x.a << x.b : 0; }),
      bitwise("bitwise_right_shift", 2, "",
              [](Integers x) { return x.a >> std::min<std::uint64_t>(wrapping(x.b), 63); }),
  };
}

std::vector<Primitive> library_primitives() {
  return {
      {"div", 2, 16, [](Reals x) { return x.a / x.b; }},
      {"div_trunc", 2, 18, [](Reals x) { return std::trunc(to_double(cast(x.compute, x.a / x.b))); },
       truncated_quotient},
      {"div_floor", 2, 70, floored_quotient,
       [](Integers x) { return truncated_quotient(x) - (floor_differs(x) ? 1 : 0); }},
      {"fmod", 2, 40, truncated_rest, truncated_rest},
      {"remainder", 2, 45, [](Reals x) { return floor_differs(x) ? truncated_rest(x) + x.b : truncated_rest(x); },
       [](Integers x) { return truncated_rest(x) + (floor_differs(x) ? x.b : 0); }},
      {"pow", 2, 90, [](Reals x) { return std::pow(x.a, x.b); }, integer_power},
      {"gcd", 2, 200, nullptr,
       [](Integers x) { return static_cast<std::int64_t>(std::gcd(magnitude(x.a), magnitude(x.b))); }},
      {"sqrt", 1, 16, [](Reals x) { return std::sqrt(x.a); }},
      {"rsqrt", 1, 8, [](Reals x) { return 1 / std::sqrt(x.a); }},
      {"hypot", 2, 35, [](Reals x) { return std::hypot(x.a, x.b); }},
      {"exp", 1, 18, [](Reals x) { return std::exp(x.a); }},
      {"exp2", 1, 18, [](Reals x) { return std::exp2(x.a); }},
      {"expm1", 1, 22, [](Reals x) { return std::expm1(x.a); }},
      {"log", 1, 25, [](Reals x) { return std::log(x.a); }},
      {"log2", 1, 25, [](Reals x) { return std::log2(x.a); }},
      {"log10", 1, 25, [](Reals x) { return std::log10(x.a); }},
      {"log1p", 1, 32, [](Reals x) { return std::log1p(x.a); }},
      {"sigmoid", 1, 19, [](Reals x) { return 1 / (1 + std::exp(-x.a)); }},
      {"sin", 1, 28, [](Reals x) { return std::sin(x.a); }},
      {"cos", 1, 28, [](Reals x) { return std::cos(x.a); }},
      {"tan", 1, 32, [](Reals x) { return std::tan(x.a); }},
      {"asin", 1, 25, [](Reals x) { return std::asin(x.a); }},
      {"acos", 1, 25, [](Reals x) { return std::acos(x.a); }},
      {"atan", 1, 20, [](Reals x) { return std::atan(x.a); }},
      {"atan2", 2, 40, [](Reals x) { return std::atan2(x.a, x.b); }},
      {"sinh", 1, 30, [](Reals x) { return std::sinh(x.a); }},
      {"cosh", 1, 25, [](Reals x) { return std::cosh(x.a); }},
      {"tanh", 1, 20, [](Reals x) { return std::tanh(x.a); }},
      {"asinh", 1, 55, [](Reals x) { return std::asinh(x.a); }},
      {"acosh", 1, 55, [](Reals x) { return std::acosh(x.a); }},
      {"atanh", 1, 40, [](Reals x) { return std::atanh(x.a); }},
      {"erf", 1, 25, [](Reals x) { return std::erf(x.a); }},
      {"erfc", 1, 45, [](Reals x) { return std::erfc(x.a); }},
      {"erfinv", 1, 60, [](Reals x) { return inverse_erf(x.a); }},
      {"ndtr", 1, 15, [](Reals x) { return std::erfc(-x.a / std::numbers::sqrt2) / 2; }},
      {"lgamma", 1, 120, [](Reals x) { return log_gamma(x.a); }},
      {"digamma", 1, 100, [](Reals x) { return static_cast<double>(digamma(x.a)); }},
  };
}

}  // namespace

std::span<const Primitive> primitives() {
  static const auto* const kTable = [] {  // never freed: other threads may still dispatch during exit
    auto* const table = new std::vector(exact_primitives());
    std::ranges::copy(library_primitives(), std::back_inserter(*table));
    std::ranges::copy(special_primitives(), std::back_inserter(*table));
    return table;
  }();
  return *kTable;
}

const Primitive* find_primitive(std::string_view name) {
  const std::span<const Primitive> table = primitives();
  const auto found = std::ranges::find(table, name, &Primitive::name);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace vktune

#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "support/platform.hpp"
#include "tests/templates/run_formula.hpp"

namespace vktune::test {

using Long = long double;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Format {
  DType dtype;
  int digits;
  int lowest_exponent;  // of a normal value
  double largest;

  double rounded(Long value) const {
    return dtype == DType::f32 ? static_cast<float>(value) : static_cast<double>(value);
  }
  double least_normal() const { return std::ldexp(1.0, lowest_exponent); }
  double least() const { return std::ldexp(1.0, lowest_exponent - digits + 1); }
  double flushed(double value) const { return std::abs(value) < least_normal() ? std::copysign(0.0, value) : value; }
};

inline std::vector<double> special_values(const Format& format) {
  const double epsilon = std::ldexp(1.0, 1 - format.digits);
  std::vector<double> values = {std::numeric_limits<double>::quiet_NaN()};
  const auto add = [&](std::initializer_list<double> magnitudes) {
    for (const double each : magnitudes) values.insert(values.end(), {format.rounded(each), -format.rounded(each)});
  };
  add({0, format.least(), 5 * format.least(), format.least_normal(), 1e-20, 1e30, format.largest, kInfinity});
  add({0.3 * format.least_normal(), 0.9 * format.least_normal(), 2.75 * format.least_normal()});
  add({0.1, 0.25, 0.5, 1 - (epsilon / 2), 1, 1 + epsilon, 1.5, 2 - epsilon, 2, 2.5, 3, 4, 8, 1000});
  add({88.72, 89.4, 709.78, 710.47});                          // exp and cosh all but overflow
  add({(1 / epsilon) - 0.5, (1 / epsilon) + 1, 2 / epsilon});  // fractions and odd numbers end
  add({16367173 * 0x1p72, 6381956970095103 * 0x1p797});        // extremely near to multiples of pi / 2
  return values;
}

/// Arguments from all ranges, and from where functions change their method, cancel or overflow.
class Sampler {
 public:
  explicit Sampler(const Format& format) : format_(format) {}

  double next() { return format_.rounded(random_() % 2 == 0 ? magnitude() : -magnitude()); }

  /// Often one that makes a power of `first`, or a quotient with it, finite and hard to round.
  double partner(double first) {
    const Long largest_log = logl(format_.largest);
    switch (random_() % 4) {
      case 0:
        return format_.rounded(uniform(-largest_log, largest_log) / logl(std::abs(first)));
      case 1:
        return format_.rounded(first / (roundl(uniform(-20, 20)) + (random_() % 2 == 0 ? 0 : 0.5L)));
      default:
        return next();
    }
  }

 private:
  Long uniform(Long low, Long high) { return std::uniform_real_distribution<Long>(low, high)(random_); }
  Long nudge() { return uniform(-1, 1) * exp2l(uniform(-format_.digits, 0)); }

  Long magnitude() {
    switch (random_() % 11) {
      case 10:
        return exp2l(format_.lowest_exponent + uniform(-format_.digits, format_.digits));
      case 0:
        return exp2l(uniform(format_.lowest_exponent - format_.digits, 2 - format_.lowest_exponent));
      case 1:
        return exp2l(uniform(-32, 32));
      case 2:
        return uniform(0, 1);
      case 3:
        return uniform(0, 3);
      case 4:
        return uniform(0, 12);
      case 5:
        return uniform(0, -format_.lowest_exponent);
      case 6:
        return 1 + nudge();
      case 7:
        return roundl(uniform(0, 30)) + (random_() % 2 == 0 ? nudge() : 0);
      case 8:
        return roundl(exp2l(uniform(0, 24))) * std::numbers::pi_v<Long> / 2;
      default:
        return ldexpl(1 + (exp2l(-roundl(uniform(1, format_.digits))) * roundl(uniform(-3, 3))),
                      static_cast<int>(random_() % 8));
    }
  }

  Format format_;
  std::mt19937_64 random_;
};

inline std::vector<Column> real_arguments(const Format& format) {
  std::vector<Column> columns(3);
  Sampler sampler(format);
  const auto add = [&](double a, double b) {
    columns[0].emplace_back(a);
    columns[1].emplace_back(b);
    columns[2].emplace_back(sampler.next());
  };
  for (const double a : special_values(format)) {
    for (const double b : special_values(format)) add(a, b);
  }
  for (int left = std::stoi(environment("VKTUNE_MATH_SAMPLES").value_or("20000")); left > 0; --left) {
    const double a = sampler.next();
    add(a, sampler.partner(a));
  }
  return columns;
}

inline std::vector<Column> integer_arguments(DType dtype) {
  const std::int64_t largest =
      dtype == DType::i32 ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<std::int64_t>::max();
  Column values = {-largest - 1, -largest, largest};
  for (const std::int64_t value : {0, 1, 2, 3, 7, 31, 32, 33, 63, 64, 65, 256})
    values.insert(values.end(), {value, -value});
  std::mt19937_64 random;
  for (int shift = 0; shift < 64; shift += 2)
    values.push_back(cast(dtype, static_cast<std::int64_t>(random()) >> shift));
  std::vector<Column> columns(3);
  for (const Scalar a : values) {
    for (const Scalar b : values) {
      columns[0].push_back(a);
      columns[1].push_back(b);
      columns[2].push_back(values[random() % values.size()]);
    }
  }
  return columns;
}

}  // namespace vktune::test

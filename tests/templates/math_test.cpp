#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>

#include "generator/formula/primitives.hpp"
#include "generator/search_space.hpp"
#include "support/platform.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/templates/math_samples.hpp"
#include "tests/templates/run_formula.hpp"
#include "vktune/device.hpp"

namespace vktune::test {
namespace {

struct Accuracy {
  std::string_view name;
  double ulps = 0;
  Long (*unary)(Long) = nullptr;
  Long (*binary)(Long, Long) = nullptr;
  /// Where terms cancel, errors count in ulps of this size, unless the result is larger.
  Long (*least_size)(Long) = nullptr;
};

Long host(std::string_view name, Long x) {
  return find_primitive(name)->real({.a = static_cast<double>(x), .compute = DType::f64});
}

Long inverse_erf(Long x) {
  const Long root = host("erfinv", std::abs(x));
  if (!std::isfinite(root)) return root * x;
  const Long miss = root < 1 ? std::abs(x) - erfl(root) : erfcl(root) - (1 - std::abs(x));
  return std::copysign(root + (miss * expl(root * root) / (2 * std::numbers::inv_sqrtpi_v<Long>)), x);
}

/// The limits allow for the 2.5 ulp that Vulkan gives a quotient. A primitive with no row must equal the host's.
constexpr auto kAccuracies = std::to_array<Accuracy>({
    {.name = "pow", .ulps = 1.5, .binary = powl},
    {"rsqrt", 3, [](Long x) { return 1 / sqrtl(x); }},
    {.name = "hypot", .ulps = 1.5, .binary = hypotl},
    {"exp", 1.5, expl},
    {"exp2", 2, exp2l},
    {"expm1", 2.5, expm1l},
    {"log", 1.5, logl},
    {"log2", 2.5, log2l},
    {"log10", 0.6, log10l},
    {"log1p", 3.5, log1pl},
    {"sigmoid", 5.5, [](Long x) { return 1 / (1 + expl(-x)); }},
    {"sin", 3.5, sinl},
    {"cos", 3.5, cosl},
    {"tan", 7, tanl},
    {"asin", 3, asinl},
    {"acos", 2, acosl},
    {"atan", 3, atanl},
    {.name = "atan2", .ulps = 3, .binary = atan2l},
    {"sinh", 3, sinhl},
    {"cosh", 3, coshl},
    {"tanh", 6, tanhl},
    {"asinh", 4, asinhl},
    {"acosh", 4, acoshl},
    {"atanh", 3.5, atanhl},
    {"erf", 4, erfl},
    {"erfc", 7.5, erfcl},
    {"erfinv", 4, inverse_erf},
    {.name = "ndtr",
     .ulps = 4.5,
     .unary = [](Long x) { return erfcl(-x / std::numbers::sqrt2_v<Long>) / 2; },
     // Below 0, a rounding of x changes the result by about x^2 roundings.
     .least_size = [](Long x) { return x < 0 ? std::min(0.5L, (2 + (x * x)) * erfcl(-x * sqrtl(0.5)) / 2) : 0.5L; }},
    {.name = "lgamma",
     .ulps = 8,
     .unary = lgammal,
     .least_size = [](Long x) { return x < 0 && x > -30 ? 2 + std::abs(lgammal(1 - x)) : 0; }},
    {.name = "digamma",
     .ulps = 8,
     .unary = [](Long x) { return host("digamma", x); },
     .least_size = [](Long x) { return x < 0 ? logl(3 - x) : 0.0625L; }},
});

/// These take a subnormal first argument at its value, on any device.
constexpr auto kNeverFlushing =
    std::to_array<std::string_view>({"div", "sqrt", "rsqrt", "pow", "log", "log2", "log10", "lgamma", "digamma"});

Format format_of(DType dtype) {
  return dtype == DType::f32 ? Format{dtype, 24, -126, std::numeric_limits<float>::max()}
                             : Format{dtype, 53, -1022, std::numeric_limits<double>::max()};
}

/// A wrong NaN, infinity or sign of zero is infinitely far off.
double error_in_ulps(const Format& format, double result, Long exact, Long least_size = 0) {
  if (std::isnan(exact) || std::isnan(result)) return std::isnan(exact) == std::isnan(result) ? 0 : kInfinity;
  if (std::isinf(exact)) return result == exact ? 0 : kInfinity;
  if (exact == 0 && least_size == 0) return result == 0 && std::signbit(result) == std::signbit(exact) ? 0 : kInfinity;
  if (result == 0 && std::abs(exact) < format.least_normal() * 1.00001) return 0;
  // An overflow counts as the value after the largest.
  const Long overflow = ldexpl(1, 2 - format.lowest_exponent);
  const Long size = std::max({std::abs(exact), least_size, Long{format.least_normal()}});
  const Long distance = std::clamp<Long>(result, -overflow, overflow) - std::clamp(exact, -overflow, overflow);
  return static_cast<double>(ldexpl(std::abs(distance), format.digits - 1 - ilogbl(size)));
}

std::string term_of(const Primitive& primitive) {
  return fmt::format("{}({})", primitive.name, std::string_view("a, b, c").substr(0, (3 * primitive.arity) - 2));
}

struct Results {
  std::vector<const Primitive*> primitives;
  std::vector<Column> columns;
};

Results run_primitives(const Device& device, DType dtype, const std::vector<Column>& arguments) {
  Results results;
  std::vector<std::string> terms;
  for (const Primitive& primitive : primitives()) {
    if (is_floating(dtype) ? primitive.real == nullptr : primitive.integer == nullptr) continue;
    if (primitive.is_special) continue;  // see special_functions_test.cpp
    results.primitives.push_back(&primitive);
    terms.push_back(term_of(primitive));
  }
  results.columns = run_terms(device, terms, dtype, arguments);
  return results;
}

double error_of(const Primitive& primitive, const Accuracy& accuracy, const Format& format, const Operands<double>& x,
                double result) {
  if (accuracy.ulps == 0) {
    if (primitive.name == "round_bf16" && std::abs(x.a) < std::numeric_limits<float>::min() && result == 0)
      return 0;  // an f64 that passes through f32 may be flushed there
    if (primitive.name == "remainder" && x.a * std::copysign(1, x.b) < 0 && format.flushed(x.a) == 0 && result == x.b)
      return 0;  // it is a + b, where only the sum has flushed
    const double expected = format.rounded(primitive.real(x));
    const double error = error_in_ulps(format, result, expected);
    const bool is_rounded_twice = primitive.name == "div" && std::abs(expected) <= format.least_normal() && error <= 1;
    return is_rounded_twice ? 0 : error;
  }
  const Long exact = accuracy.unary != nullptr ? accuracy.unary(x.a) : accuracy.binary(x.a, x.b);
  return error_in_ulps(format, result, exact, accuracy.least_size != nullptr ? accuracy.least_size(x.a) : 0);
}

/// The least over the arguments that a device may take for zero.
double error_with_flushing(const Primitive& primitive, const Accuracy& accuracy, const Format& format,
                           const Operands<double>& x, double result) {
  double least = error_of(primitive, accuracy, format, x, result);
  if (format.flushed(x.a) == x.a && format.flushed(x.b) == x.b) return least;
  const bool keeps_a = std::ranges::count(kNeverFlushing, primitive.name) > 0;
  // A comparison may flush what it then selects whole.
  const double chosen = primitive.cost <= 2 ? format.flushed(result) : result;
  for (const double a : {x.a, keeps_a ? x.a : format.flushed(x.a)}) {
    for (const double b : {x.b, primitive.name == "div" ? x.b : format.flushed(x.b)})
      least = std::min(least, error_of(primitive, accuracy, format, {a, b, x.c, x.compute}, chosen));
  }
  return least;
}

/// Returns a line on the worst error, if there is any.
std::string expect_within_limit(const Primitive& primitive, DType dtype, const std::vector<Column>& arguments,
                                const Column& results) {
  const auto* const row = std::ranges::find(kAccuracies, primitive.name, &Accuracy::name);
  const Accuracy accuracy = row == kAccuracies.end() ? Accuracy{} : *row;
  const Format format = format_of(dtype);
  double worst = 0;
  std::string place;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto at = [&](std::size_t operand) { return std::get<double>(arguments[operand][i]); };
    const double result = std::get<double>(results[i]);
    const double error = error_with_flushing(primitive, accuracy, format, {at(0), at(1), at(2), dtype}, result);
    if (error <= worst) continue;
    worst = error;
    place = fmt::format("{} for a = {}, b = {}", result, at(0), at(1));
  }
  EXPECT_LE(worst, accuracy.ulps) << primitive.name << " gives " << place;
  return worst == 0 ? "" : fmt::format("{:<10}{:5.2f} ulp: {}\n", primitive.name, worst, place);
}

/// A kernel with one function and a few elements is optimised otherwise than one with many.
void expect_right_alone(const Device& device, const Primitive& primitive, DType dtype) {
  for (const std::array<double, 4>& values : {std::array{7.7, 0.3, 2.5, -3.25}, std::array{0.75, 9000.5, -0.6, 5.1}}) {
    std::vector<Column> arguments(3);
    for (std::size_t i = 0; i < values.size(); ++i) {
      for (std::size_t operand = 0; operand < 3; ++operand)
        arguments[operand].emplace_back(format_of(dtype).rounded(values[(i + operand) % values.size()]));
    }
    const std::vector<Column> inputs(arguments.begin(), arguments.begin() + static_cast<int>(primitive.arity));
    expect_within_limit(primitive, dtype, arguments, run_terms(device, {term_of(primitive)}, dtype, inputs)[0]);
  }
}

std::string dtype_name(const testing::TestParamInfo<DType>& info) {
  return std::string(to_string(info.param));
}

class RealMath : public testing::TestWithParam<DType> {};
INSTANTIATE_TEST_SUITE_P(Math, RealMath, testing::Values(DType::f32, DType::f64), dtype_name);

TEST_P(RealMath, EveryPrimitiveIsWithinItsLimit) {
  const std::vector<Column> arguments = real_arguments(format_of(GetParam()));
  const Results results = run_primitives(Device(), GetParam(), arguments);
  std::string report;
  for (std::size_t i = 0; i < results.columns.size(); ++i)
    report += expect_within_limit(*results.primitives[i], GetParam(), arguments, results.columns[i]);
  if (HasFailure() || environment("VKTUNE_MATH_SAMPLES")) fmt::print("{}", report);
}

TEST_P(RealMath, LgammaIsRightInATensorOfFour) {
  expect_right_alone(Device(), *find_primitive("lgamma"), GetParam());
}

/// Lavapipe rounds an fma's product, as NVK may. With the same shaders everywhere, its results speak for both.
TEST_P(RealMath, NoVendorIsTrustedToFuse) {
  const Tensor tensor{.dtype = GetParam(), .shape = {1000}};
  const Call call = detail::Entry<Pointwise>::call(
      DeviceInfo(), {.formula = "fmod", .inputs = {tensor, tensor}, .outputs = {tensor}});
  const TemplateLibrary library;
  const auto shader_for = [&](std::int64_t vendor) {
    DeviceInfo device = hopper_device();
    device.identity.vendor_id = vendor;
    device.features.float64 = true;
    const SearchSpace space(library, device, call);
    return space.plan(space.default_config()).dispatches.at(0).shader.key();
  };
  EXPECT_EQ(shader_for(hopper_device().identity.vendor_id), shader_for(0));
}

TEST_P(RealMath, CommonPowersAndLogarithmsAreExact) {
  const Device device;
  Sampler sampler({GetParam(), 24, -30, 1e9});
  Column bases;
  for (int i = 0; i < 1000; ++i) bases.emplace_back(std::max(std::abs(sampler.next()), 0x1p-40));  // its cube is normal
  for (const auto& [exponent, plain] :
       std::map<double, std::string>{{2, "a * a"}, {3, "a * a * a"}, {0.5, "sqrt(a)"}, {-1, "1 / a"}}) {
    const Column powers = run_formula(device, "(a; s) pow(a, s)", GetParam(), {bases}, {exponent})[0];
    const Formula formula("(a) " + plain);
    for (std::size_t i = 0; i < bases.size(); ++i) {
      ASSERT_EQ(powers[i], formula.evaluate(GetParam(), {&bases[i], 1}, {})[0])
          << plain << " of " << to_double(bases[i]);
    }
  }
  Column wholes;
  for (int i = 0; i <= 10; ++i) wholes.emplace_back(static_cast<double>(i));
  for (const Column& column : run_formula(device, "(a) log10(pow(10, a)), log2(exp2(a))", GetParam(), {wholes}))
    EXPECT_EQ(column, wholes);
}

TEST_P(RealMath, LiteralsKeepEveryBit) {
  const std::string formula =
      "(a) 0.1, 16777217, 1e300, -1.7976931348623157e308, 2.2250738585072014e-308, 1.17549436e-38, pi, 1 / -0.0";
  const Column zero = {0.0};
  const std::vector<Column> outputs = run_formula(Device(), formula, GetParam(), {zero});
  const Column expected = Formula(formula).evaluate(GetParam(), zero, {});
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_EQ(outputs[i][0], expected[i]) << "output " << i;
}

class LoneMath : public testing::TestWithParam<DType> {};
INSTANTIATE_TEST_SUITE_P(Math, LoneMath, testing::Values(DType::f32, DType::f64), dtype_name);

TEST_P(LoneMath, EveryPrimitiveIsRightInATensorOfFour) {
  const Device device;
  for (const Primitive& primitive : primitives()) {
    if (primitive.real != nullptr && primitive.glsl.empty() && !primitive.is_special)
      expect_right_alone(device, primitive, GetParam());
  }
}

class IntegerMath : public testing::TestWithParam<DType> {};
INSTANTIATE_TEST_SUITE_P(Math, IntegerMath, testing::Values(DType::i32, DType::i64), dtype_name);

TEST_P(IntegerMath, EveryPrimitiveEqualsTheHosts) {
  const DType dtype = GetParam();
  const std::vector<Column> arguments = integer_arguments(dtype);
  const Results results = run_primitives(Device(), dtype, arguments);
  for (std::size_t column = 0; column < results.columns.size(); ++column) {
    const Primitive& primitive = *results.primitives[column];
    for (std::size_t i = 0; i < arguments[0].size(); ++i) {
      const auto at = [&](std::size_t operand) { return std::get<std::int64_t>(arguments[operand][i]); };
      ASSERT_EQ(results.columns[column][i], cast(dtype, primitive.integer({at(0), at(1), at(2), dtype})))
          << primitive.name << " of " << at(0) << ", " << at(1);
    }
  }
}

TEST_P(IntegerMath, LiteralsReachBothEnds) {
  const std::int64_t largest =
      GetParam() == DType::i32 ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<std::int64_t>::max();
  const std::vector<Column> outputs = run_formula(
      Device(), fmt::format("(a) {0} - a, -{0} - a, -2147483648 + a", largest), GetParam(), {{std::int64_t{1}}});
  EXPECT_EQ(outputs, (std::vector<Column>{{largest - 1}, {-largest - 1}, {std::int64_t{-2147483647}}}));
}

}  // namespace
}  // namespace vktune::test

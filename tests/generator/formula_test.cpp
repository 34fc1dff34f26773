#include "generator/formula/formula.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <limits>
#include <set>

#include "generator/expression.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/scratch.hpp"

namespace vktune::test {
namespace {

using Values = std::vector<Scalar>;
using DTypes = std::vector<DType>;
using enum DType;

Scalar whole(std::int64_t value) {
  return value;
}

Values evaluate(std::string_view text, DType compute, const Values& inputs, const Values& scalars = {}) {
  return Formula(text).evaluate(compute, inputs, scalars);
}

DType compute_type(std::string_view text, const DTypes& inputs, const Values& scalars = {},
                   const DTypes& outputs = {f32}) {
  return Formula(text).compute_type(inputs, scalars, outputs);
}

std::string repeated(const std::string& text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

TEST(Formula, DescribesItself) {
  const Formula formula("(a, b; s, t = -2.5, u = 3) kept = b; a * s, kept, t");
  EXPECT_EQ(formula.name(), "");
  EXPECT_EQ(formula.inputs(), 2);
  EXPECT_EQ(formula.outputs(), 3);
  ASSERT_EQ(formula.scalars().size(), 3);
  EXPECT_EQ(formula.scalars()[0].name, "s");
  EXPECT_EQ(formula.scalars()[0].fallback, std::nullopt);
  EXPECT_EQ(formula.scalars()[1].fallback, Scalar(-2.5));
  EXPECT_EQ(formula.scalars()[2].fallback, whole(3));
  EXPECT_EQ(formula.copied_input(0), std::nullopt);
  EXPECT_EQ(formula.copied_input(1), 1);
  EXPECT_EQ(formula.copied_input(2), std::nullopt);
  EXPECT_EQ(Formula(" gelu ").name(), "gelu");
  EXPECT_EQ(Formula("where").inputs(), 3);
  EXPECT_EQ(Formula("fill").inputs(), 0);
}

TEST(Formula, FollowsCButDividesTruly) {
  EXPECT_EQ(
      evaluate("(x) 1 + 2 * x - 7 / 2, 20 - 5 - -x, x < 3 ? 1 : x <= 7 == 1 ? 2 : 3, 1 || 0 && 0, !x", f64, {7.0}),
      (Values{11.5, 22.0, 2.0, 1.0, 0.0}));
  EXPECT_EQ(evaluate("() .5, 2., 1e3, 1.5E-1, -inf, nan == nan", f64, {}),
            (Values{0.5, 2.0, 1000.0, 0.15, -std::numeric_limits<double>::infinity(), 0.0}));
  EXPECT_EQ(evaluate("(a, b) same = a == b; same == 0", i32, {whole(1), whole(2)}), Values{whole(1)});
  EXPECT_EQ(evaluate("() 1 / 0.0 > 0, 1 / -0.0 > 0", f32, {}), (Values{1.0, 0.0}));
}

TEST(Formula, InlinesOperatorsWithTheirOwnNames) {
  EXPECT_EQ(evaluate("(b, a; alpha = 7) sub(b, a), sub(b, a, 2), sub(a, b, alpha)", i32, {whole(10), whole(1)}),
            (Values{whole(9), whole(8), whole(-69)}));
  EXPECT_EQ(Formula("(a) exp(a) + exp(a)").flops(), Formula("exp").flops() + 1);
}

TEST(Formula, RoundsOrWrapsEachStep) {
  EXPECT_EQ(evaluate("(a) a + 1 - a", f32, {0x1p24}), Values{0.0});
  EXPECT_EQ(evaluate("(a) a + 1 - a", f64, {0x1p24}), Values{1.0});
  EXPECT_EQ(evaluate("(a) a + a > 0", i32, {whole(1 << 30)}), Values{whole(0)});
  EXPECT_EQ(evaluate("(a) a + 9007199254740993", i64, {whole(2)}), Values{whole(9007199254740995)});
  EXPECT_EQ(evaluate("(a, b) div_trunc(a, b), div_floor(a, b)", f32, {1.0, 0.1}), (Values{10.0, 9.0}));
}

TEST(Formula, DefinesEveryIntegerCase) {
  const Scalar lowest = std::numeric_limits<std::int64_t>::min();
  const std::string divisions = "(a, b) div_trunc(a, b), div_floor(a, b), fmod(a, b), remainder(a, b)";
  EXPECT_EQ(evaluate(divisions, i64, {lowest, whole(-1)}), (Values{lowest, lowest, whole(0), whole(0)}));
  EXPECT_EQ(evaluate(divisions, i64, {whole(-5), whole(0)}), Values(4, whole(0)));
  EXPECT_EQ(evaluate("(a) bitwise_left_shift(a, 32), bitwise_left_shift(a, -1), bitwise_right_shift(a, 64)", i32,
                     {whole(-8)}),
            (Values{whole(0), whole(0), whole(-1)}));
}

TEST(Formula, ChoosesTheComputeType) {
  EXPECT_EQ(compute_type("add", {f16, f64}), f64);
  EXPECT_EQ(compute_type("add", {bf16, i64}, {}, {f64}), f32);
  EXPECT_EQ(compute_type("add", {i8, i64}), i64);
  EXPECT_EQ(compute_type("add", {u8, boolean}, {}, {i64}), i32);
  EXPECT_EQ(compute_type("add", {boolean, boolean}, {whole(1)}), boolean);
  EXPECT_EQ(compute_type("(a; s) a * s", {boolean}, {whole(1)}), i32);
  EXPECT_EQ(compute_type("add", {i64, i64}, {0.5}), f32);
  EXPECT_EQ(compute_type("leaky_relu", {i32}), f32);
  EXPECT_EQ(compute_type("leaky_relu", {i32}, {whole(2)}), i32);
  EXPECT_EQ(compute_type("(a) a * 1.0", {i32}), f32);
  EXPECT_EQ(compute_type("div", {i32, i32}, {}, {f64}), f64);
  EXPECT_EQ(compute_type("isfinite", {i64}), i64);
  EXPECT_EQ(compute_type("fill", {}, {whole(3)}, {i64}), i64);
  EXPECT_EQ(compute_type("fill", {}, {whole(3)}, {f64}), f64);
  EXPECT_EQ(compute_type("fill", {}, {whole(3)}, {f16}), f32);
}

TEST(Formula, GivesEachOutputItsDtype) {
  const Formula formula("(a, b) a < b, a * b, a / b, (a < b) * 2, a ? a < 0 : b < 0");
  const auto results = [&](DType input) {
    DTypes dtypes;
    for (std::size_t i = 0; i < formula.outputs(); ++i) dtypes.push_back(formula.result_type(i, input));
    return dtypes;
  };
  EXPECT_EQ(results(f16), (DTypes{boolean, f16, f16, i64, boolean}));
  EXPECT_EQ(results(i8), (DTypes{boolean, i8, f32, i64, boolean}));
  EXPECT_EQ(results(boolean), (DTypes{boolean, boolean, f32, i64, boolean}));
}

TEST(Formula, WritesOneLineWithoutTheUsersWords) {
  const Formula formula("(main, THREADS;\n discard) while = bitwise_not(main);\n abs(while) + discard * -2, THREADS");
  EXPECT_EQ(
      formula.glsl(i64),
      "Real t0 = ~x0; Real t1 = math_abs(t0); Real t2 = s0 * Real(-2); Real t3 = t1 + t2; Real y0 = t3; Real y1 = x1;");
  EXPECT_TRUE(has(formula.glsl(boolean), {"t0 = Real(x0 == 0);"}));
}

TEST(Formula, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"gleu", "unknown operator 'gleu'"},
      {"a + b", "a definition such as"},
      {"exp(a)", "expected '('"},
      {"(a, 1) a", "expected a name"},
      {"(a) a +", "expected a number or a name"},
      {"(a) a a", "expected an operator at 'a'"},
      {"(a) t = a", "expected ';'"},
      {"(a) b", "unknown name 'b'"},
      {"(a) t = t; t", "unknown name 't'"},
      {"(a) gleu(a)", "unknown function 'gleu'"},
      {"(a, a) a", "'a' is already defined"},
      {"(a) pi = 3; a", "'pi' is already defined"},
      {"(a) exp(a, a)", "'exp' takes 1 argument, not 2"},
      {"(a) add(a)", "'add' takes 2 to 3 arguments, not 1"},
      {"(a) glu_backward(a, a, a)", "has 2 outputs"},
      {"(a) a % 2", "remainder or fmod"},
      {"(a; s = a) a", "the default of 's' is not a number"},
      {"(a; s = 1, t) a", "'t' needs a default"},
      {"(a) 1.5f", "decimal number"},
      {"(a) 1e999", "decimal number"},
      {"(a) 9223372036854775808", "decimal number"},
      {"(a) a" + repeated("+a", 1000), "at most 2000 characters"},
      {"(a) " + repeated("-", 65) + "a", "at most 64 levels"},
      {"(a) " + repeated("lgamma(", 40) + "a" + repeated(")", 40), "too large"}};
  for (const auto& each : cases) {
    EXPECT_TRUE(throws<InputError>([&] { return Formula(each.first); }, {each.second})) << each.first;
  }
}

TEST(Formula, RefusesTypesAndArgumentsThatDoNotFit) {
  EXPECT_TRUE(throws<InputError>([] { compute_type("bitwise_and", {f32, i32}); }, {"bitwise_and is for integers"}));
  EXPECT_TRUE(throws<InputError>([] { compute_type("(a) a < 5000000000", {i32}); }, {"5000000000 is out of range"}));
  EXPECT_TRUE(throws<InputError>([] { return Formula("exp").glsl(i32); }, {"needs floats"}));
  EXPECT_TRUE(throws<InputError>([] { evaluate("fill", f32, {}); }, {"needs the scalar 'value'"}));
  EXPECT_TRUE(throws<InputError>([] { evaluate("exp", f32, {1.0}, {1.0}); }, {"has 0 scalars, not 1"}));
  EXPECT_TRUE(throws<InputError>([] { evaluate("add", f32, {1.0}); }, {"has 2 inputs, not 1"}));
}

TEST(Formula, OperatorsHaveDistinctNames) {
  const std::vector<std::string> names = operator_names();
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size());
}

TEST(Expression, SharesTheParserButNotTheFractions) {
  const DeviceInfo device = minimal_device();
  const Scope scope(device);
  EXPECT_EQ(Expression("min(5, 3, 4) + max(1, 2, 9, 4) * (BOOL - U8)").evaluate(scope), 12);
  EXPECT_TRUE(throws<InputError>([] { return Expression("1.5"); }, {"expected an operator at '.5'"}));
  EXPECT_TRUE(throws<InputError>([] { return Expression("floor_pow2(1, 2)"); }, {"expected ')' at ', 2)'"}));
}

TEST(Expression, ReciprocalDividesByMultiplying) {
  const DeviceInfo device = minimal_device();
  const auto reciprocal = [&](std::int64_t divisor) {
    return static_cast<std::uint64_t>(
        Expression("reciprocal(" + std::to_string(divisor) + ")").evaluate(Scope(device)));
  };
  for (const std::uint32_t divisor : {1U, 2U, 3U, 7U, 641U, (1U << 30) + 1, (1U << 31) - 1, 1U << 31}) {
    for (const std::uint64_t value : {divisor - 1, divisor, 1000000007U, ~0U}) {
      EXPECT_EQ((((value * reciprocal(divisor)) >> 32) + value) >> std::bit_width(divisor - 1), value / divisor);
    }
  }
  for (const std::int64_t divisor : {0LL, -3LL, (1LL << 31) + 1}) EXPECT_EQ(reciprocal(divisor), 0);
}

}  // namespace
}  // namespace vktune::test

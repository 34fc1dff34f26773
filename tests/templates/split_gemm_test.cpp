// The kernels that split f32 into bf16 terms must be as good as f32 arithmetic, whatever the magnitudes.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "generator/workload.hpp"
#include "ops/gemm/gemm_problem.hpp"
#include "runtime/engine.hpp"

namespace vktune::test {
namespace {

using Matrix = std::vector<float>;

constexpr std::size_t kM = 24;
constexpr std::size_t kN = 21;
constexpr std::size_t kK = 80;

class SplitGemm : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const SearchSpace space(library, engine->info(), gemm_call(gemm_layout({.m = kM, .n = kN, .k = kK})));
    if (std::ranges::count(space.templates(), &library.find("gemm/split")) == 0)
      GTEST_SKIP() << "the device has no bf16 matrices";
  }

  void compile(Precision precision) {
    const MatrixShape unit = engine->info().matrices.front();
    executable = engine->prepare(
        SearchSpace(library, engine->info(),
                    gemm_call(gemm_layout({.m = kM, .n = kN, .k = kK, .precision = precision}))),
        library.parse_config(fmt::format("{},SUBGROUP={},FM={},FN={},FK={},FRAGMENTS_M=1,FRAGMENTS_N=1", GetParam(),
                                         engine->info().subgroup_size, unit.m, unit.n, unit.k)));
  }

  Matrix multiply(const Matrix& a, const Matrix& b) {
    const std::array buffers = {engine->allocate(4 * a.size()), engine->allocate(4 * b.size()),
                                engine->allocate(4 * kM * kN)};
    engine->upload(buffers[0], a.data(), 4 * a.size());
    engine->upload(buffers[1], b.data(), 4 * b.size());
    engine->run(*executable, std::array<Span, 4>{buffers[0], buffers[1], buffers[2], Span()},
                executable->default_scalars());
    Matrix c(kM * kN);
    engine->download(c.data(), buffers[2], 4 * c.size());
    return c;
  }

  /// With exponents that `exponent` gives for each row and column.
  Matrix random_matrix(std::size_t rows, std::size_t columns,
                       const std::function<int(std::size_t, std::size_t)>& exponent) {
    Matrix values(rows * columns);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float mantissa = std::uniform_real_distribution<float>(1, 2)(random);
      values[i] = std::ldexp(random() % 2 == 0 ? mantissa : -mantissa, exponent(i / columns, i % columns));
    }
    return values;
  }

  /// Errors, as shares of the sum of the magnitudes, must be like those of a plain f32 loop. Infinities and NaNs must
  /// be those of float64.
  void expect_accurate(const Matrix& a, const Matrix& b) {
    const Matrix c = multiply(a, b);
    double worst = 0;
    double worst_plain = 0;
    for (std::size_t i = 0; i < c.size(); ++i) {
      float plain = 0;
      double sum = 0;
      double magnitude = 0;
      for (std::size_t k = 0; k < kK; ++k) {
        const double product = static_cast<double>(a[(i / kN * kK) + k]) * b[(k * kN) + (i % kN)];
        plain += static_cast<float>(product);
        sum += product;
        magnitude += std::abs(product);
      }
      if (std::isnan(sum)) {
        ASSERT_TRUE(std::isnan(c[i])) << "element " << i;
      } else if (std::abs(sum) > std::numeric_limits<float>::max()) {
        ASSERT_EQ(c[i], std::copysign(INFINITY, sum)) << "element " << i;
      } else {
        ASSERT_TRUE(std::isfinite(c[i])) << "element " << i;
        worst = std::max(worst, std::abs(c[i] - sum) / magnitude);
        worst_plain = std::max(worst_plain, std::abs(plain - sum) / magnitude);
      }
    }
    EXPECT_LE(worst, 1.5 * worst_plain);
  }

  std::shared_ptr<Engine> engine = Engine::open(0);
  TemplateLibrary library;
  std::shared_ptr<const Executable> executable;
  std::mt19937 random{7};
};

TEST_P(SplitGemm, KeepsEveryBitAndEveryMagnitudeAndTheSpecialValues) {
  compile(Precision::highest);
  const auto any_of = [&](int least, int most) {
    return [this, least, most](std::size_t, std::size_t) { return std::uniform_int_distribution(least, most)(random); };
  };
  // Times the identity.
  const Matrix wide = random_matrix(kM, kK, any_of(-126, 127));
  Matrix identity(kK * kN);
  for (std::size_t i = 0; i < kN; ++i) identity[(i * kN) + i] = 1;
  const Matrix narrow = random_matrix(kM, kK, any_of(-126, 60));
  for (const Matrix& a : {wide, narrow}) {
    const Matrix c = multiply(a, identity);
    for (std::size_t i = 0; i < c.size(); ++i) ASSERT_EQ(c[i], a[(i / kN * kK) + (i % kN)]) << "element " << i;
  }

  expect_accurate(random_matrix(kM, kK, any_of(-30, 30)), random_matrix(kK, kN, any_of(-30, 30)));

  // Every product counts, though one factor is tiny and the other huge.
  for (const int reach : {100, 125}) {
    const auto ramp = [&](std::size_t k) {
      return (2 * reach * static_cast<int>(k) / static_cast<int>(kK - 1)) - reach;
    };
    expect_accurate(random_matrix(kM, kK, [&](std::size_t, std::size_t k) { return ramp(k); }),
                    random_matrix(kK, kN, [&](std::size_t k, std::size_t) { return -ramp(k); }));
  }

  // Results near the ends of the range.
  for (const int exponent : {-58, 38, 41, 58})
    expect_accurate(random_matrix(kM, kK, any_of(exponent, exponent)),
                    random_matrix(kK, kN, any_of(exponent, exponent)));

  Matrix a = random_matrix(kM, kK, any_of(0, 0));
  Matrix b = random_matrix(kK, kN, any_of(0, 0));
  a[3] = INFINITY;
  b[(3 * kN) + 1] = 0;
  a[kK + 70] = NAN;
  a[(2 * kK) + 5] = INFINITY;
  a[(2 * kK) + 75] = -INFINITY;
  b[(9 * kN) + kN - 1] = -INFINITY;
  a[(4 * kK) + 20] = 0x1p100F;
  b[(20 * kN) + 4] = -0x1p100F;
  expect_accurate(a, b);

  // Infinities that meet each other, a subnormal and a value too large to split. Other results keep their bits.
  a = random_matrix(kM, kK, any_of(0, 0));
  b = random_matrix(kK, kN, any_of(0, 0));
  const Matrix clean = multiply(a, b);
  for (std::size_t k = 0; k < kK; ++k) a[k] = std::copysign(INFINITY, b[k * kN]);
  a[kK + 3] = -INFINITY;
  b[(3 * kN) + 1] = INFINITY;
  b[(3 * kN) + 2] = 0x1p-140F;
  b[(3 * kN) + 3] = -0x1p110F;
  expect_accurate(a, b);
  const Matrix special = multiply(a, b);
  for (std::size_t i = 2 * kN; i < special.size(); ++i) ASSERT_TRUE(i % kN < 4 || special[i] == clean[i]) << i;
}

TEST_P(SplitGemm, LowerPrecisionsKeepTheirBitsAndTheSpecialValues) {
  Matrix a = random_matrix(kM, kK, [](std::size_t row, std::size_t) { return (9 * static_cast<int>(row)) - 110; });
  a[0] = NAN;
  Matrix identity(kK * kN);
  for (std::size_t i = 0; i < kN; ++i) identity[(i * kN) + i] = 1;
  for (const auto& [precision, roundoff] : {std::pair(Precision::high, 0x1p-16), {Precision::medium, 0x1p-8}}) {
    compile(precision);
    const Matrix c = multiply(a, identity);
    EXPECT_TRUE(std::ranges::all_of(std::span(c).first(kN), [](float each) { return std::isnan(each); }));
    double worst = 0;
    for (std::size_t i = kN; i < c.size(); ++i)
      worst = std::max(worst, std::abs((c[i] / static_cast<double>(a[(i / kN * kK) + (i % kN)])) - 1));
    EXPECT_LE(worst, roundoff);
    EXPECT_GT(worst, roundoff / 16) << "it should have taken fewer terms";
  }
}

TEST(SplitConv, HasTheSpecialValuesOfPlainArithmetic) {
  const std::shared_ptr<Engine> engine = Engine::open(0);
  const TemplateLibrary library;
  const Call call = parse_problem("conv:in_channels=5,out_channels=9,input=6x6,kernel=3,padding=1")->dense_call();
  const SearchSpace space(library, engine->info(), call);
  if (std::ranges::count(space.templates(), &library.find("conv/split")) == 0)
    GTEST_SKIP() << "the device has no bf16 matrices";
  std::vector<Buffer> buffers;
  for (const Operand& operand : call.operands) {
    Matrix values(operand.elements());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 7) - 2;
    if (values.size() > 100) values[7] = INFINITY;
    if (values.size() > 100) values[100] = NAN;
    buffers.push_back(engine->allocate(operand.bytes));
    engine->upload(buffers.back(), values.data(), operand.bytes);
  }
  const auto output =
      static_cast<std::size_t>(std::ranges::find_if(call.operands, &Operand::is_output) - call.operands.begin());
  const auto results_of = [&](const Config& config) {
    const auto executable = engine->prepare(space, config);
    engine->run(*executable, std::vector<Span>(buffers.begin(), buffers.end()), executable->default_scalars());
    Matrix results(call.operands[output].elements());
    engine->download(results.data(), buffers[output], call.operands[output].bytes);
    std::ranges::replace_if(results, [](float each) { return std::isnan(each); }, 0.5F);  // the others are whole
    return results;
  };
  const MatrixShape unit = engine->info().matrices.front();
  const std::vector<Config> presets = space.presets();
  const auto plain = std::ranges::find(presets, &library.find("conv/tiled"), &Config::kernel);
  ASSERT_NE(plain, presets.end());
  const Matrix expected = results_of(*plain);
  EXPECT_GT(std::ranges::count(expected, -INFINITY), 0);
  for (const char* kernel : {"conv/split:", "conv/sliced:CHAINS=1,"}) {
    const std::string config = fmt::format("{}SUBGROUP={},FM={},FN={},FK={},FRAGMENTS_M=1,FRAGMENTS_N=1", kernel,
                                           engine->info().subgroup_size, unit.m, unit.n, unit.k);
    EXPECT_EQ(results_of(library.parse_config(config)), expected) << config;
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, SplitGemm,
                         testing::Values("gemm/split:CHAINS=1", "gemm/split:CHAINS=1,SPLIT_K=2",
                                         "gemm/staged_split:SUBSTEPS=2", "gemm/staged_split:SUBGROUPS_K=2"));

}  // namespace
}  // namespace vktune::test

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/helpers/gemm_case.hpp"
#include "tests/templates/run_formula.hpp"

namespace vktune::test {
namespace {

class Numerics : public testing::Test {
 protected:
  /// With `bare`, the kernels are built as for a device with only the baseline and 16-bit storage.
  SearchSpace space(const GemmCase& test, bool bare = false) {
    bare_device.features = {.storage16 = true, .preserve_nan = engine->info().features.preserve_nan};
    return {library, bare ? bare_device : engine->info(), test.call()};
  }

  /// Runs a small preset of each template that takes the call.
  void expect_right_in_each_template(GemmCase& test) {
    const SearchSpace choices = space(test);
    std::vector<Config> presets = choices.presets();
    std::ranges::reverse(presets);
    for (const Template* kernel : choices.templates()) {
      const auto config = std::ranges::find(presets, kernel, &Config::kernel);
      ASSERT_NE(config, presets.end()) << kernel->name;
      test.run(choices, *config);
      EXPECT_TRUE(test.check()) << config->text();
    }
  }

  /// C = activation(C), on the given values.
  std::vector<float> through_epilogue(const std::vector<float>& values, Gemm gemm, bool bare = false) {
    gemm.m = 1;
    gemm.n = std::ssize(values);
    GemmCase test(engine, gemm);
    for (std::int64_t i = 0; i < gemm.n; ++i) test.set(2, i, values[static_cast<std::size_t>(i)]);
    const SearchSpace choices = space(test, bare);
    test.run(choices, library.parse_config("gemm/tiled:BM=16,BN=32"));
    EXPECT_TRUE(test.check()) << describe(gemm);
    std::vector<float> results;
    for (const std::uint32_t bits : test.result_bits()) results.push_back(decode(gemm.dtype, bits));
    const std::ptrdiff_t margin = (std::ssize(results) - gemm.n) / 2;
    return {results.begin() + margin, results.end() - margin};
  }

  std::shared_ptr<Engine> engine = Engine::open(0);
  TemplateLibrary library;
  DeviceInfo bare_device = engine->info();
};

TEST_F(Numerics, HalvesAccumulateInF32AndSpecialValuesStayInTheirRows) {
  for (const bool trans_b : {false, true}) {
    GemmCase test(engine, {.m = 4, .n = 8, .k = 3, .dtype = DType::f16, .trans_b = trans_b, .lda = 8, .ldb = 8});
    for (std::int64_t i = 0; i < 3; ++i) {
      test.set(0, i, i < 2 ? 256 : -256);
      test.set(1, trans_b ? i : 8 * i, 200);
    }
    test.set(0, 8, NAN);
    test.set(0, 18, INFINITY);
    test.set(1, 9, 0);
    expect_right_in_each_template(test);
    const std::vector<std::uint32_t> bits = test.result_bits();
    EXPECT_EQ(std::ranges::count(bits, encode(DType::f16, 51200)), 1);
  }
}

TEST_F(Numerics, ActivationsKeepNanAndDoNotOverflow) {
  const std::vector<float> values = {20.625F, -13.24F, NAN, 1e30F, -1e30F, 100, -100, 0, 1e-6F, 0.24F, -0.26F, 1, -3};
  for (int index = 1; index <= 6; ++index) {
    const auto activation = static_cast<Activation>(index);
    const std::vector<float> results = through_epilogue(values, {.beta = 1, .activation = activation});
    EXPECT_TRUE(std::isnan(results[2]));
    if (activation == Activation::gelu_tanh) {
      EXPECT_EQ(results[0], 20.625F);
      EXPECT_NEAR(results[1], 0, 1e-30);
    }
    if (activation == Activation::tanh) {
      EXPECT_FLOAT_EQ(results[8], 1e-6F);
    }
  }
}

TEST_F(Numerics, TheGeluOfAProductHasTheOperatorsBitsAndAnAccurateTail) {
  std::vector<float> values;
  for (int i = -128; i < 64; ++i) values.push_back((static_cast<float>(i) / 10) + 0.013F);
  const std::vector<float> results = through_epilogue(values, {.beta = 1, .activation = Activation::gelu});
  const Column expected = run_formula(Device(), "gelu", DType::f32, {Column(values.begin(), values.end())}).at(0);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double x = values[i];
    EXPECT_EQ(results[i], to_double(expected[i])) << x;
    EXPECT_NEAR(results[i] / (x * std::erfc(-x * std::sqrt(0.5)) / 2), 1, 0x1p-21 * (1 + (x * x))) << x;
  }
}

TEST_F(Numerics, StoresRoundToNearestEven) {
  // Times 1.5, the odd ones land halfway between two halves.
  for (const bool bare : {false, true}) {
    EXPECT_EQ(through_epilogue({1365, 1366, 1367, 1369, 1370, -1370, 43648, 0x1p-24F, 0x3p-24F},
                               {.dtype = DType::f16, .beta = 1.5F}, bare),
              (std::vector<float>{2048, 2048, 2050, 2054, 2056, -2056, 65472, 0x2p-24F, 0x4p-24F}));
  }
  EXPECT_EQ(through_epilogue({171, 174, 178, -178}, {.dtype = DType::bf16, .beta = 1.5F}),
            (std::vector<float>{256, 260, 268, -268}));
}

TEST_F(Numerics, PortableKernelsNeedNoOptionalFeature) {
  for (const bool trans_b : {false, true}) {
    GemmCase test(engine, {.m = 3, .n = 37, .k = 70, .batch = 2, .dtype = DType::f16, .trans_b = trans_b, .beta = 1},
                  {1, 0, 3, 0});
    const SearchSpace choices = space(test, /*bare=*/true);
    for (const char* config :
         {trans_b ? "gemm/dot:SPLIT_K=2,LANES=4" : "gemm/axpy:VECTOR=8,ROWS=2", "gemm/tiled:BM=16,BN=32"}) {
      test.run(choices, library.parse_config(config));
      EXPECT_TRUE(test.check()) << config;
    }
  }
}

}  // namespace
}  // namespace vktune::test

// A result's error may depend only on the inputs in its own window.

#include <gtest/gtest.h>

#include <set>

#include <cmath>

#include "generator/workload.hpp"
#include "runtime/verification/fixture.hpp"
#include "tests/helpers/overlay.hpp"
#include "tests/helpers/tensors.hpp"

namespace vktune::test {
namespace {

class WithOutliers : public TensorTest {
 protected:
  /// Of the template's first preset, or else of the default config.
  Trial verify(const TemplateLibrary& templates, const std::string& key, const std::string& name = "",
               const FixtureOptions& options = {.is_timed = false}) const {
    const ProblemPtr problem = parse_problem(key);
    const SearchSpace space(templates, engine()->info(), problem->dense_call());
    const Config config = name.empty() ? space.default_config() : preset_of(space, name);
    return Fixture(engine(), templates, *problem, options).verify(*engine()->prepare(space, config));
  }

  static Config preset_of(const SearchSpace& space, const std::string& name) {
    const std::vector<Config> presets = space.presets();
    const auto found = std::ranges::find(presets, name, [](const Config& each) { return each.kernel->name; });
    return presets.at(static_cast<std::size_t>(found - presets.begin()));
  }

  /// The embedded templates, with one edit.
  TemplateLibrary edited(const std::string& path, const std::string& from, const std::string& to) const {
    return TemplateLibrary(write_overlay(scratch, path, from, to));
  }

  void expect_only_outliers_expose(const TemplateLibrary& templates, const std::string& key,
                                   const std::string& name) const {
    EXPECT_EQ(verify(templates, key, name, {.is_timed = false, .has_outliers = false}).message, "") << key;
    EXPECT_TRUE(has(verify(templates, key, name).message, {"with outliers"})) << key;
  }

  Scratch scratch;
  std::string layer = "conv:in_channels=128,out_channels=16,input=[12,12],kernel=3,padding=1";
};

TEST_F(WithOutliers, WinogradsLargeTilesFailAndItsSmallOnesPass) {
  const TemplateLibrary unguarded = edited("conv/winograd4.json", "precision != HIGHEST", "1");
  for (const char* rest : {"", ",dtype=f16", ",dtype=bf16,layout=nhwc"}) {
    expect_only_outliers_expose(unguarded, layer + rest, "conv/winograd4");
    EXPECT_EQ(verify(library(), layer + rest, "conv/winograd2").message, "");
  }
  EXPECT_EQ(verify(library(), layer + ",precision=high", "conv/winograd4").message, "");
}

TEST_F(WithOutliers, AProductMustKeepTinyAndHugeInputs) {
  scratch.write("gemm/toy.json", R"json({"family": "gemm", "presets": [{}], "passes": [
      {"shader": "gemm/toy.comp", "groups": "m * n", "reads": {"a": "a", "b": "b"}, "writes": {"c": "c"}}]})json");
  for (const char* term : {"(abs(a) < 1e-8 ? 0 : a) * b", "a * clamp(b, -65504, 65504)", "(a + below - below) * b"}) {
    scratch.write("gemm/toy.comp", fmt::format(R"(#include "common/prelude.glsl"
#include "common/chunk.glsl"
layout(push_constant) uniform Arguments {{ Address a, b, c; uint m, n, k; }} args;
void main() {{
  const uint row = gl_WorkGroupID.x / args.n, column = gl_WorkGroupID.x % args.n;
  precise float sum = 0;
  for (uint i = 0; i < args.k; ++i) {{
    const float a = load_element(args.a, row * args.k + i, F32), b = load_element(args.b, i * args.n + column, F32);
    const float below = load_element(args.a, (row + 1) % args.m * args.k + i, F32);
    sum += {};
  }}
  store_bits(args.c, gl_WorkGroupID.x, floatBitsToUint(sum), F32);
}})",
                                               term));
    SCOPED_TRACE(term);
    expect_only_outliers_expose(TemplateLibrary(scratch.path()), "gemm:m=20,n=12,k=64", "gemm/toy");
  }
}

/// Each once failed a right kernel: by keys that tie at a query's outlier, and by a value that equals the output.
TEST_F(WithOutliers, AnAttentionsInputsLeaveNoResultToChance) {
  const ProblemPtr forward = parse_problem("attention:batch=2,heads=2,q_len=1,kv_len=256,head_dim=64,dtype=bf16");
  EXPECT_LT(forward->outliers().later_size * 0x1p-24, forward->tolerance(0, DType::bf16).absolute)
      << "the rounding of a score";
  for (const std::string dtype : {"f32", "bf16"}) {
    const Call call =
        parse_problem("attention:pass=backward,heads=1,q_len=24,kv_len=58,head_dim=128,dtype=" + dtype)->dense_call();
    const auto values_of = [&](const char* name) {
      std::set<double> values;
      const Operand& input = *std::ranges::find(call.operands, name, &Operand::name);
      for (std::uint64_t i = 0; i < input.elements(); ++i) values.insert(random_input(input, 1, i));
      return values;
    };
    const std::set<double> outputs = values_of("o");
    EXPECT_GT(outputs.size(), 100);
    for (const double value : values_of("v")) ASSERT_FALSE(outputs.contains(value)) << value;
  }
}

TEST_F(WithOutliers, AVarianceKeepsItsDigitsWhereAThreadBeginsOnTheOutlier) {
  const ProblemPtr problem = parse_problem("reduce:kind=var_mean,shape=3143x1024,axes=1");
  const SearchSpace space(library(), engine()->info(), problem->dense_call());
  const Config config = library().parse_config("reduce/rows:VECTOR=2,THREADS=128,LANES=32,ITEMS=0");
  EXPECT_EQ(
      Fixture(engine(), library(), *problem, {.is_timed = false}).verify(*engine()->prepare(space, config)).message,
      "");
}

TEST_F(WithOutliers, AStoredWinnerWithLargeTilesRunsOnlyAtALowerPrecision) {
  TestTensor x = make(DType::f32, {1, 16, 12, 12});
  TestTensor weight = make(DType::f32, {16, 16, 3, 3});
  const TestTensor y = make(DType::f32, {1, 16, 10, 10});
  Convolution convolution{.input = x, .weight = weight, .output = y, .precision = Precision::high};
  const std::string config =
      preset_of(SearchSpace(library(), engine()->info(), call_of(convolution)), "conv/winograd4").text();
  EXPECT_TRUE(has(call_of(convolution).problem->key(), {"precision=high"}));
  const Call lower = call_of(convolution);
  convolution.precision = Precision::highest;
  const auto winner_of = [&](const Call& call) {
    return Winner{.device = engine()->info().identity, .problem = call.problem->key(), .config = config, .time_ns = 1};
  };
  Dispatcher dispatcher(engine(), {.winners = {winner_of(lower), winner_of(call_of(convolution))}});
  EXPECT_EQ(dispatcher.explain(lower).config, config);

  const auto results_with = [&](double outlier) {
    Dice dice(1);
    x.fill([&](std::size_t i) { return i == (5 * 12) + 5 ? outlier : dice.uniform(-1, 1); });
    weight.fill([&](std::size_t) { return dice.uniform(-1, 1); });
    detail::Entry<Convolution>::run(dispatcher, convolution);
    return y.read();
  };
  const Values usual = results_with(0);
  const Values disturbed = results_with(1e6);
  for (std::size_t i = 0; i < usual.size(); ++i) {
    const auto is_near = [](std::size_t position) { return position >= 3 && position <= 5; };
    if (is_near(i % 10) && is_near(i / 10 % 10)) continue;
    ASSERT_NEAR(disturbed[i], usual[i], 1e-4) << i;
  }
}

class DefaultWithOutliers : public WithOutliers, public testing::WithParamInterface<const char*> {};

TEST_P(DefaultWithOutliers, Passes) {
  for (const char* dtype : {"f32", "f16", "bf16"}) {
    const std::string key = fmt::format("{},dtype={}", GetParam(), dtype);
    EXPECT_FALSE(parse_problem(key)->outliers().operands.empty());
    EXPECT_EQ(verify(library(), key).message, "") << key;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Templates, DefaultWithOutliers,
    testing::Values("gemm:m=1,n=1,k=1", "gemm:m=33,n=70,k=300,trans_b=1",
                    "conv:in_channels=8,out_channels=12,input=[9,7],kernel=3,stride=2,pass=backward_data",
                    "conv:batch=2,in_channels=8,out_channels=12,input=[9,7],kernel=3,padding=1,pass=backward_weight",
                    "attention:heads=2,q_len=40,kv_len=50,head_dim=16,causal=1",
                    "attention:heads=2,q_len=40,kv_len=50,head_dim=16,causal=1,pass=backward",
                    "reduce:kind=softmax,shape=[9,300],axes=[1]", "reduce:kind=cumsum,shape=[9,300],axes=[1]",
                    "reduce:kind=layer_norm,shape=[9,300],axes=[1]"),
    [](const auto& each) { return std::to_string(each.index); });

}  // namespace
}  // namespace vktune::test

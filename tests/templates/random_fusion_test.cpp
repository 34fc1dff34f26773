// Fused and pairwise problems on seeded random configs, verified as the tuner verifies them.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "generator/workload.hpp"
#include "ops/pairwise/pairwise_call.hpp"
#include "runtime/verification/fixture.hpp"
#include "tests/helpers/tensors.hpp"

namespace vktune::test {
namespace {

ProblemPtr problem_of(const Json& entry) {
  return parse_workload(Json{{"problems", {entry}}}.dump(), "test", {DType::f32}).entries.front().problem;
}

class Verified : public TensorTest {
 protected:
  Trial trial(Fixture& fixture, const Call& call, const Config& config) const {
    return fixture.verify(*engine()->prepare(SearchSpace(library(), engine()->info(), call), config));
  }

  /// A config of each template that takes the problem.
  void expect_right(Dice& dice, const Json& entry) const {
    const ProblemPtr problem = problem_of(entry);
    Fixture fixture(engine(), library(), *problem);
    const SearchSpace space(library(), engine()->info(), problem->dense_call());
    std::vector configs = {space.default_config()};
    for (const Template* kernel : space.templates()) {
      if (space.find_next(*kernel, Admit::worthwhile))
        configs.push_back(random_config(dice, space.call(), kernel->name));
    }
    for (const Config& config : configs) {
      const Trial result = trial(fixture, space.call(), config);
      EXPECT_EQ(result.outcome, Outcome::ok) << config.text() << " on " << entry.dump() << ": " << result.message;
    }
  }
};

class RandomPairwise : public Verified, public testing::WithParamInterface<std::string> {};

TEST_P(RandomPairwise, MatchesTheReference) {
  Dice dice(GetParam().size() + static_cast<unsigned char>(GetParam()[1]));
  const bool has_k = GetParam() == "smallest" || GetParam().starts_with("largest");
  const bool is_ranked = has_k || GetParam().starts_with("arg");
  for (std::uint64_t round = 0; round < 2 * rounds(); ++round) {
    const char* const real = dice.one_in(4) ? "f64" : "f32";
    const std::int64_t n = dice.pick({2, 33, 257, 1000});
    expect_right(dice, {{"op", "pairwise"},
                        {"kind", GetParam()},
                        {"batch", dice.between(1, 3)},
                        {"m", dice.between(1, 300)},
                        {"n", n},
                        {"k", has_k ? dice.between(1, std::min<std::int64_t>(n, 9)) : 1},
                        {"formula", fmt::format("(a, b, c, d, e, f, g) t = sin(a * b) + (c ? d : e) * f - g; t{}",
                                                is_ranked ? "" : ", t * a")},
                        {"operands", fmt::format("{0}[0] f16[1] bool[1] f32[1] i32[0] bf16[1] {0}[1] -> {0} -> {1} {0}",
                                                 real, is_ranked ? "i64" : real)}});
  }
}

INSTANTIATE_TEST_SUITE_P(Templates, RandomPairwise, testing::ValuesIn(pairwise_kind_names()),
                         [](const auto& each) { return each.param; });

class RandomFusion : public Verified, public testing::WithParamInterface<const char*> {};

TEST_P(RandomFusion, MatchesTheKernelsOneAfterTheOther) {
  Dice dice(std::string_view(GetParam()).size());
  for (std::uint64_t round = 0; round < rounds(); ++round) expect_right(dice, Json::parse(GetParam()));
}

constexpr auto kFused = std::to_array<const char*>({
    R"json({"op": "gemm", "m": 40, "n": 56, "k": 200, "dtype": "f16", "walk": [40, 56],
        "formula": "(c, bias, keep) h = c + bias; h, gelu(h) * keep", "operands": "f32[1] bool[0,1] -> f32 -> f16 f32"})json",
    R"json({"op": "gemm", "m": 3, "n": 37, "k": 90, "batch": 2, "trans_b": true, "walk": [6, 37],
        "formula": "(c, scale) c > scale, c * scale", "operands": "bf16[0] -> f32 -> bool f32"})json",
    R"json({"op": "conv", "batch": 2, "in_channels": 8, "out_channels": 12, "input": [9, 9], "kernel": 3, "padding": 1,
        "walk": [2, 12, 81], "formula": "(c, s, r) relu(c * s + r)", "operands": "f32[1] f32[0,1,2] -> f32 -> f32"})json",
    R"json({"op": "conv", "pass": "backward_data", "in_channels": 16, "out_channels": 16, "input": [8, 8], "kernel": 3,
        "stride": 2, "layout": "nhwc", "dtype": "f16", "walk": [1024], "formula": "(c, y) y > 1 ? c : 0",
        "operands": "f16[0] -> f32 -> f16"})json",
    R"json({"op": "reduce", "kind": "layer_norm", "shape": [19, 75], "walk": [19, 75],
        "formula": "(a, keep, b) x = a * keep + b; x, x", "operands": "f32[0,1] bool[0,1] f32[1] -> f32 -> f32"})json",
    R"json({"op": "reduce", "kind": "sum", "shape": [300, 24], "axes": [0], "walk": [300, 24],
        "formula": "(a, b) x = a * tanh(b); x, x", "operands": "f32[1,0] f16[0] -> f32 -> bf16"})json",
    R"json({"op": "pointwise", "kind": "add", "shape": [40, 33], "layout": "transposed", "walk": [40, 33],
        "formula": "(a, b) a * b, a < b", "operands": "i64[0,1] i32[1,0] -> i64 -> i64 bool"})json",
});

INSTANTIATE_TEST_SUITE_P(Templates, RandomFusion, testing::ValuesIn(kFused));

TEST_F(Verified, ADistanceOfZeroIsRight) {
  Dice dice(1);
  expect_right(dice, Json::parse(R"json({"op": "pairwise", "kind": "min", "m": 20, "n": 99, "formula": "mse_loss",
                                         "operands": "f32[0] f32[1] -> f32 -> f32"})json"));
}

TEST_F(Verified, AKernelOfAnotherFormulaIsWrong) {
  const Json pairwise = Json::parse(R"json({"op": "pairwise", "m": 20, "n": 500, "formula": "(a, b) exp(-a * b)",
                                        "operands": "f32[0] f32[1] -> f32 -> f32"})json");
  for (Json entry : {pairwise, Json::parse(kFused[5])}) {
    const ProblemPtr problem = problem_of(entry);
    Fixture fixture(engine(), library(), *problem);
    entry["formula"] =
        entry["formula"].get<std::string>().replace(entry["formula"].get<std::string>().find('*'), 1, "* 1.002 *");
    const SearchSpace other(library(), engine()->info(), problem_of(entry)->dense_call());
    EXPECT_NE(other.call().problem->key(), problem->key());
    EXPECT_EQ(trial(fixture, other.call(), other.default_config()).outcome, Outcome::wrong);
  }
}

}  // namespace
}  // namespace vktune::test

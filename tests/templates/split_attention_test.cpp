// attention/split must be as good as f32 arithmetic, whatever the magnitudes.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/helpers/attention_case.hpp"

namespace vktune::test {
namespace {

using enum AttentionLayout::Slot;

/// The parameter is whether the pass is the backward one.
class SplitAttention : public TensorTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    const SearchSpace space(library(), engine()->info(), attention_problem(shape)->dense_call());
    if (std::ranges::count(space.templates(), &library().find("attention/split")) == 0)
      GTEST_SKIP() << "the device has no bf16 matrices";
  }

  AttentionCase make_case() { return {engine(), dice, {.shape = shape}}; }

  /// By a power of two that runs from the first column's to the last's.
  void scale_columns(TestTensor& tensor, int first, int last) const {
    const Values values = tensor.read();
    const auto columns = static_cast<int>(width);
    tensor.fill([&](std::size_t i) {
      return std::ldexp(values[i], first + ((last - first) * (static_cast<int>(i) % columns) / (columns - 1)));
    });
  }

  void set(TestTensor& tensor, std::int64_t row, std::int64_t column, double element) const {
    const Values values = tensor.read();
    tensor.fill([&](std::size_t i) { return std::cmp_equal(i, (row * width) + column) ? element : values[i]; });
  }

  Values results_of(const AttentionCase& test, const std::string& config) const {
    if (GetParam()) run(test.backward(), config);
    if (!GetParam()) run(test.forward(), config);
    return test.results(GetParam());
  }

  /// Expects the infinities, the NaNs and about the error of the kernel that repairs. Returns the share of the results
  /// that have its very bits.
  double compare_with_tiled(AttentionCase& test) const {
    const DeviceInfo& device = engine()->info();
    const MatrixShape unit = device.matrices.front();
    if (GetParam()) test.fake_forward();
    const Values split = results_of(
        test, fmt::format("attention/split:SUBGROUP={},FM={},FN={},FK={},SUBGROUPS=2,FRAGMENTS_N={},DIRECT={:d}",
                          device.subgroup_size, unit.m, unit.n, unit.k, unit.k / unit.n,
                          device.features.cooperative_matrix2));
    const double split_error = test.error(GetParam());
    const Call call = GetParam() ? call_of(test.backward()) : call_of(test.forward());
    const Values tiled =
        results_of(test, SearchSpace(library(), device, *call.parts.at("repair")).default_config().text());
    EXPECT_LE(split_error, 1.5 * test.error(GetParam()));
    double same = 0;
    int wrong = 0;
    for (std::size_t i = 0; i < split.size(); ++i) {
      const bool is_same = are_close({split[i]}, {tiled[i]});
      if (!is_same && !std::isfinite(split[i] - tiled[i])) ++wrong;
      same += is_same ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0) << "infinities or NaNs differ";
    return same / static_cast<double>(split.size());
  }

  const std::int64_t width = engine()->info().kind == DeviceKind::cpu ? 8 : 64;
  const AttentionShape shape{
      .heads = 2, .kv_heads = 2, .q_len = 70, .kv_len = 45, .head_dim = width, .value_dim = width};
  Dice dice{11};
};

TEST_P(SplitAttention, KeepsEveryMagnitudeAndTheSpecialValues) {
  AttentionCase plain = make_case();
  EXPECT_LT(compare_with_tiled(plain), 0.6) << "the matrix units should have given the results";

  // Every product counts, though one factor is tiny and the other huge.
  for (const int reach : {60, 118}) {
    AttentionCase ramps = make_case();
    scale_columns(ramps.tensor(query), -reach, reach);
    scale_columns(ramps.tensor(key), reach, -reach);
    EXPECT_EQ(compare_with_tiled(ramps) == 1, reach > 105);
  }

  AttentionCase tiny = make_case();
  scale_columns(tiny.tensor(GetParam() ? grad_output : value), -112, -112);
  EXPECT_LT(compare_with_tiled(tiny), 0.6);

  // In the second head alone. An infinite key hides itself from the queries of one sign.
  for (const auto& [slot, element] : {std::pair<AttentionCase::Slot, double>(key, INFINITY),
                                      {key, -0x1p100},
                                      {query, NAN},
                                      {value, -INFINITY},
                                      {value, 0x1p120}}) {
    AttentionCase special = make_case();
    set(special.tensor(slot), 80, 3, element);
    EXPECT_LT(compare_with_tiled(special), 0.9);
  }

  // Scores that are all far below zero still have a maximum.
  AttentionCase negative = make_case();
  negative.tensor(key).fill([&](std::size_t) { return dice.uniform(1, 2); });
  set(negative.tensor(query), 5, 0, -0x1p90);
  if (!GetParam()) compare_with_tiled(negative);
}

INSTANTIATE_TEST_SUITE_P(Passes, SplitAttention, testing::Bool());

}  // namespace
}  // namespace vktune::test

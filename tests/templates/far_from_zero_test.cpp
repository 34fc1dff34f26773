// Variances, norms and their gradients on data whose mean is a million times their spread, on each way of walking a
// row.

#include <gtest/gtest.h>

#include <cmath>

#include "tests/helpers/tensors.hpp"

namespace vktune::test {
namespace {

struct RowWalk {
  const char* name;
  const char* config;
  DType dtype = DType::f32;
};

constexpr auto kRowWalks = std::to_array<RowWalk>({
    {"fused", "reduce/rows:VECTOR=2,THREADS=64,LANES=64,ITEMS=0,FUSE=1"},
    {"tiles", "reduce/rows:VECTOR=2,THREADS=32,LANES=4,ITEMS=1", DType::f64},
    {"split", "reduce/rows:THREADS=32,LANES=16,ITEMS=2,SPLIT=4"},
    {"columns", "reduce/columns:THREADS=32,LANES=4,ITEMS=2,SPLIT=3,ARRIVE=1"},
});

/// Five rows of 7 channels of 32 pixels, and what the definitions make of them.
class FarFromZero : public TensorTest, public testing::WithParamInterface<RowWalk> {
 protected:
  static constexpr std::int64_t kCount = 5;
  static constexpr std::int64_t kChannels = 7;
  static constexpr std::int64_t kPixels = 32;
  static constexpr std::size_t kRow = kChannels * kPixels;

  FarFromZero() {
    Dice dice(3);
    input.fill([&](std::size_t i) { return centre_of(i / kRow) + dice.uniform(-2, 2); });
    grad.fill([&](std::size_t) { return dice.uniform(0, 2); });
    const Values x = input.read();
    const Values dy = grad.read();
    for (std::size_t row = 0; row < kCount; ++row) {
      const auto average = [&](const auto& term) {
        double sum = 0;
        for (std::size_t i = row * kRow; i < (row + 1) * kRow; ++i) sum += term(i);
        return sum / kRow;
      };
      const double offset = average([&](std::size_t i) { return x[i] - centre_of(row); });
      const auto deviation = [&](std::size_t i) { return (x[i] - centre_of(row)) - offset; };
      means.push_back(centre_of(row) + offset);
      variances.push_back(average([&](std::size_t i) { return deviation(i) * deviation(i); }));
      const double rstd = 1 / std::sqrt(variances.back());
      const double through_mean = average([&](std::size_t i) { return dy[i]; });
      const double through_rstd = average([&](std::size_t i) { return dy[i] * deviation(i) * rstd; });
      for (std::size_t i = row * kRow; i < (row + 1) * kRow; ++i) {
        normalised.push_back(deviation(i) * rstd);
        of_input.push_back((dy[i] - through_mean - (normalised[i] * through_rstd)) * rstd);
        weight_terms.push_back(dy[i] * normalised[i]);
      }
    }
  }

  double centre_of(std::size_t row) const { return (dtype == DType::f32 ? 1e6 : 1e14) * (row % 2 == 0 ? 1 : -3); }

  TestTensor rows() const {
    View view = View::dense(dtype, {kCount, kChannels, kPixels});
    if (std::string_view(GetParam().name) == "columns") view.strides = {1, kPixels * kCount, kCount};
    return {engine(), view};
  }

  /// Element i belongs to the weight i / `run` % `weights`.
  void expect_right(Normalization forward, std::size_t run_length, std::int64_t weights) const {
    // A batch norm's rows are its second axis.
    const auto as_given = [&](Tensor tensor) {
      if (forward.kind != "batch_norm") return tensor;
      std::swap(tensor.shape[0], tensor.shape[1]);
      std::swap(tensor.strides[0], tensor.strides[1]);
      return tensor;
    };
    const TestTensor output = rows();
    const TestTensor mean = make(dtype, {kCount});
    const TestTensor rstd = make(dtype, {kCount});
    const TestTensor grad_weight = make(dtype, {weights});
    forward.input = as_given(input);
    forward.output = as_given(output);
    forward.mean = mean;
    forward.rstd = rstd;
    forward.epsilon = 0;
    run(forward, GetParam().config);
    EXPECT_TRUE(are_close(output.read(), normalised, {.absolute = 32 * unit})) << forward.kind;

    // Over the gradient, which the pass for the weights must still see.
    TestTensor gradient = rows();
    gradient.fill([dy = grad.read()](std::size_t i) { return dy[i]; });
    run(NormalizationBackward{.kind = forward.kind,
                              .input = forward.input,
                              .grad_output = as_given(gradient),
                              .axes = forward.axes,
                              .mean = mean,
                              .rstd = rstd,
                              .grad_input = as_given(gradient),
                              .grad_weight = grad_weight},
        GetParam().config);
    EXPECT_TRUE(are_close(gradient.read(), of_input, {.absolute = 32 * unit})) << forward.kind;
    Values of_weight(static_cast<std::size_t>(weights));
    for (std::size_t i = 0; i < weight_terms.size(); ++i)
      of_weight[i / run_length % of_weight.size()] += weight_terms[i];
    EXPECT_TRUE(are_close(grad_weight.read(), of_weight, {.absolute = 1024 * unit})) << forward.kind;
  }

  const DType dtype = GetParam().dtype;
  const double unit = dtype == DType::f32 ? 0x1p-24 : 0x1p-52;  // the expected values have f64's error too
  TestTensor input = rows();
  TestTensor grad = rows();
  Values means, variances, normalised, of_input, weight_terms;
};

TEST_P(FarFromZero, VarianceAndMean) {
  const TestTensor variance = make(dtype, {kCount});
  const TestTensor mean = make(dtype, {kCount});
  run(
      Reduction{
          .kind = "var_mean", .input = input, .axes = {1, 2}, .output = variance, .second = mean, .correction = 0},
      GetParam().config);
  EXPECT_TRUE(are_close(variance.read(), variances, {.relative = 16 * unit}));
  EXPECT_TRUE(are_close(mean.read(), means, {.relative = unit}));
}

TEST_P(FarFromZero, NormsAndTheirGradients) {
  expect_right({.kind = "layer_norm", .axes = {1, 2}}, 1, kRow);
  expect_right({.kind = "group_norm"}, kPixels, kChannels);
  expect_right({.kind = "batch_norm"}, kRow, kCount);
}

INSTANTIATE_TEST_SUITE_P(Templates, FarFromZero, testing::ValuesIn(kRowWalks),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace vktune::test

// Special values and degenerate sizes, on each way of walking a row. The expected results are PyTorch's.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "support/number.hpp"
#include "tests/helpers/tensors.hpp"

namespace vktune::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr Tolerance kRounding{.absolute = 1e-6, .relative = 1e-5};
constexpr std::int64_t kLength = 203;  // odd, and longer than a tile of the split walks

struct Walk {
  const char* name;
  bool is_columns;
  const char* parameters;
};

constexpr std::array<Walk, 4> kWalks = {{
    {"subgroup", false, "VECTOR=4,THREADS=32,LANES=8,ITEMS=2"},
    {"workgroup", false, "VECTOR=2,THREADS=128,LANES=128,ITEMS=0"},
    {"split", false, "THREADS=32,LANES=16,ITEMS=2,SPLIT=4"},
    {"columns", true, "THREADS=32,LANES=4,ITEMS=2,SPLIT=3"},
}};

/// A row of one value, but for some elements.
Values row(double rest, std::initializer_list<std::pair<std::size_t, double>> others = {}) {
  Values values(kLength, rest);
  for (const auto& [at, value] : others) values[at] = value;
  return values;
}

class ReduceEdges : public TensorTest, public testing::WithParamInterface<Walk> {
 protected:
  TestTensor matrix(std::size_t rows, DType dtype = DType::f32) const {
    View view = View::dense(dtype, {static_cast<std::int64_t>(rows), kLength});
    if (GetParam().is_columns) view.strides = {1, view.shape[0]};
    return {engine(), view};
  }

  TestTensor matrix(const std::vector<Values>& rows) const {
    TestTensor tensor = matrix(rows.size());
    tensor.fill([&](std::size_t i) { return rows[i / kLength][i % kLength]; });
    return tensor;
  }

  static std::string config(const std::string& prefix = "") {
    return "reduce/" + prefix + (GetParam().is_columns ? "columns:" : "rows:") + GetParam().parameters;
  }

  Values reduce(const char* kind, const std::vector<Values>& rows, DType result = DType::f32) const {
    const TestTensor input = matrix(rows);
    const TestTensor output = make(result, {std::ssize(rows)});
    run(Reduction{.kind = kind, .input = input, .axes = {1}, .output = output}, config());
    return output.read();
  }

  Values normalize(const char* kind, const std::vector<Values>& rows) const {
    const TestTensor input = matrix(rows);
    const TestTensor output = matrix(rows.size());
    run(Normalization{.kind = kind, .input = input, .output = output}, config());
    return output.read();
  }
};

Values joined(const std::vector<Values>& rows) {
  Values all;
  for (const Values& each : rows) all.insert(all.end(), each.begin(), each.end());
  return all;
}

TEST_P(ReduceEdges, NanAndInfinitiesPropagate) {
  const std::vector rows = {row(1, {{0, kNan}}),  row(1, {{202, kNan}}),
                            row(1, {{70, kInf}}), row(1, {{3, kInf}, {150, -kInf}}),
                            row(-kInf),           row(2)};
  EXPECT_TRUE(are_close(reduce("sum", rows), {kNan, kNan, kInf, kNan, -kInf, 406}));
  EXPECT_TRUE(are_close(reduce("max", rows), {kNan, kNan, kInf, kInf, -kInf, 2}));
  EXPECT_TRUE(are_close(reduce("min", rows), {kNan, kNan, 1, -kInf, -kInf, 2}));
  EXPECT_TRUE(are_close(reduce("var_mean", rows), {kNan, kNan, kNan, kNan, kNan, 0}));
  EXPECT_TRUE(are_close(reduce("logsumexp", rows), {kNan, kNan, kInf, kInf, -kInf, 2 + std::log(203)}, kRounding));
  EXPECT_TRUE(are_close(reduce("any", {row(0, {{9, kNan}}), row(0)}, DType::boolean), {1, 0}));
}

TEST_P(ReduceEdges, ArgFormsTakeTheFirstOfATieAndTheFirstNan) {
  const std::vector rows = {
      row(5),    row(0, {{130, 7}, {17, 7}, {202, 7}}), row(0, {{4, kInf}, {190, kNan}, {66, kNan}}), row(-kInf),
      row(kInf), row(0, {{201, -1}, {202, -1}})};
  EXPECT_TRUE(are_close(reduce("argmax", rows, DType::i64), {0, 17, 66, 0, 0, 0}));
  EXPECT_TRUE(are_close(reduce("argmin", rows, DType::i64), {0, 0, 66, 0, 0, 201}));
}

TEST_P(ReduceEdges, SoftmaxOfMaskedRows) {
  const std::vector rows = {row(-kInf), row(-kInf, {{200, 1e4}, {5, 1e4}}), row(0, {{7, kInf}}), row(0, {{100, kNan}}),
                            row(-3e38)};
  const Values nans = row(kNan);
  EXPECT_TRUE(are_close(normalize("softmax", rows),
                        joined({nans, row(0, {{200, 0.5}, {5, 0.5}}), nans, nans, row(1.0 / kLength)}), kRounding));
  const double half = -std::numbers::ln2;
  EXPECT_TRUE(are_close(normalize("log_softmax", rows),
                        joined({nans, row(-kInf, {{200, half}, {5, half}}), nans, nans, row(-std::log(kLength))}),
                        kRounding));
}

TEST_P(ReduceEdges, VarianceOfConstantRowsAndOfAnOutlier) {
  EXPECT_TRUE(are_close(reduce("var_mean", {row(1e30), row(0, {{0, 1e4}})}), {0, 1e8 / 203}, {.relative = 1e-5}));
  EXPECT_TRUE(are_close(normalize("layer_norm", {row(12345.678), row(-3.4e38)}), joined({row(0), row(0)})));
}

TEST_P(ReduceEdges, ScansKeepNanAndTakeTheLastOfATie) {
  const TestTensor input = matrix({row(0, {{50, 2}, {60, 2}, {150, kNan}}), row(-kInf, {{100, 0}, {101, 0}})});
  const TestTensor output = matrix(2);
  const TestTensor indices = matrix(2, DType::i32);
  const auto at = [](const TestTensor& tensor, std::initializer_list<std::size_t> positions) {
    const Values all = tensor.read();
    Values some;
    for (const std::size_t position : positions) some.push_back(all[position]);
    return some;
  };
  run(Scan{.kind = "cummax", .input = input, .output = output, .indices = indices}, config("scan_"));
  EXPECT_TRUE(are_close(at(output, {49, 55, 149, 202, kLength + 99}), {0, 2, 2, kNan, -kInf}));
  EXPECT_TRUE(are_close(at(indices, {49, 55, 149, 202, kLength + 99}), {49, 50, 60, 150, 99}));
  run(Scan{.kind = "logcumsumexp", .input = input, .output = output}, config("scan_"));
  EXPECT_TRUE(are_close(at(output, {9, 202, kLength + 99, kLength + 202}),
                        {std::numbers::ln10, kNan, -kInf, std::numbers::ln2}, kRounding));
}

INSTANTIATE_TEST_SUITE_P(Templates, ReduceEdges, testing::ValuesIn(kWalks),
                         [](const auto& each) { return each.param.name; });

using ReduceSizes = TensorTest;

TEST_F(ReduceSizes, EmptyRowsGiveTheIdentity) {
  const TestTensor input = make(DType::f32, {2, 0});
  const TestTensor output = make(DType::f32, {2});
  for (const auto& [kind, expected] : {std::pair("sum", 0.0),
                                       {"prod", 1},
                                       {"mean", kNan},
                                       {"var_mean", kNan},
                                       {"norm2", 0},
                                       {"logsumexp", -kInf},
                                       {"any", 0},
                                       {"all", 1}}) {
    run(Reduction{.kind = kind, .input = input, .axes = {1}, .output = output});
    EXPECT_TRUE(are_close(output.read(), {expected, expected})) << kind;
  }
}

TEST_F(ReduceSizes, NoRowsAreNoWorkButGradientsAreZero) {
  const TestTensor empty = make(DType::f32, {0, 3});
  const TestTensor none = make(DType::f32, {0});
  EXPECT_EQ(run(Reduction{.kind = "max", .input = empty, .axes = {1}, .output = none}), 0U);
  EXPECT_EQ(run(Scan{.input = empty, .output = empty}), 0U);
  EXPECT_EQ(run(Normalization{.input = empty, .output = empty}), 0U);
  EXPECT_EQ(run(Pointwise{.formula = "neg", .inputs = {empty}, .outputs = {empty}}), 0U);
  run(Normalization{.kind = "softmax", .input = empty, .axes = {0}, .output = empty});
  for (const char* kind : {"layer_norm", "batch_norm"}) {
    const TestTensor statistics = make(DType::f32, {kind == std::string("batch_norm") ? 3 : 0}, {1});
    const TestTensor grad_weight = make(DType::f32, {3});
    run(NormalizationBackward{.kind = kind,
                              .input = empty,
                              .grad_output = empty,
                              .mean = statistics,
                              .rstd = statistics,
                              .grad_input = empty,
                              .grad_weight = grad_weight});
    EXPECT_TRUE(are_close(grad_weight.read(), {0, 0, 0})) << kind;
  }
}

TEST_F(ReduceSizes, OneElement) {
  const TestTensor input = make(DType::f16, {}, {-3});
  const TestTensor output = make(DType::f16, {});
  for (const auto& [kind, expected] :
       {std::pair("sum", -3.0), {"argmax", 0}, {"var_mean", kNan}, {"norm2", 3}, {"logsumexp", -3}}) {
    run(Reduction{.kind = kind, .input = input, .output = output});
    EXPECT_TRUE(are_close(output.read(), {expected})) << kind;
  }
  for (const auto& [kind, expected] : {std::pair("softmax", 1.0), {"log_softmax", 0}, {"layer_norm", 0}}) {
    run(Normalization{.kind = kind, .input = input, .output = output});
    EXPECT_TRUE(are_close(output.read(), {expected})) << kind;
  }
}

TEST_F(ReduceSizes, MoreRowsThanTheGridLimit) {
  constexpr std::int64_t kRows = 65536 + 3;
  TestTensor input = make(DType::u8, {kRows, 3});
  input.fill([](std::size_t i) { return static_cast<std::int64_t>(i / 3 % 251); });
  const TestTensor output = make(DType::f32, {kRows});
  const auto dispatches = run(Reduction{.kind = "mean", .input = input, .axes = {1}, .output = output},
                              "reduce/rows:THREADS=32,LANES=32,ITEMS=1");
  EXPECT_EQ(dispatches > 1, engine()->info().max_groups < kRows);
  Values expected(kRows);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = static_cast<double>(i % 251);
  EXPECT_TRUE(are_close(output.read(), expected));
}

TEST_F(ReduceSizes, SumsAreWiderThanTheirElements) {
  const TestTensor halves = make(DType::f16, {5000}, {60000, 60000, -60000, -59968});
  const TestTensor half = make(DType::f16, {});
  run(Reduction{.input = halves, .output = half});
  EXPECT_TRUE(are_close(half.read(), {40000}));

  TestTensor longs = make(DType::i64, {3});
  longs.fill([](std::size_t i) { return (std::int64_t{1} << 60) + static_cast<std::int64_t>(i); });
  const TestTensor total = make(DType::i64, {});
  run(Reduction{.input = longs, .output = total});
  EXPECT_EQ(total.read_exactly().front(), Scalar((std::int64_t{3} << 60) + 3));
}

}  // namespace
}  // namespace vktune::test

// Operations on tensors as a user of the public API meets them.

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "tests/helpers/api_test.hpp"

// NOLINTNEXTLINE(misc-use-internal-linkage): the library defines it
extern template struct vktune::detail::Entry<std::span<const vktune::Pointwise>>;

namespace vktune::test {
namespace {

using TensorApi = ApiTest;

TEST_F(TensorApi, WritesAStridedTargetInPlace) {
  const Tensor ones = floats({2, 3}, {1, 1, 1, 1, 1, 1});
  const Tensor target = view(ones, {3, 2}, {1, 3});
  device().pointwise({.formula = "addcdiv",
                      .inputs = {target, floats({3, 2}, {0, 1, 2, 3, 4, 5}), floats({}, {1})},
                      .outputs = {target}});
  EXPECT_TRUE(are_close(read(ones), {1, 3, 5, 2, 4, 6}));
}

TEST_F(TensorApi, OverlappingInputsAreReadFirst) {
  std::vector<float> counting(3000);
  std::iota(counting.begin(), counting.end(), 0.0F);
  const Tensor line = floats({3000}, counting);
  device().pointwise({.formula = "copy", .inputs = {view(line, {3000}, {-1}, 2999)}, .outputs = {line}});
  EXPECT_TRUE(are_close(read(line), Values(counting.rbegin(), counting.rend())));

  const Tensor square = floats({2, 2}, {1, 2, 3, 4});
  device().pointwise({.formula = "add", .inputs = {square, view(square, {2, 2}, {1, 2})}, .outputs = {square}});
  EXPECT_TRUE(are_close(read(square), {2, 5, 5, 8}));
  device().reduce({.input = square, .axes = {1}, .output = view(square, {2}, {-1}, 2)});
  EXPECT_TRUE(are_close(read(square), {2, 13, 7, 8}));
  device().scan({.input = view(square, {3}), .output = view(square, {3}, {}, 1)});
  EXPECT_TRUE(are_close(read(square), {2, 2, 15, 22}));
}

TEST_F(TensorApi, ACopyKeepsEveryBit) {
  const std::vector<std::uint32_t> bits = {0x00000001, 0x7fa00001, 0x80000000, 0xffc12345};
  const Buffer source = device().upload(bits);
  const Buffer target = device().allocate(16);
  device().pointwise(
      {.formula = "copy", .inputs = {{.data = source, .shape = {4}}}, .outputs = {{.data = target, .shape = {4}}}});
  EXPECT_EQ(device().download<std::uint32_t>(target), bits);
}

TEST_F(TensorApi, FillingIntegersWithADoubleKeepsTheirDigits) {
  const Buffer numbers = device().upload(std::vector<std::int32_t>{16777217, 5});
  const Tensor tensor{.data = numbers, .dtype = DType::i32, .shape = {2}};
  const Buffer flags = device().upload(std::vector<std::uint8_t>{0, 1});
  device().pointwise({.formula = "masked_fill",
                      .inputs = {tensor, {.data = flags, .dtype = DType::boolean, .shape = {2}}},
                      .outputs = {tensor},
                      .scalars = {123456789.0}});
  EXPECT_EQ(device().download<std::int32_t>(numbers), (std::vector<std::int32_t>{16777217, 123456789}));
}

TEST_F(TensorApi, ScalarsChangeWithoutANewPlan) {
  const Tensor total = floats({2}, {0, 1});
  const Tensor step = floats({2}, {1, 2});
  for (const double alpha : {0.5, -3e38 / 4, 3e38 / 4, 2.0}) {
    device().pointwise({.formula = "add", .inputs = {total, step}, .outputs = {total}, .scalars = {alpha}});
  }
  device().pointwise({.formula = "add", .inputs = {total, step}, .outputs = {total}});
  EXPECT_TRUE(are_close(read(total), {3, 6}));
}

TEST_F(TensorApi, AListRunsAsIfInOrder) {
  const Tensor a = floats({3}, {1, 2, 3});
  const Tensor b = floats({3});
  const Tensor c = floats({2, 3});
  const Tensor d = floats({1}, {5});
  const auto twice = [](const Tensor& source, const Tensor& target) {
    return Pointwise{.formula = "add", .inputs = {source, source}, .outputs = {target}};
  };
  device().pointwise_list(std::vector{twice(a, b), twice(d, d), twice(b, a), twice(d, d), twice(a, c), twice(a, a)});
  EXPECT_TRUE(are_close(read(a), {8, 16, 24}));
  EXPECT_TRUE(are_close(read(c), {8, 16, 24, 8, 16, 24}));
  EXPECT_TRUE(are_close(read(d), {20}));
}

TEST_F(TensorApi, NormTakesAnyP) {
  const Tensor input = floats({3}, {3, 0, -4});
  const Tensor output = floats({});
  for (const auto& [p, expected] :
       {std::pair(0.0, 2.0), {1, 7}, {2, 5}, {3, std::cbrt(91)}, {-1, 0}, {INFINITY, 4}, {-INFINITY, 0}}) {
    device().reduce({.kind = "Norm", .input = input, .output = output, .p = p});
    EXPECT_TRUE(are_close(read(output), {expected}, {.relative = 1e-6})) << p;
  }
  device().reduce({.kind = "var_mean", .input = input, .output = output, .correction = 0});
  EXPECT_TRUE(are_close(read(output), {74.0 / 9}, {.relative = 1e-6}));
}

TEST_F(TensorApi, BatchNormUpdatesItsRunningStatistics) {
  const Tensor channels_last = view(floats({8}, {1, 10, 2, 10, 3, 10, 6, 10}), {2, 2, 2}, {4, 1, 2});
  const Tensor running_mean = floats({2}, {1, 0});
  const Tensor running_var = floats({4}, {1, -1, 1, -1});
  device().normalize({.kind = "batch_norm",
                      .input = channels_last,
                      .bias = floats({2}, {0, 7}),
                      .output = channels_last,
                      .epsilon = 0.5,
                      .running_mean = running_mean,
                      .running_var = view(running_var, {2}, {2}),
                      .momentum = 0.25});
  EXPECT_TRUE(are_close(read(channels_last), {-1, 7, -0.5, 7, 0, 7, 1.5, 7}, {.absolute = 1e-6}));
  EXPECT_TRUE(are_close(read(running_mean), {1.5, 2.5}, {.absolute = 1e-6}));
  EXPECT_TRUE(are_close(read(running_var), {0.75 + (14.0 / 12), -1, 0.75, -1}, {.absolute = 1e-6}));
}

/// The backward passes are held against the forward ones, so a formula that is wrong on the host too still shows.
TEST_F(TensorApi, BackwardPassesMatchFiniteDifferences) {
  const Sizes shape = {3, 4, 5};
  Dice dice(1);
  std::vector<Buffer> buffers;
  const auto random = [&](std::size_t count) {
    Values values(count);
    for (double& value : values) value = dice.uniform(-1, 1);
    return values;
  };
  const auto doubles = [&](const Values& values, const Sizes& sizes) {
    return Tensor{.data = buffers.emplace_back(device().upload(values)), .dtype = DType::f64, .shape = sizes};
  };
  const auto dot = [&](const Tensor& tensor, const Values& other) {
    return std::inner_product(other.begin(), other.end(), device().download<double>(tensor.data).begin(), 0.0);
  };
  for (const auto& [name, rows, parameters] :
       std::vector<std::tuple<std::string, std::int64_t, std::int64_t>>{{"softmax", 0, 0},
                                                                        {"log_softmax", 0, 0},
                                                                        {"layer_norm", 12, 5},
                                                                        {"rms_norm", 12, 5},
                                                                        {"group_norm", 6, 4},
                                                                        {"batch_norm", 4, 4}}) {
    const auto optional_doubles = [&](std::int64_t count, const Values& values) {
      return count == 0 ? std::nullopt : std::optional(doubles(values, {count}));
    };
    const std::array<Values, 3> point = {random(60), random(5), random(5)};
    const std::array<Values, 3> direction = {random(60), random(static_cast<std::size_t>(parameters)),
                                             random(static_cast<std::size_t>(parameters))};
    const Values dy = random(60);
    Normalization forward{.kind = name,
                          .groups = name == "group_norm" ? 2 : 1,
                          .output = doubles(dy, shape),
                          .mean = optional_doubles(name == "rms_norm" ? 0 : rows, dy),
                          .rstd = optional_doubles(rows, dy)};
    const auto loss = [&](double step) {
      std::array<Values, 3> moved = point;
      for (std::size_t i = 0; i < moved.size(); ++i) {
        for (std::size_t j = 0; j < direction.at(i).size(); ++j) moved.at(i)[j] += step * direction.at(i)[j];
      }
      forward.input = doubles(moved[0], shape);
      forward.weight = optional_doubles(std::ssize(direction[1]), moved[1]);
      forward.bias = optional_doubles(std::ssize(direction[2]), moved[2]);
      device().normalize(forward);
      return dot(forward.output, dy);
    };
    const double slope = (loss(1e-5) - loss(-1e-5)) / 2e-5;
    loss(0);
    const NormalizationBackward backward{.kind = name,
                                         .input = rows == 0 ? forward.output : forward.input,
                                         .grad_output = doubles(dy, shape),
                                         .groups = forward.groups,
                                         .weight = forward.weight,
                                         .mean = forward.mean,
                                         .rstd = forward.rstd,
                                         .grad_input = doubles(dy, shape),
                                         .grad_weight = optional_doubles(parameters, dy),
                                         .grad_bias = optional_doubles(parameters, dy)};
    device().normalize_backward(backward);
    const double of_parameters =
        parameters == 0 ? 0 : dot(*backward.grad_weight, direction[1]) + dot(*backward.grad_bias, direction[2]);
    EXPECT_NEAR(dot(backward.grad_input, direction[0]) + of_parameters, slope, 1e-7) << name;
  }
}

TEST_F(TensorApi, BadInputNamesItsCauseAndChangesNothing) {
  const Tensor x = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor y = floats({2, 3});
  const Tensor three = floats({3});
  const auto pointwise = [&](const Pointwise& operation, const std::vector<std::string>& words) {
    EXPECT_TRUE(throws<InputError>([&] { device().pointwise(operation); }, words));
  };
  pointwise({.formula = "add", .inputs = {x}, .outputs = {y}}, {"pointwise", "2 inputs", "given 1"});
  pointwise({.formula = "add", .inputs = {x, floats({2})}, .outputs = {y}}, {"input 1", "[2]", "[2, 3]"});
  pointwise({.formula = "neg", .inputs = {x}, .outputs = {view(y, {2, 3}, {0, 1})}}, {"output 0", "overlap"});
  pointwise({.formula = "neg", .inputs = {view(x, {2, 3}, {}, 1)}, .outputs = {y}}, {"input 0", "28 bytes", "24"});
  pointwise({.formula = "neg", .inputs = {view(x, {2, 3}, {-3, 1})}, .outputs = {y}}, {"input 0", "outside its span"});
  pointwise({.formula = "neg", .inputs = {view(x, {2, 3}, {1})}, .outputs = {y}}, {"strides [1]"});
  pointwise({.formula = "neg", .inputs = {x}, .outputs = {view(y, {1LL << 40, 1LL << 40})}}, {"overflows"});
  pointwise({.formula = "(a) a, -a", .inputs = {x}, .outputs = {y, y}}, {"output 1 overlaps output 0"});
  pointwise({.formula = "fill", .outputs = {y}}, {"needs the scalar 'value'"});
  const Buffer foreign = Device(0).allocate(24);
  pointwise({.formula = "neg", .inputs = {{.data = foreign, .shape = {2, 3}}}, .outputs = {y}}, {"another Device"});
  const Pointwise good{.formula = "neg", .inputs = {x}, .outputs = {y}};
  EXPECT_TRUE(throws<InputError>([&] { device().pointwise_list(std::vector<Pointwise>{good, {.formula = "nge"}}); },
                                 {"item 1", "nge"}));

  const auto reduce = [&](const Reduction& operation, const std::vector<std::string>& words) {
    EXPECT_TRUE(throws<InputError>([&] { device().reduce(operation); }, words));
  };
  reduce({.kind = "softmax", .input = x, .output = y}, {"reduce", "'softmax'", "logsumexp"});
  reduce({.input = x, .axes = {2}, .output = y}, {"axis 2", "2 dimensions"});
  reduce({.input = x, .axes = {1, -1}, .output = y}, {"twice"});
  reduce({.input = x, .axes = {1}, .output = y}, {"output", "2 elements", "[2, 3]"});
  reduce({.input = x, .axes = {0}, .output = three, .second = three}, {"sum has no second"});
  reduce({.kind = "var_mean", .input = x, .axes = {0}, .output = three, .second = three}, {"second overlaps output"});
  reduce({.kind = "argmax", .input = view(x, {200}, {0}), .output = {.data = y.data, .dtype = DType::i8}},
         {"i8", "199"});
  reduce({.kind = "max", .input = view(x, {3, 0}), .axes = {1}, .output = three}, {"max of no elements"});

  const auto normalize = [&](const Normalization& operation, const std::vector<std::string>& words) {
    EXPECT_TRUE(throws<InputError>([&] { device().normalize(operation); }, words));
  };
  normalize({.input = x, .weight = y, .output = y}, {"weight", "3 elements"});
  normalize({.input = x, .output = view(y, {3, 2})}, {"output", "[3, 2]", "[2, 3]"});
  normalize({.kind = "group_norm", .input = x, .groups = 2, .output = y}, {"3 channels", "2 groups"});
  normalize({.kind = "softmax", .input = {.data = x.data, .dtype = DType::i32, .shape = {2, 3}}, .output = y},
            {"floating", "i32"});
  EXPECT_TRUE(throws<InputError>([&] { device().normalize_backward({.input = x, .grad_output = x, .grad_input = y}); },
                                 {"layer_norm needs the mean"}));
  EXPECT_TRUE(are_close(read(y), Values(6)));
}

using Launches = TensorTest;

TEST_F(Launches, ThreeHundredTensorsTakeThree) {
  const TestTensor all = make(DType::f32, {1500});
  std::vector<Pointwise> list;
  Values expected;
  for (std::int64_t i = 0; i < 300; ++i) {
    list.push_back({.formula = "fill", .outputs = {view(all, {5}, {}, all.tensor().offset + (5 * i))}, .scalars = {i}});
    expected.insert(expected.end(), 5, static_cast<double>(i));
  }
  EXPECT_EQ(run(std::span<const Pointwise>(list), Call(), ""), 3U);
  EXPECT_TRUE(are_close(all.read(), expected));
}

TEST_F(Launches, ArgumentBlocksOutliveTheirBatches) {
  const TestTensor counts = make(DType::i32, {2}, {0});
  const auto increment = [&](std::int64_t at, std::int64_t step) {
    const Tensor one = view(counts, {1}, {}, counts.tensor().offset + at);
    return Pointwise{.formula = "(a; s) a + s", .inputs = {one}, .outputs = {one}, .scalars = {step}};
  };
  std::vector<Pointwise> list;
  for (std::int64_t i = 1; i <= 600; ++i) list.insert(list.end(), {increment(0, i), increment(1, -1)});
  EXPECT_EQ(run(std::span<const Pointwise>(list), Call(), ""), 600U);
  EXPECT_TRUE(are_close(counts.read(), {600 * 601 / 2.0, -600}));
}

}  // namespace
}  // namespace vktune::test

// Convolutions as a user of the public API meets them.

#include <cmath>
#include <limits>

#include "generator/workload.hpp"
#include "tests/helpers/api_test.hpp"
#include "tests/helpers/devices.hpp"

namespace vktune::test {
namespace {

using ConvolutionApi = ApiTest;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

TEST_F(ConvolutionApi, AddsTheBiasAndActivates) {
  const Tensor output = floats({1, 2, 3});
  device().convolution({.input = floats({1, 1, 5}, {1, 2, 3, 4, 5}),
                        .weight = floats({2, 1, 3}, {1, 10, 100, 1, 0, -1}),
                        .bias = floats({2}, {0.5, 1}),
                        .output = output,
                        .geometry = {.stride = {2}, .padding = {1}},
                        .activation = Activation::relu});
  EXPECT_TRUE(are_close(read(output), {210.5, 432.5, 54.5, 0, 0, 5}));
}

TEST_F(ConvolutionApi, ATransposedOneTakesItsOutputPaddingFromTheShape) {
  Convolution operation{.input = floats({1, 1, 2}, {1, 2}),
                        .weight = floats({1, 1, 2}, {3, 4}),
                        .bias = floats({1}, {10}),
                        .output = floats({1, 1, 7}),
                        .geometry = {.stride = {3}, .transposed = true}};
  device().convolution(operation);
  EXPECT_TRUE(are_close(read(operation.output), {13, 14, 10, 16, 18, 10, 10}));
  operation.output = floats({1, 1, 8});
  EXPECT_TRUE(throws<InputError>([&] { device().convolution(operation); }, {"[1, 1, 2]", "[1, 1, 8]", "stride [3]"}));
}

// It is linear in each argument, so every gradient's product with its argument gives the same number.
TEST_F(ConvolutionApi, GradientsAreTheAdjoints) {
  for (const bool transposed : {false, true}) {
    const Sizes wide = {2, 4, 8, 7};
    const Sizes narrow = {2, 6, 4, 3};
    const Convolution forward{
        .input = random(transposed ? narrow : wide),
        .weight = random({6, 2, 3, 3}),
        .output = floats(transposed ? wide : narrow),
        .geometry = {.stride = {2, 1}, .padding = {1, 0}, .dilation = {1, 2}, .groups = 2, .transposed = transposed}};
    const ConvolutionBackward backward{.input = forward.input,
                                       .weight = forward.weight,
                                       .grad_output = random(forward.output.shape),
                                       .grad_input = floats(forward.input.shape),
                                       .grad_weight = floats(forward.weight.shape),
                                       .grad_bias = floats({forward.output.shape[1]}),
                                       .geometry = forward.geometry};
    device().convolution(forward);
    device().convolution_backward(backward);
    const double loss = dot(forward.output, backward.grad_output);
    EXPECT_GT(std::abs(loss), 1e-2);
    EXPECT_NEAR(dot(forward.input, *backward.grad_input), loss, 1e-4);
    EXPECT_NEAR(dot(forward.weight, *backward.grad_weight), loss, 1e-4);

    Convolution biased = forward;
    biased.bias = random(backward.grad_bias->shape);
    device().convolution(biased);
    EXPECT_NEAR(dot(*biased.bias, *backward.grad_bias), dot(forward.output, backward.grad_output) - loss, 1e-4);
  }
}

TEST_F(ConvolutionApi, ANanReachesOnlyTheOutputsThatSeeIt) {
  for (const std::int64_t channels : {1, 16}) {
    std::vector<float> values(static_cast<std::size_t>(channels * 6));
    values[3] = kNan;
    const Tensor output = floats({1, channels, 6});
    device().convolution({.input = floats({1, channels, 6}, values),
                          .weight = random({channels, channels, 3}),
                          .output = output,
                          .geometry = {.padding = {1}},
                          .activation = Activation::relu});
    Values expected;
    for (std::int64_t i = 0; i < channels; ++i) expected.insert(expected.end(), {0, 0, kNan, kNan, kNan, 0});
    EXPECT_TRUE(are_close(read(output), expected));
  }
}

TEST_F(ConvolutionApi, TheOutputMayLieOverTheInput) {
  const Tensor line = floats({1, 1, 4}, {1, 2, 3, 4});
  device().convolution(
      {.input = line, .weight = floats({1, 1, 3}, {1, 1, 1}), .output = line, .geometry = {.padding = {1}}});
  EXPECT_TRUE(are_close(read(line), {3, 6, 9, 7}));
}

TEST_F(ConvolutionApi, AnEmptyBatchGivesZeroGradients) {
  for (const std::int64_t channels : {1, 8}) {
    const Tensor images = view(floats({1}), {0, channels, 4, 4});
    const Tensor weight = random({channels, channels, 1, 1});
    const Tensor grad_bias = random({channels});
    device().convolution({.input = images, .weight = weight, .output = images});
    device().convolution_backward(
        {.input = images, .grad_output = images, .grad_weight = weight, .grad_bias = grad_bias});
    EXPECT_EQ(dot(weight, weight) + dot(grad_bias, grad_bias), 0);
  }
}

TEST_F(ConvolutionApi, ImpossibleGeometryIsRefusedWithItsNumbers) {
  const Tensor memory = floats({4096});
  const Tensor output = floats({4096});
  const auto refused = [&](const Sizes& input, const Sizes& weight, const ConvolutionGeometry& geometry,
                           const std::vector<std::string>& words) {
    const Convolution operation{.input = view(memory, input),
                                .weight = view(memory, weight),
                                .output = view(output, {1, 4, 3, 3}),
                                .geometry = geometry};
    EXPECT_TRUE(throws<InputError>([&] { device().convolution(operation); }, words));
  };
  refused({1, 2, 4, 5}, {4, 2, 7, 3}, {.padding = {1}}, {"convolution", "kernel [7, 3]", "spans 7", "only 6"});
  refused({1, 2, 5, 5}, {4, 2, 3, 3}, {.dilation = {1, 3}}, {"dilation [1, 3]", "spans 7", "only 5"});
  refused({1, 6, 5, 5}, {4, 2, 3, 3}, {.groups = 3}, {"6 input and 4 output channels", "3 groups"});
  refused({1, 2, 5, 5}, {4, 2, 3, 3}, {.groups = 0}, {"0 groups"});
  refused({1, 2, 5, 5}, {4, 3, 3, 3}, {}, {"weight", "[4, 3, 3, 3]", "[4, 2, 3, 3]"});
  refused({1, 2, 6, 5}, {4, 2, 3, 3}, {}, {"output", "[1, 4, 3, 3]", "[1, 4, 4, 3]"});
  refused({1, 2, 5, 5}, {4, 2, 3, 3}, {.stride = {0}}, {"stride is [0, 0]"});
  refused({1, 2, 5, 5}, {4, 2, 3, 3}, {.padding = {-1, 0}}, {"padding is [-1, 0]"});
  refused({1, 2, 5, 5}, {4, 2, 3, 3}, {.stride = {1, 1, 1}}, {"[1, 1, 1]", "2 spatial dimensions"});
  refused({1, 2, 5}, {4, 2, 3, 3}, {}, {"input", "[1, 2, 5]"});
  EXPECT_TRUE(throws<InputError>([&] { device().convolution_backward({.grad_output = memory, .grad_input = output}); },
                                 {"grad_input needs the weight"}));
  EXPECT_EQ(dot(output, output), 0);
}

TEST_F(ConvolutionApi, ReportsItsWorkspace) {
  const ConvolutionBackward stem{.input = Tensor{.shape = {32, 3, 224, 224}},
                                 .grad_output = {.shape = {32, 64, 112, 112}},
                                 .grad_weight = Tensor{.shape = {64, 3, 7, 7}},
                                 .geometry = {.stride = {2}, .padding = {3}}};
  const Selection selection = device().explain(stem);
  EXPECT_GT(selection.workspace_bytes, 0U) << selection.config << " does not split K";
  EXPECT_LT(selection.workspace_bytes, 4U * 401408 * 147 / 8) << "an eighth of im2col";
}

// Each pixel of a strided layer's input meets only some of the taps.
TEST(ConvolutionPlan, TheGradientOfAStridedInputSkipsTheTapsThatMissIt) {
  const TemplateLibrary library;
  const DeviceInfo device = hopper_device();
  const SearchSpace space(
      library, device,
      parse_problem("conv:pass=backward_data,in_channels=64,out_channels=64,input=32x32,kernel=4,stride=2,padding=1,"
                    "layout=channels_last")
          ->dense_call());
  const Scope scope = space.plan(library.parse_config("conv/tiled")).dispatches.back().scope;
  double products = 1;
  for (const char* name : {"batch", "m", "n", "k"}) products *= static_cast<double>(scope.find(Symbol(name)).value());
  EXPECT_EQ(2 * products, space.call().problem->flops());
}

TEST(ConvolutionPlan, BandsFillTheFragmentsOfAnyBatch) {
  const TemplateLibrary library;
  const DeviceInfo device = hopper_device();
  for (const int images : {1, 3, 6, 16, 31}) {
    const std::string key = fmt::format("conv:batch={},in_channels=256,out_channels=256,input=60x72,kernel=5", images);
    const SearchSpace space(library, device, parse_problem(key)->dense_call());
    const Config config = space.default_config();
    ASSERT_EQ(config.kernel->name, "conv/sliced") << key;
    const std::int64_t pixels = space.plan(config).dispatches.back().scope.find(Symbol("pixels")).value();
    EXPECT_LE(pixels, images * 56 * 68 * 107 / 100) << key;
  }
}

}  // namespace
}  // namespace vktune::test

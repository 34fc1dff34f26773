// Seeded random geometry on random legal configs of every template, against the defining sum in float64.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/conv/conv_call.hpp"
#include "support/arithmetic.hpp"
#include "tests/helpers/template_names.hpp"
#include "tests/helpers/tensors.hpp"

namespace vktune::test {
namespace {

bool has_terms(const std::string& kernel) {
  return kernel.ends_with("split") || kernel.ends_with("sliced");
}

void add_axes(Dice& dice, ConvShape& shape, std::int64_t rank, bool is_winograd, bool is_plain, std::int64_t scale) {
  for (std::size_t i = 0; std::cmp_less(i, rank); ++i) {
    const bool is_free = !is_winograd && !is_plain;
    shape.kernel.push_back(is_winograd ? 3 : dice.between(1, is_plain ? 1 : 6 - rank));
    shape.stride.push_back(is_free ? dice.pick({1, 1, 2, 3}) : 1);
    shape.dilation.push_back(is_free ? dice.pick({1, 1, 2, 3}) : 1);
    shape.padding.push_back(is_plain ? 0 : dice.between(0, 3));
    const std::int64_t size = round_up(
        dice.between(1, std::array{60 * scale, 12 * scale, std::int64_t{5}}.at(static_cast<std::size_t>(rank - 1))),
        dice.pick<std::int64_t>({1, 4}));
    shape.input.push_back(std::max(size, shape.reach(i) - (2 * shape.padding[i])));
  }
}

/// Strips take rows of taps of any length, in batches, and so get one long axis.
void lengthen_kernel(Dice& dice, ConvShape& shape) {
  const auto axis = static_cast<std::size_t>(dice.between(0, std::ssize(shape.kernel) - 1));
  shape.kernel[axis] = dice.pick({7, 9, 18, 31});
  shape.padding[axis] = dice.between(0, shape.reach(axis));
  shape.input[axis] = dice.between(0, 20) + std::max<std::int64_t>(shape.reach(axis) - (2 * shape.padding[axis]), 1);
}

/// Templates that take only some geometry are given it.
ConvShape random_geometry(Dice& dice, const std::string& kernel, ConvPass pass, std::int64_t scale) {
  const bool is_plain = kernel.starts_with("plain") || dice.one_in(6);
  const bool is_winograd = kernel.starts_with("winograd");
  const bool is_thin = kernel.starts_with("direct") || kernel.starts_with("strips");
  const bool is_depthwise = is_thin && !dice.one_in(3);
  const std::int64_t unit = kernel == "matrix_relayout" ? 4 : dice.pick({1, 4, 8, 16});
  const auto channels = [&] {
    return is_depthwise ? 1 : round_up(dice.between(1, is_thin ? 5 : 20 * scale), is_thin ? 1 : unit);
  };
  ConvShape shape{
      .pass = pass, .batch = dice.between(1, 3), .channels_last = kernel != "matrix_relayout" && dice.one_in(2)};
  shape.groups = is_depthwise ? unit * dice.between(1, 3) : dice.pick({1, 1, 2, 3});
  if (is_winograd || kernel.starts_with("plain") || kernel == "sliced") shape.groups = 1;
  if (kernel == "sliced" && dice.one_in(3)) shape.batch = dice.between(4, 18);
  shape.in_channels = shape.groups * channels();
  shape.out_channels = shape.groups * channels();
  shape.dtype = kernel.find("matrix") == std::string::npos ? dice.pick({DType::f32, DType::f16, DType::bf16})
                                                           : dice.pick({DType::f16, DType::bf16});
  if (has_terms(kernel) || kernel == "winograd4") shape.dtype = DType::f32;
  const std::int64_t rank = is_winograd ? 2 : dice.pick({1, 2, 2, 3});
  add_axes(dice, shape, rank, is_winograd, is_plain, scale);
  if (kernel.starts_with("strips") && dice.one_in(2)) lengthen_kernel(dice, shape);
  return shape;
}

/// Calls `visit(x, weight, y)` with the row-major indices of every product's three elements.
template <typename Visit>
void for_each_product(const ConvShape& shape, const Visit& visit) {
  const Sizes output = shape.output();
  const std::int64_t in_pixels = count_elements(shape.input);
  const std::int64_t out_pixels = count_elements(output);
  const std::int64_t taps = count_elements(shape.kernel);
  const std::int64_t inputs = shape.in_channels / shape.groups;
  for (std::int64_t pair = 0; pair < out_pixels * taps; ++pair) {
    std::int64_t pixel = 0;
    bool is_inside = true;
    for (std::size_t i = 0; i < output.size(); ++i) {
      const std::int64_t at = (pair / taps / dense_strides(output)[i] % output[i] * shape.stride[i]) +
                              (pair % taps / dense_strides(shape.kernel)[i] % shape.kernel[i] * shape.dilation[i]) -
                              shape.padding[i];
      is_inside = is_inside && at >= 0 && at < shape.input[i];
      pixel = (pixel * shape.input[i]) + at;
    }
    for (std::int64_t plane = 0; is_inside && plane < shape.batch * shape.out_channels; ++plane) {
      const std::int64_t filter = plane % shape.out_channels;
      const std::int64_t first =
          (plane / shape.out_channels * shape.in_channels) + (filter / (shape.out_channels / shape.groups) * inputs);
      for (std::int64_t channel = 0; channel < inputs; ++channel) {
        visit(((first + channel) * in_pixels) + pixel, (((filter * inputs) + channel) * taps) + (pair % taps),
              (plane * out_pixels) + (pair / taps));
      }
    }
  }
}

/// Some kernels take another path for a result that is not finite, and strips hang over the image's edge. An infinity
/// must reach just its own results.
void plant_infinity(Dice& dice, const Template& kernel, TestTensor& source, Values& values) {
  const std::string& name = kernel.name;
  if (!has_terms(name) && !name.starts_with("conv/winograd") && !name.starts_with("conv/strips")) return;
  values[static_cast<std::size_t>(dice.between(0, std::ssize(values) - 1))] = INFINITY;
  source.fill([&](std::size_t i) { return values[i]; });
}

class RandomConv : public TensorTest, public testing::WithParamInterface<std::tuple<std::string, ConvPass>> {
 protected:
  /// Returns false if the template cannot take this case.
  bool run_case(Dice& dice, const Template& kernel, const ConvShape& shape) {
    const auto written = static_cast<std::size_t>(std::array{2, 0, 1}.at(static_cast<std::size_t>(shape.pass)));
    std::vector<TestTensor> tensors;
    for (const View& view : {shape.x(), shape.weights(), shape.y()}) {
      const bool is_odd = tensors.size() == 1 && dice.one_in(8);
      tensors.emplace_back(engine(), is_odd ? random_view(dice, view.dtype, view.shape) : view,
                           dice.one_in(8) ? dice.between(1, 4) : 0);
    }
    const ConvolutionGeometry geometry{.stride = shape.stride,
                                       .padding = shape.padding,
                                       .dilation = shape.dilation,
                                       .groups = shape.groups,
                                       .transposed = shape.pass == ConvPass::backward_data};
    // The gradient of x is asked for as a transposed convolution, which has a bias and an activation too.
    const TestTensor bias = make(shape.dtype, {tensors[written].tensor().shape[1]}, {0.5, -2, 1});
    Convolution forward{
        .input = tensors[2 - written], .weight = tensors[1], .output = tensors[written], .geometry = geometry};
    if (kernel.name == "conv/winograd4") forward.precision = Precision::high;
    if (written != 1 && dice.one_in(2)) forward.bias = bias;
    if (written != 1 && dice.one_in(2)) forward.activation = Activation::relu;
    const ConvolutionBackward backward{
        .input = tensors[0], .grad_output = tensors[2], .grad_weight = tensors[1], .geometry = geometry};
    const Call call = written == 1 ? call_of(backward) : call_of(forward);
    const std::optional<Config> config = quick_config(dice, kernel, call);
    if (!config) return false;

    SCOPED_TRACE(fmt::format("{} on {}", config->text(), call.problem->key()));
    std::array<Values, 3> values;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (i != written) tensors[i].fill([&](std::size_t) { return dice.uniform(-1, 1); });
      values.at(i) = tensors[i].read();
    }
    const std::size_t source = written == 0 ? 2 : 0;
    plant_infinity(dice, kernel, tensors[source], values.at(source));
    Values& expected = values.at(written);
    std::ranges::fill(expected, 0);
    for_each_product(shape, [&](std::int64_t x, std::int64_t weight, std::int64_t y) {
      const std::array<double*, 3> terms = {values[0].data() + x, values[1].data() + weight, values[2].data() + y};
      *terms[written] += *terms[(written + 1) % 3] * *terms[(written + 2) % 3];
    });
    const Values biases = bias.read();
    const std::size_t plane = expected.size() / biases.size() / static_cast<std::size_t>(forward.output.shape[0]);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (forward.bias) expected[i] += biases[i / plane % biases.size()];
      if (forward.activation == Activation::relu) expected[i] = std::max(expected[i], 0.0);
    }
    written == 1 ? run(backward, call, config->text()) : run(forward, call, config->text());
    Tolerance tolerance = conv_problem(shape)->tolerance(0, shape.dtype);
    // Winograd's rounding does not shrink with the number of channels, so with few the tuner would refuse it.
    tolerance.absolute += kernel.name.starts_with("conv/winograd") ? 3e-5 : 1e-6;
    EXPECT_TRUE(are_close(tensors[written].read(), expected, tolerance));
    return true;
  }

 private:
  /// Any legal config but those that take minutes to compile.
  std::optional<Config> quick_config(Dice& dice, const Template& kernel, const Call& call) const {
    const SearchSpace space(library(), engine()->info(), call);
    if (std::ranges::count(space.templates(), &kernel) == 0) return std::nullopt;
    const std::int64_t scale = engine()->info().kind == DeviceKind::cpu ? 1 : 4;
    const std::int64_t most_splits = dice.pick({1, 512});
    int attempts = 0;
    const auto config = space.find_random(kernel, Admit::legal, dice.random(), [&](const Config& each) {
      if (++attempts > 20000) return true;
      Scope scope(engine()->info());
      scope.set(each.parameters());
      const auto value = [&](const char* name) { return scope.find(Symbol(name)).value_or(1); };
      if (value("TM") * value("TN") > 32 * scale || value("FRAGMENTS_M") * value("FRAGMENTS_N") > 4 * scale ||
          value("SPLIT_K") > most_splits)
        return false;
      if (kernel.name.starts_with("conv/strips"))
        return value("TILE") * value("CHANNELS") * value("INPUTS") <= 16 * scale && value("THREADS") <= 128 * scale;
      const std::vector<Dispatch> passes = space.plan(each).dispatches;
      scope = std::ranges::find_if(passes, [](const Dispatch& pass) {
                return !pass.shader.source->path().starts_with("pointwise");
              })->scope;
      if (has_terms(kernel.name) && value("FRAGMENTS_M") * value("FRAGMENTS_N") * value("SUBSTEPS") > 2 * scale * scale)
        return false;
      const std::int64_t pieces = kernel.name.starts_with("conv/matrix") || kernel.name == "conv/split"
                                      ? 8 / std::min(value("PIECE_A"), value("PIECE_B"))
                                      : 1;
      return value("chunks_per_thread") * pieces <= 16 * scale &&
             value("products") * value("CHANNELS") <= 100 * scale && value("window_size") <= 100 * scale;
    });
    return attempts > 20000 ? std::nullopt : config;
  }
};

TEST_P(RandomConv, MatchesFloat64) {
  const auto& [name, pass] = GetParam();
  const DeviceInfo& device = engine()->info();
  if (name.find("matrix") != std::string::npos && device.matrices.empty())
    GTEST_SKIP() << device.identity.name << " has no matrices";
  if (has_terms(name) && !device.features.bfloat16_matrix &&
      (device.kind != DeviceKind::cpu || device.matrices.empty()))
    GTEST_SKIP() << device.identity.name << " has no bf16 matrices";
  Dice dice((10 * name.size()) + static_cast<std::uint64_t>(pass) + static_cast<std::uint64_t>(name.back()));
  const bool is_common = name == "tiled" || name == "matrix" || name == "sliced" || name.starts_with("direct") ||
                         name.starts_with("strips");
  std::uint64_t left = (is_common ? 3 : 1) * rounds();
  for (int attempt = 0; left > 0; ++attempt) {
    ASSERT_LT(attempt, 10000) << "no problem suits the template";
    const ConvShape shape = random_geometry(dice, name, pass, device.kind == DeviceKind::cpu ? 1 : 2);
    left -= run_case(dice, library().find("conv/" + name), shape) ? 1 : 0;
  }
}

std::string case_name(const testing::TestParamInfo<RandomConv::ParamType>& each) {
  return std::get<0>(each.param) +
         std::array{"_forward", "_data", "_weight"}.at(static_cast<std::size_t>(std::get<1>(each.param)));
}

/// A new template is tested in every pass, until it is named here.
std::vector<RandomConv::ParamType> conv_subjects() {
  std::vector<RandomConv::ParamType> subjects;
  for (const std::string& name : template_names("conv")) {
    if (!name.ends_with("_weights")) {
      subjects.emplace_back(name, ConvPass::forward);
      subjects.emplace_back(name, ConvPass::backward_data);
    }
    if (name != "direct" && name != "strips" && !name.starts_with("winograd"))
      subjects.emplace_back(name, ConvPass::backward_weight);
  }
  return subjects;
}

INSTANTIATE_TEST_SUITE_P(Templates, RandomConv, testing::ValuesIn(conv_subjects()), case_name);

}  // namespace
}  // namespace vktune::test

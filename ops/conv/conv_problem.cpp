#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "ops/conv/conv_call.hpp"
#include "ops/conv/conv_shapes.hpp"
#include "ops/gemm/gemm_problem.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

constexpr std::array kLayoutNames = {"nchw", "channels_last", "nhwc"};

/// The coordinates of an element of a dense view.
Sizes coordinates(const View& view, std::uint64_t element) {
  Sizes at;
  for (std::size_t i = 0; i < view.shape.size(); ++i)
    at.push_back(static_cast<std::int64_t>(element) / view.strides[i] % view.shape[i]);
  return at;
}

class ConvProblem final : public Problem {
 public:
  explicit ConvProblem(ConvShape shape)
      : shape_(std::move(shape)), x_(shape_.x()), weights_(shape_.weights()), y_(shape_.y()) {}

  std::string_view family() const override { return "conv"; }
  DType dtype() const override { return shape_.dtype; }
  Precision precision() const override { return shape_.precision; }

  std::vector<Field> fields() const override {
    const auto list = [](const char* name, const Sizes& values, std::int64_t usual) {
      return Field{.name = name, .value = values, .is_default = values == Sizes(values.size(), usual)};
    };
    return {choice_field("pass", shape_.pass, kPassNames),
            {.name = "batch", .value = shape_.batch, .is_default = shape_.batch == 1},
            {.name = "in_channels", .value = shape_.in_channels},
            {.name = "out_channels", .value = shape_.out_channels},
            {.name = "input", .value = shape_.input},
            {.name = "kernel", .value = shape_.kernel},
            list("stride", shape_.stride, 1),
            list("padding", shape_.padding, 0),
            list("dilation", shape_.dilation, 1),
            {.name = "groups", .value = shape_.groups, .is_default = shape_.groups == 1},
            choice_field("layout", shape_.channels_last, kLayoutNames),
            choice_field("precision", shape_.precision, kPrecisionNames)};
  }

  /// Those of the direct sum, whatever the algorithm.
  double flops() const override { return 2 * static_cast<double>(pixels()) * static_cast<double>(weights_.elements()); }

  double bytes() const override {
    return static_cast<double>(x_.elements() + weights_.elements() + y_.elements()) *
           static_cast<double>(size_of(dtype()));
  }

  std::optional<double> distance(const Problem& other) const override {
    const auto* conv = dynamic_cast<const ConvProblem*>(&other);
    if (conv == nullptr) return std::nullopt;
    const ConvShape& theirs = conv->shape_;
    if (!is_as_wide_as(other) || theirs.pass != shape_.pass || theirs.channels_last != shape_.channels_last)
      return std::nullopt;
    const bool same_steps =
        theirs.stride == shape_.stride && theirs.dilation == shape_.dilation && theirs.padding == shape_.padding;
    return doublings(pixels(), conv->pixels()) + (doublings(shape_.batch, theirs.batch) / 8) +
           doublings(shape_.groups, theirs.groups) +
           doublings(shape_.in_channels / shape_.groups, theirs.in_channels / theirs.groups) +
           doublings(shape_.out_channels / shape_.groups, theirs.out_channels / theirs.groups) +
           (theirs.kernel == shape_.kernel ? 0 : 1) + doublings(taps(), conv->taps()) + (same_steps ? 0 : 1) +
           (theirs.input == shape_.input ? 0 : 0.125) + (theirs.precision == shape_.precision ? 0 : 0.125) +
           dtype_distance(other);
  }

  Call dense_call() const override { return conv_call({.shape = shape_}, shared_from_this()); }

  double host_result(std::size_t /*operand*/, std::uint64_t element, const InputReader& input) const override {
    const bool of_weights = shape_.pass == ConvPass::backward_weight;
    const bool of_x = shape_.pass == ConvPass::backward_data;
    const View& image = of_x ? x_ : y_;
    const Sizes fixed = coordinates(of_weights ? weights_ : image, element);
    const std::int64_t inputs = weights_.shape[1];
    const std::int64_t outputs = shape_.out_channels / shape_.groups;
    // The sum runs over the images and their pixels, or over the other side's channels and the taps.
    Sizes free = of_weights ? y_.shape : weights_.shape;
    free[of_weights ? 1 : 0] = 1;
    if (of_x) free[1] = outputs;
    const View terms = View::dense(dtype(), free);
    double sum = 0;
    for (std::int64_t i = 0; i < terms.elements(); ++i) {
      const Sizes at = coordinates(terms, static_cast<std::uint64_t>(i));
      Term term{.image = fixed[0], .out_channel = fixed[1], .in_channel = at[1], .pixel = &fixed, .tap = &at};
      if (of_x)
        term = {.image = fixed[0],
                .out_channel = (fixed[1] / inputs * outputs) + at[1],
                .in_channel = fixed[1] % inputs,
                .pixel = &fixed,
                .tap = &at};
      if (of_weights)
        term = {.image = at[0], .out_channel = fixed[0], .in_channel = fixed[1], .pixel = &at, .tap = &fixed};
      sum += product(term, input);
    }
    return sum;
  }

  double host_flops(std::size_t /*operand*/) const override { return 16 * static_cast<double>(terms()); }

  ProblemPtr miniature() const override {
    constexpr std::int64_t kMostTerms = 16384;
    if (shape_.pass != ConvPass::backward_weight || terms() <= kMostTerms) return nullptr;
    ConvShape smaller = shape_;
    smaller.batch = std::min<std::int64_t>(shape_.batch, 2);
    for (std::size_t i = 0; i < smaller.input.size(); ++i)
      smaller.input[i] = std::min(smaller.input[i], smaller.reach(i) + (6 * smaller.stride[i]));
    return smaller.input == shape_.input && smaller.batch == shape_.batch ? nullptr : conv_problem(smaller);
  }

  Tolerance tolerance(std::size_t /*operand*/, DType stored) const override {
    return product_tolerance(terms(), dtype(), stored, shape_.precision);
  }

  /// The weights get none: the whole filter is in every result's window, even where a tap falls on padding.
  Outliers outliers() const override {
    if (shape_.precision != Precision::highest) return {};
    Outliers outliers{.operands = {kSource}, .size = outlier_size(dtype()), .is_linear = true};
    if (shape_.pass == ConvPass::backward_weight) outliers.operands.push_back(kTarget);
    return outliers;
  }

 protected:
  /// Such as "dx 16x64x56x56>128 k3 s2 nhwc".
  std::string brief() const override {
    constexpr std::array kPasses = {"", "dx ", "dw "};
    const auto unless = [](const char* letter, const Sizes& values, std::int64_t usual) -> std::string {
      if (std::ranges::count(values, usual) == std::ssize(values)) return "";
      const std::size_t shown = std::ranges::min(values) == std::ranges::max(values) ? 1 : values.size();
      return fmt::format(" {}{}", letter, fmt::join(std::span(values).first(shown), "x"));
    };
    return fmt::format("{}{}x{}x{}>{}{}{}{}{}{}", kPasses.at(static_cast<std::size_t>(shape_.pass)), shape_.batch,
                       shape_.in_channels, fmt::join(shape_.input, "x"), shape_.out_channels,
                       unless("k", shape_.kernel, 0), unless("s", shape_.stride, 1), unless("d", shape_.dilation, 1),
                       unless("g", {shape_.groups}, 1), shape_.channels_last ? " nhwc" : "");
  }

 private:
  /// One product of the sum. The pixel is y's, or for x's gradient x's. Both lists start with two other coordinates.
  struct Term {
    std::int64_t image = 0;
    std::int64_t out_channel = 0;
    std::int64_t in_channel = 0;  // within the group
    const Sizes* pixel = nullptr;
    const Sizes* tap = nullptr;
  };

  std::int64_t taps() const { return weights_.elements() / weights_.shape[0] / weights_.shape[1]; }
  std::int64_t pixels() const { return y_.elements() / shape_.out_channels; }

  /// The most products in one result.
  std::int64_t terms() const {
    if (shape_.pass == ConvPass::backward_weight) return pixels();
    return weights_.elements() / (shape_.pass == ConvPass::forward ? shape_.out_channels : shape_.in_channels);
  }

  double product(const Term& term, const InputReader& input) const {
    const std::int64_t group = term.out_channel / (shape_.out_channels / shape_.groups);
    std::int64_t x = (term.image * x_.strides[0]) + (((group * weights_.shape[1]) + term.in_channel) * x_.strides[1]);
    std::int64_t y = (term.image * y_.strides[0]) + (term.out_channel * y_.strides[1]);
    std::int64_t weight = (term.out_channel * weights_.strides[0]) + (term.in_channel * weights_.strides[1]);
    for (std::size_t i = 2; i < x_.shape.size(); ++i) {
      const std::int64_t shift = ((*term.tap)[i] * shape_.dilation[i - 2]) - shape_.padding[i - 2];
      const std::int64_t given = (*term.pixel)[i];
      const std::int64_t in_y = shape_.pass == ConvPass::backward_data ? (given - shift) / shape_.stride[i - 2] : given;
      const std::int64_t in_x = (in_y * shape_.stride[i - 2]) + shift;
      if (shape_.pass == ConvPass::backward_data && in_x != given) return 0;
      if (in_x < 0 || in_x >= x_.shape[i] || in_y < 0 || in_y >= y_.shape[i]) return 0;
      x += in_x * x_.strides[i];
      y += in_y * y_.strides[i];
      weight += (*term.tap)[i] * weights_.strides[i];
    }
    const auto read = [&](ConvSlot slot, std::int64_t offset) {
      return input(slot, static_cast<std::uint64_t>(offset));
    };
    if (shape_.pass == ConvPass::backward_weight) return read(kSource, x) * read(kTarget, y);
    return read(kSource, shape_.pass == ConvPass::forward ? x : y) * read(kWeights, weight);
  }

  ConvShape shape_;
  View x_;
  View weights_;
  View y_;
};

/// The plain convolution of which `shape`, read as a transposed one, is the gradient.
ConvShape untransposed(ConvShape shape, const Sizes& output_padding) {
  shape.check_groups();
  shape.pass = transposed(shape.pass);
  std::swap(shape.in_channels, shape.out_channels);
  const Sizes given = shape.input;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (output_padding[i] >= shape.stride[i]) {
      fail<InputError>("the output_padding {} must be less than the stride {}", describe(output_padding),
                       describe(shape.stride));
    }
    const std::int64_t span = count_elements({given[i] - 1, shape.stride[i]}) +
                              count_elements({shape.kernel[i] - 1, shape.dilation[i]}) + 1 + output_padding[i];
    if (shape.padding[i] >= ceil_div<std::int64_t>(span, 2))
      fail<InputError>("the padding {} leaves nothing of an output of {}", describe(shape.padding), span);
    shape.input[i] = span - (2 * shape.padding[i]);
  }
  return shape;
}

ProblemPtr parse_conv(const FieldReader& fields, DType dtype) {
  const Sizes input = fields.integers("input", 1);
  const auto list = [&](const std::string& key, std::int64_t least) {
    return per_dimension(key, key == "kernel" || fields.find(key) != nullptr ? fields.integers(key, least) : Sizes(),
                         input.size(), least);
  };
  const ConvShape shape{
      .pass = static_cast<ConvPass>(fields.choice("pass", {kPassNames.begin(), kPassNames.end()}, "forward")),
      .batch = fields.integer("batch", 1, 1),
      .in_channels = fields.integer("in_channels", 1),
      .out_channels = fields.integer("out_channels", 1),
      .input = input,
      .kernel = list("kernel", 1),
      .stride = list("stride", 1),
      .padding = list("padding", 0),
      .dilation = list("dilation", 1),
      .groups = fields.integer("groups", 1, 1),
      .channels_last = fields.choice("layout", {kLayoutNames.begin(), kLayoutNames.end()}, "nchw") > 0,
      .dtype = dtype,
      .precision = parse_precision(fields, dtype)};
  const Sizes output_padding = list("output_padding", 0);
  if (fields.flag("transposed", false)) return conv_problem(untransposed(shape, output_padding));
  if (output_padding != Sizes(input.size(), 0)) fail<InputError>("only a transposed convolution has an output_padding");
  return conv_problem(shape);
}

}  // namespace

ProblemPtr conv_problem(ConvShape shape) {
  shape.check();
  return std::make_shared<ConvProblem>(std::move(shape));
}

Family conv_family() {
  return {.name = "conv",
          .keys = {"pass", "batch", "in_channels", "out_channels", "input", "kernel", "stride", "padding", "dilation",
                   "groups", "transposed", "output_padding", "layout", "precision"},
          .parse = parse_conv,
          .fuses = true,
          .shapes = conv_shapes()};
}

}  // namespace vktune

#include <algorithm>

#include "ops/sample/host_samples.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

class SampleProblem final : public Problem {
 public:
  explicit SampleProblem(SampleShape shape) : shape_(std::move(shape)) {
    // The key leaves these out, so the dense call has the usual ones.
    for (std::size_t i = 0; i < shape_.kernel.size(); ++i) {
      shape_.stride.at(i) = std::max<std::int64_t>(shape_.input[i] / std::max<std::int64_t>(shape_.output[i], 1), 1);
      shape_.margin.at(i) = shape_.kernel[i] / 2;
      shape_.dilation.at(i) = 1;
    }
    views_ = dense_views(shape_.dtype);
  }

  std::string_view family() const override { return "sample"; }
  DType dtype() const override { return shape_.dtype; }
  std::vector<Field> fields() const override {
    const auto flag = [](const char* name, bool value) { return Field{name, std::int64_t{value}, !value}; };
    return {choice_field("pass", shape_.pass, kSamplePassNames),
            {"batch", shape_.batch, shape_.batch == 1},
            {"channels", shape_.channels},
            {"input", shape_.input},
            {"output", shape_.output},
            choice_field("interpolation", shape_.interpolation, kInterpolationNames),
            choice_field("padding", shape_.padding, kSurroundNames),
            flag("aligned", shape_.aligns_corners),
            {"kernel", shape_.kernel, !shape_.is_deformed()},
            {"groups", shape_.groups, shape_.groups == 1},
            flag("mask", shape_.has_mask),
            flag("channels_last", shape_.is_channels_last)};
  }

  double flops() const override {
    return 2 * static_cast<double>(shape_.tap_count()) * static_cast<double>(count_elements(shape_.values_shape()));
  }

  std::optional<double> distance(const Problem& other) const override {
    const auto* const sample = dynamic_cast<const SampleProblem*>(&other);
    if (sample == nullptr || !is_as_wide_as(other)) return std::nullopt;
    const SampleShape& theirs = sample->shape_;
    if (theirs.pass != shape_.pass || theirs.tap_count() != shape_.tap_count() ||
        theirs.is_channels_last != shape_.is_channels_last)
      return std::nullopt;
    return doublings(shape_.planes() * shape_.points(), theirs.planes() * theirs.points()) +
           (2 * doublings(shape_.channels / shape_.groups, theirs.channels / theirs.groups)) + dtype_distance(other);
  }

  Call dense_call() const override { return dense_call_into(shape_.dtype); }
  Call reference_call() const override { return dense_call_into(expected_dtype(shape_.dtype)); }

  MadeInputs make_inputs(const InputReader& random) const override {
    return spreads() ? sort_points_on_host(shape_, views_, random) : MadeInputs();
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    return host_sample(shape_, views_, operand, element, input);
  }
  double host_flops(std::size_t operand) const override {
    if (spreads()) return 500 * static_cast<double>(shape_.points());
    return 1000 + (50 * static_cast<double>(shape_.tap_count() * (operand == kSamples ? 1 : shape_.channels)));
  }

  /// On the host, a pixel's gradient visits every point.
  ProblemPtr miniature() const override {
    constexpr std::int64_t kSide = 5;
    if (!spreads() || std::ranges::max(shape_.output) <= kSide) return nullptr;
    SampleShape small = shape_;
    for (Sizes* sizes : {&small.input, &small.output}) {
      for (std::int64_t& size : *sizes) size = std::min(size, kSide);
    }
    return std::make_shared<SampleProblem>(std::move(small));
  }

  Tolerance tolerance(std::size_t operand, DType stored) const override {
    double size = operand == kSamples ? 1 : 2 * static_cast<double>(shape_.channels);
    if (operand != kSamples && !shape_.is_deformed()) size *= static_cast<double>(std::ranges::max(shape_.input));
    if (spreads()) {
      // The points that reach a pixel. A border gathers those that lie outside.
      const std::int64_t pixels = count_elements(shape_.input);
      const std::int64_t places = shape_.padding == Surround::border ? std::min<std::int64_t>(pixels, 256) : pixels;
      const std::int64_t points = shape_.tap_count() * (2 + (shape_.points() / places));
      size = static_cast<double>(points);
    }
    return {.absolute = 8 * size * static_cast<double>(shape_.taps()) * storage_roundoff(arithmetic_type(stored)),
            .relative = storage_roundoff(stored)};
  }

 private:
  bool spreads() const { return shape_.pass == SamplePass::backward_image; }

  SampleViews dense_views(DType result) const {
    const auto layout = [](bool is_channels_last) { return is_channels_last ? channels_last_view : View::dense; };
    const bool is_forward = shape_.pass == SamplePass::forward;
    SampleViews views{.image = layout(shape_.is_channels_last)(spreads() ? result : shape_.dtype, shape_.image_shape()),
                      .points = View::dense(shape_.dtype, shape_.points_shape()),
                      .values = layout(spreads() && shape_.gathers_channels())(is_forward ? result : shape_.dtype,
                                                                               shape_.values_shape())};
    if (shape_.has_mask) views.mask = View::dense(shape_.dtype, shape_.mask_shape());
    if (spreads()) {
      views.cells = views.order = shape_.cells_view();
    } else if (!is_forward) {
      views.grad_points = View::dense(result, shape_.points_shape());
      if (shape_.has_mask) views.grad_mask = View::dense(result, shape_.mask_shape());
    }
    return views;
  }

  Call dense_call_into(DType result) const {
    Call call = sample_call(shape_, dense_views(result));
    call.problem = shared_from_this();
    // With few bits, the coordinates in pixels are exact. A grid reaches a little past the image's far edges.
    call.operands[kPoints].distribution = {
        .centre = 0x1p-3, .radius = shape_.is_deformed() ? 2.F : 1.F, .step = 0x1p-9};
    return call;
  }

  SampleShape shape_;
  SampleViews views_;  // of the dense call
};

ProblemPtr parse_sample(const FieldReader& fields, DType dtype) {
  const auto choice = [&](const char* key, const auto& names) {
    return fields.choice(key, {names.begin(), names.end()}, std::string(names.front()));
  };
  SampleShape shape{.pass = static_cast<SamplePass>(choice("pass", kSamplePassNames)),
                    .batch = fields.integer("batch", 1, 1),
                    .channels = fields.integer("channels", 1),
                    .input = fields.integers("input", 1),
                    .output = fields.integers("output", 1),
                    .interpolation = static_cast<Interpolation>(choice("interpolation", kInterpolationNames)),
                    .padding = static_cast<Surround>(choice("padding", kSurroundNames)),
                    .aligns_corners = fields.flag("aligned", false),
                    .is_channels_last = fields.flag("channels_last", false),
                    .dtype = dtype,
                    .kernel = fields.find("kernel") == nullptr ? Sizes() : fields.integers("kernel", 1),
                    .groups = fields.integer("groups", 1, 1),
                    .has_mask = fields.flag("mask", false)};
  shape.check();
  return std::make_shared<SampleProblem>(std::move(shape));
}

}  // namespace

Call tuned_sample_call(SampleShape shape, const SampleViews& views) {
  shape.is_channels_last = step_of(views.image, 1) == 1;
  Call call = sample_call(shape, views);
  call.problem = std::make_shared<SampleProblem>(std::move(shape));
  return call;
}

Family sample_family() {
  return {.name = "sample",
          .keys = {"pass", "batch", "channels", "input", "output", "interpolation", "padding", "aligned", "kernel",
                   "groups", "mask", "channels_last"},
          .parse = parse_sample};
}

}  // namespace vktune

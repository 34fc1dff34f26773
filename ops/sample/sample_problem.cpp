#include <algorithm>
#include <cmath>

#include "ops/sample/sample_call.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

enum SampleOperand : std::uint8_t { kSampledImage, kPoints, kSampleMask, kSamples, kGradPoints };

struct HostTap {
  std::int64_t pixel = 0;  // it may be outside the image
  double weight = 1;
  double slope = 0;  // of the weight, by the number that the point was given as
};

/// Moves a coordinate into the image, and returns its derivative.
double confine_on_host(const SampleShape& shape, double& x, std::int64_t size) {
  if (shape.padding == Surround::zeros) return 1;
  double gain = 1;
  const double low = shape.aligns_corners ? 0 : -0.5;
  const double high = static_cast<double>(size - 1) - low;
  while (shape.padding == Surround::reflection && high > low && (x < low || x > high)) {
    x = (2 * (x < low ? low : high)) - x;
    gain = -gain;
  }
  if (x <= 0 || x >= static_cast<double>(size - 1)) gain = 0;
  x = std::clamp(x, 0.0, static_cast<double>(size - 1));
  return gain;
}

HostTap cubic_tap(double x, double pixel, double gain) {
  constexpr double kA = -0.75;
  const double d = std::abs(x - pixel);
  const double sign = pixel > x ? -gain : gain;
  if (d <= 1)
    return {.weight = ((((kA + 2) * d) - (kA + 3)) * d * d) + 1,
            .slope = sign * d * ((3 * (kA + 2) * d) - (2 * (kA + 3)))};
  return {.weight = kA * (d - 1) * (d - 2) * (d - 2), .slope = sign * kA * ((3 * d) - 4) * (d - 2)};
}

std::vector<HostTap> taps_on_host(const SampleShape& shape, double x, double gain, std::int64_t size) {
  if (shape.interpolation == Interpolation::cubic) {
    std::vector<HostTap> taps;
    for (const double step : {-1, 0, 1, 2}) {
      double pixel = std::floor(x) + step;
      taps.push_back(cubic_tap(x, pixel, gain));
      confine_on_host(shape, pixel, size);
      taps.back().pixel = std::llround(pixel);
    }
    return taps;
  }
  gain *= confine_on_host(shape, x, size);
  if (shape.interpolation == Interpolation::nearest) return {{.pixel = std::llrint(x)}};
  const std::int64_t first = std::llround(std::floor(x));
  const double t = x - std::floor(x);
  return {{.pixel = first, .weight = 1 - t, .slope = -gain}, {.pixel = first + 1, .weight = t, .slope = gain}};
}

/// The results of a dense call, in float64.
class HostSampler {
 public:
  HostSampler(const SampleShape& shape, const View& image, const InputReader& input)
      : shape_(&shape), image_(&image), input_(&input) {}

  double sample(std::int64_t element) const {
    const std::int64_t channel = element / shape_->points();
    const std::int64_t point = element % shape_->points();
    const std::int64_t plane = channel / (shape_->channels / shape_->groups);
    return factor(plane, point) * interpolate(locate(plane, point), channel, std::nullopt);
  }

  double grad_point(std::int64_t element) const {
    const std::int64_t plane = element / (shape_->points() * shape_->rank());
    const std::int64_t rest = element % (shape_->points() * shape_->rank());
    if (!shape_->is_deformed())
      return gradient(plane, rest / shape_->rank(), shape_->rank() - 1 - (rest % shape_->rank()));
    const std::int64_t positions = count_elements(shape_->output);
    const std::int64_t point = (rest / positions / 2 * positions) + (rest % positions);
    return factor(plane, point) * gradient(plane, point, rest / positions % 2);
  }

  double grad_mask(std::int64_t element) const {
    return gradient(element / shape_->points(), element % shape_->points(), std::nullopt);
  }

 private:
  using Taps = std::vector<std::vector<HostTap>>;  // by axis, with x last

  double read(std::size_t operand, std::int64_t element) const {
    return (*input_)(operand, static_cast<std::uint64_t>(element));
  }

  double factor(std::int64_t plane, std::int64_t point) const {
    return shape_->has_mask ? read(kSampleMask, (plane * shape_->points()) + point) : 1;
  }

  double deformed_coordinate(std::int64_t plane, std::int64_t point, std::size_t axis) const {
    const std::int64_t positions = count_elements(shape_->output);
    const std::array tap = {point / positions / shape_->kernel[1], point / positions % shape_->kernel[1]};
    const std::array position = {point % positions / shape_->output[1], point % shape_->output[1]};
    const std::int64_t regular = (position.at(axis) * shape_->stride.at(axis)) - shape_->margin.at(axis) +
                                 (tap.at(axis) * shape_->dilation.at(axis));
    const std::int64_t row = (2 * (point / positions)) + static_cast<std::int64_t>(axis);
    const double offset = read(kPoints, (2 * plane * shape_->points()) + (row * positions) + (point % positions));
    return as_computed(shape_->dtype, static_cast<double>(regular) + offset);
  }

  Taps locate(std::int64_t plane, std::int64_t point) const {
    Taps taps;
    for (const std::int64_t size : shape_->input) {
      if (shape_->is_deformed()) {
        taps.push_back(taps_on_host(*shape_, deformed_coordinate(plane, point, taps.size()), 1, size));
        continue;
      }
      const double given =
          read(kPoints, (((plane * shape_->points()) + point + 1) * shape_->rank()) - 1 - std::ssize(taps));
      const double gain = static_cast<double>(shape_->aligns_corners ? size - 1 : size) / 2;
      const double x = as_computed(shape_->dtype, (given + 1) * gain) - (shape_->aligns_corners ? 0 : 0.5);
      taps.push_back(taps_on_host(*shape_, x, gain, size));
    }
    return taps;
  }

  /// The channel counts through all images. With a sloped axis, it gives the derivative along that.
  double interpolate(const Taps& taps, std::int64_t channel, std::optional<std::int64_t> sloped) const {
    double sum = 0;
    for (std::int64_t number = 0; number < shape_->tap_count(); ++number) {
      std::int64_t offset =
          (channel / shape_->channels * image_->strides[0]) + (channel % shape_->channels * image_->strides[1]);
      double weight = 1;
      std::int64_t rest = number;
      for (std::size_t axis = 0; axis < taps.size(); ++axis, rest /= shape_->taps()) {
        const HostTap& tap = taps[axis][static_cast<std::size_t>(rest % shape_->taps())];
        weight *= sloped == static_cast<std::int64_t>(axis) ? tap.slope : tap.weight;
        if (tap.pixel < 0 || tap.pixel >= shape_->input[axis]) weight = 0;
        offset += tap.pixel * image_->strides[2 + axis];
      }
      if (weight != 0) sum += weight * read(kSampledImage, offset);
    }
    return sum;
  }

  double gradient(std::int64_t plane, std::int64_t point, std::optional<std::int64_t> sloped) const {
    const Taps taps = locate(plane, point);
    const std::int64_t channels = shape_->channels / shape_->groups;
    double sum = 0;
    for (std::int64_t channel = plane * channels; channel < (plane + 1) * channels; ++channel)
      sum += read(kSamples, (channel * shape_->points()) + point) * interpolate(taps, channel, sloped);
    return sum;
  }

  const SampleShape* shape_;
  const View* image_;
  const InputReader* input_;
};

class SampleProblem final : public Problem {
 public:
  explicit SampleProblem(SampleShape shape)
      : shape_(std::move(shape)),
        image_((shape_.is_channels_last ? channels_last_view : View::dense)(shape_.dtype, shape_.image_shape())) {
    // The key leaves these out, so the dense call has the usual ones.
    for (std::size_t i = 0; i < shape_.kernel.size(); ++i) {
      shape_.stride.at(i) = std::max<std::int64_t>(shape_.input[i] / std::max<std::int64_t>(shape_.output[i], 1), 1);
      shape_.margin.at(i) = shape_.kernel[i] / 2;
      shape_.dilation.at(i) = 1;
    }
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

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    const HostSampler sampler(shape_, image_, input);
    const auto index = static_cast<std::int64_t>(element);
    if (operand == kSamples) return sampler.sample(index);
    return operand == kGradPoints ? sampler.grad_point(index) : sampler.grad_mask(index);
  }
  double host_flops(std::size_t operand) const override {
    return 500 + (50 * static_cast<double>(shape_.tap_count() * (operand == kSamples ? 1 : shape_.channels)));
  }

  Tolerance tolerance(std::size_t operand, DType stored) const override {
    double size =
        static_cast<double>(shape_.taps()) * (operand == kSamples ? 1 : 2 * static_cast<double>(shape_.channels));
    if (operand != kSamples && !shape_.is_deformed()) size *= static_cast<double>(std::ranges::max(shape_.input));
    return {.absolute = 8 * size * storage_roundoff(arithmetic_type(stored)), .relative = storage_roundoff(stored)};
  }

 private:
  Call dense_call_into(DType result) const {
    const bool is_forward = shape_.pass == SamplePass::forward;
    SampleViews views{.image = image_,
                      .points = View::dense(shape_.dtype, shape_.points_shape()),
                      .values = View::dense(is_forward ? result : shape_.dtype, shape_.values_shape())};
    if (shape_.has_mask) views.mask = View::dense(shape_.dtype, shape_.mask_shape());
    if (!is_forward) views.grad_points = View::dense(result, shape_.points_shape());
    if (!is_forward && shape_.has_mask) views.grad_mask = View::dense(result, shape_.mask_shape());
    Call call = sample_call(shape_, views);
    call.problem = shared_from_this();
    // With few bits, the coordinates in pixels are exact. A grid reaches a little past the image's far edges.
    call.operands[kPoints].distribution = {
        .centre = 0x1p-3, .radius = shape_.is_deformed() ? 2.F : 1.F, .step = 0x1p-9};
    return call;
  }

  SampleShape shape_;
  View image_;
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

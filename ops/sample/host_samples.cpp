#include "ops/sample/host_samples.hpp"

#include <algorithm>
#include <cmath>

namespace vktune {
namespace {

struct HostTap {
  std::int64_t pixel = 0;  // it may be outside the image
  double weight = 1;
  double slope = 0;  // of the weight, by the number that the point was given as
};

/// Moves a coordinate to within `reach` of the image's pixels, and returns its derivative.
double confine_on_host(const SampleShape& shape, double& x, std::int64_t size, double reach = 0) {
  if (shape.padding == Surround::zeros) return 1;
  double gain = 1;
  const double low = shape.aligns_corners ? 0 : -0.5;
  const double high = static_cast<double>(size - 1) - low;
  while (shape.padding == Surround::reflection && high > low && (x < low || x > high)) {
    x = (2 * (x < low ? low : high)) - x;
    gain = -gain;
  }
  if (x <= 0 || x >= static_cast<double>(size - 1)) gain = 0;
  x = std::clamp(x, -reach, static_cast<double>(size - 1) + reach);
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

/// The kernels move a cubic's point, and not each of its taps, as far as that gives the same sample.
std::int64_t last_tap(const SampleShape& shape, double x, std::int64_t size) {
  const double margin = shape.aligns_corners ? 0 : 0.5;
  const double cubic_reach = shape.padding == Surround::border ? 1 : margin;
  confine_on_host(shape, x, size, shape.interpolation == Interpolation::cubic ? cubic_reach : 0);
  if (shape.interpolation == Interpolation::nearest) return std::llrint(x);
  return std::llround(std::floor(x)) + (shape.taps() / 2);
}

class HostSampler {
 public:
  HostSampler(const SampleShape& shape, const SampleViews& views, const InputReader& input)
      : shape_(&shape), image_(&views.image), values_(&views.values), input_(&input) {}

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

  double grad_pixel(std::int64_t element) const {
    Sizes at(image_->shape.size());
    for (std::size_t i = 0; i < at.size(); ++i) at[i] = element / image_->strides[i] % image_->shape[i];
    const std::int64_t plane = (at[0] * shape_->groups) + (at[1] / (shape_->channels / shape_->groups));
    double sum = 0;
    for (std::int64_t point = 0; point < shape_->points(); ++point) {
      double share = factor(plane, point);
      for (std::size_t axis = 2; const std::vector<HostTap>& taps : locate(plane, point)) {
        double weight = 0;
        for (const HostTap& tap : taps) weight += tap.pixel == at[axis] ? tap.weight : 0;
        share *= weight;
        ++axis;
      }
      const std::int64_t first = (at[0] * values_->strides[0]) + (at[1] * values_->strides[1]);
      sum += share * read(kSamples, first + (point * values_->strides.back()));
    }
    return sum;
  }

  /// As templates/sample/cells.comp numbers it.
  std::int64_t cell(std::int64_t plane, std::int64_t point) const {
    std::int64_t number = plane;
    for (std::size_t axis = 0; axis < shape_->input.size(); ++axis) {
      const std::int64_t span = shape_->input[axis] + shape_->taps() - 1;
      const std::int64_t last = last_tap(*shape_, coordinate(plane, point, axis), shape_->input[axis]);
      if (last < 0 || last >= span) return shape_->cells();
      number = (number * span) + last;
    }
    return number;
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

  double gain(std::size_t axis) const {
    return shape_->is_deformed() ? 1 : static_cast<double>(shape_->input[axis] - (shape_->aligns_corners ? 1 : 0)) / 2;
  }

  /// In pixels.
  double coordinate(std::int64_t plane, std::int64_t point, std::size_t axis) const {
    if (shape_->is_deformed()) return deformed_coordinate(plane, point, axis);
    const std::int64_t end = ((plane * shape_->points()) + point + 1) * shape_->rank();
    const double given = read(kPoints, end - 1 - static_cast<std::int64_t>(axis));
    return as_computed(shape_->dtype, (given + 1) * gain(axis)) - (shape_->aligns_corners ? 0 : 0.5);
  }

  Taps locate(std::int64_t plane, std::int64_t point) const {
    Taps taps;
    for (std::size_t axis = 0; axis < shape_->input.size(); ++axis)
      taps.push_back(taps_on_host(*shape_, coordinate(plane, point, axis), gain(axis), shape_->input[axis]));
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
  const View* values_;
  const InputReader* input_;
};

}  // namespace

double host_sample(const SampleShape& shape, const SampleViews& views, std::size_t operand, std::uint64_t element,
                   const InputReader& input) {
  const HostSampler sampler(shape, views, input);
  const auto index = static_cast<std::int64_t>(element);
  if (operand == kSamples) return sampler.sample(index);
  if (operand == kSampledImage) return sampler.grad_pixel(index);
  return operand == kGradPoints ? sampler.grad_point(index) : sampler.grad_mask(index);
}

MadeInputs sort_points_on_host(const SampleShape& shape, const SampleViews& views, const InputReader& input) {
  const HostSampler sampler(shape, views, input);
  std::vector<std::pair<std::int64_t, std::int64_t>> entries;
  for (std::int64_t plane = 0; plane < shape.planes(); ++plane) {
    for (std::int64_t point = 0; point < shape.points(); ++point)
      entries.emplace_back(sampler.cell(plane, point), std::ssize(entries));
  }
  std::ranges::sort(entries);
  MadeInputs made;
  for (const auto& [cell, point] : entries) {
    made[kCells].push_back(static_cast<double>(cell));
    made[kCellOrder].push_back(static_cast<double>(point));
  }
  return made;
}

}  // namespace vktune

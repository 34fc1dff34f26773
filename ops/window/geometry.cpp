#include "ops/window/geometry.hpp"

#include <algorithm>
#include <cmath>

#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "vktune/image.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kMostFilteredLength = (std::int64_t{1} << 30) - 1;  // so that a product of two fits
constexpr std::int64_t kMostPadding = std::int64_t{1} << 52;
constexpr double kMostTaps = 0x1p34;

/// Of windows that each take a share of `from`, in whole pixels.
TapCounts adaptive_taps(std::int64_t from, std::int64_t to) {
  const bool is_even = from % to == 0 || to % from == 0;
  const std::int64_t most = std::min(ceil_div(from, to) + (is_even ? 0 : 1), from);
  return {.usual = 3 * from <= to ? 1 : most, .most = most};
}

TapCounts sliding_taps(const Windows& windows, const WindowAxis& axis) {
  std::int64_t most = windows.kind == WindowKind::unfold ? 1 : std::min(axis.kernel, axis.inputs);
  if (windows.is_backward && axis.dilation > axis.stride) {
    most = std::min(axis.kernel, ((axis.outputs - 1) * axis.stride / axis.dilation) + 1);
  } else if (windows.is_backward) {
    most = std::min(((axis.kernel - 1) * axis.dilation / axis.stride) + 1, axis.outputs);
  }
  return {.usual = most, .most = most};
}

TapCounts filter_taps(const Windows& windows, const WindowAxis& axis) {
  const double step = windows.step(axis);
  const auto capped = [](double count, std::int64_t limit) {
    return static_cast<std::int64_t>(std::clamp(std::ceil(count), 1.0, static_cast<double>(limit)));
  };
  double reach = windows.is_cubic() ? 4 : 2;
  if (windows.is_nearest()) reach = 1;
  if (windows.is_widened()) reach *= std::max(step, 1.0);
  if (!windows.is_backward) {
    const std::int64_t most = capped(reach, windows.is_widened() ? axis.inputs : 4);
    return {.usual = most, .most = most, .is_bound = !windows.is_widened()};
  }
  if (step == 0) return {.usual = axis.outputs, .most = axis.outputs, .is_bound = false};
  // A scale may put outputs beyond the image, and they all take its last pixel.
  const double beyond = std::max(static_cast<double>(axis.outputs) - (static_cast<double>(axis.inputs) / step), 0.0);
  return {.usual = capped((reach / step) - 1e-6, axis.outputs),
          .most = capped((reach / step) + beyond, axis.outputs),
          .is_bound = false};
}

TapCounts padding_taps(const Windows& windows, const WindowAxis& axis) {
  const std::int64_t after = axis.outputs - axis.inputs - axis.padding;
  const std::int64_t widest = std::max({axis.padding, after, std::int64_t{0}});
  if (!windows.is_backward || windows.kind == WindowKind::constant || widest == 0) return {};
  const std::int64_t usual = std::max<std::int64_t>(axis.outputs / axis.inputs, 1);
  if (windows.kind != WindowKind::replicate) return {.usual = usual, .most = 3};
  return {.usual = usual, .most = axis.inputs == 1 ? axis.outputs : std::min(widest + 1, axis.outputs)};
}

void check_sliding(WindowKind kind, WindowAxis& axis) {
  if (axis.outputs == 1) axis.stride = std::min(axis.stride, kMostWindow);
  if (axis.kernel == 1) axis.dilation = std::min(axis.dilation, kMostWindow);
  const auto& [inputs, outputs, kernel, stride, padding, dilation, scale] = axis;
  const std::int64_t span = checked_product({kernel, dilation}).value_or(kMostWindow + 1);
  bool fits = std::min({kernel, stride, dilation}) >= 1 && padding >= 0 &&
              std::max({span, stride, padding}) <= kMostWindow &&
              checked_product({outputs, stride}).value_or(kMostPadding) < kMostPadding;
  // The last window must start at least so many pixels before the end.
  const std::int64_t covered = kind == WindowKind::fractional_max ? kernel : 1;
  if (fits && kind != WindowKind::unfold)
    fits = padding <= span - dilation && (outputs - 1) * stride <= inputs + padding - covered;
  if (fits) return;
  fail<InputError>(
      "windows with the kernel {}, the stride {}, the padding {} and the dilation {} cannot take {} pixels to {}",
      kernel, stride, padding, dilation, inputs, outputs);
}

void check_padding(WindowKind kind, const WindowAxis& axis) {
  std::int64_t most = kMostPadding;
  if (kind == WindowKind::reflect) most = axis.inputs - 1;
  if (kind == WindowKind::circular) most = axis.inputs;
  if (axis.padding > -kMostPadding && axis.padding <= most && axis.outputs - axis.inputs - axis.padding <= most) return;
  fail<InputError>("a {} padding of {} cannot take {} elements to {}, as it may add at most {} on each side",
                   kWindowKindNames.at(static_cast<std::size_t>(kind)), axis.padding, axis.inputs, axis.outputs, most);
}

}  // namespace

WindowForm Windows::form() const {
  if (takes_maxima()) return is_backward ? WindowForm::match : WindowForm::peak;
  return !is_backward && (is_nearest() || kind >= WindowKind::constant) ? WindowForm::move : WindowForm::sum;
}

double Windows::step(const WindowAxis& axis) const {
  constexpr double kMostStep = 0x1p60;  // so that positions stay finite in f32
  const auto inputs = static_cast<double>(axis.inputs);
  const auto outputs = static_cast<double>(axis.outputs);
  if (kind == WindowKind::fractional_max)
    return (inputs - static_cast<double>(axis.kernel)) / std::max(outputs - 1, 1.0);
  if (is_aligned()) return outputs > 1 ? (inputs - 1) / (outputs - 1) : 0;
  return axis.scale > 0 ? std::min(1 / axis.scale, kMostStep) : inputs / outputs;
}

TapCounts Windows::taps(const WindowAxis& axis) const {
  if (slides()) return sliding_taps(*this, axis);
  if (is_adaptive())
    return is_backward ? adaptive_taps(axis.outputs, axis.inputs) : adaptive_taps(axis.inputs, axis.outputs);
  if (interpolates()) return keeps(axis) ? TapCounts() : filter_taps(*this, axis);
  if (pads()) return padding_taps(*this, axis);
  if (!is_backward) return {.usual = axis.kernel, .most = axis.kernel};
  const std::int64_t room = std::max<std::int64_t>(axis.inputs - axis.kernel, 1);
  const std::int64_t reach = (axis.kernel + 2 + (2 * margin())) * (axis.outputs - 1);
  const std::int64_t most = std::clamp<std::int64_t>(ceil_div(reach, room), 1, axis.outputs);
  return {.usual = most, .most = most};
}

double Windows::all_taps(std::int64_t TapCounts::* which) const {
  double product = 1;
  for (const WindowAxis& axis : axes) product *= static_cast<double>(taps(axis).*which);
  return product;
}

std::int64_t Windows::margin() const {
  constexpr std::int64_t kExactBelow = std::int64_t{1} << 20;
  std::int64_t most = 0;
  for (const WindowAxis& axis : axes) {
    if (kind == WindowKind::fractional_max && axis.inputs * axis.outputs >= kExactBelow)
      most = std::max(most, 1 + (axis.inputs / kExactBelow));
  }
  return most;
}

Sizes Windows::input_shape() const {
  Sizes shape = {batch, channels};
  for (const WindowAxis& axis : axes) shape.push_back(axis.inputs);
  return shape;
}

Sizes Windows::output_shape() const {
  Sizes shape = {batch, channels};
  for (const WindowAxis& axis : axes) {
    if (kind == WindowKind::unfold) shape.push_back(axis.kernel);
  }
  for (const WindowAxis& axis : axes) shape.push_back(axis.outputs);
  return shape;
}

void Windows::check(DType dtype) {
  if (axes.empty() || axes.size() > 3) fail<InputError>("windows have one to three axes, not {}", axes.size());
  const bool weighs = kind >= WindowKind::fractional_max && kind < WindowKind::constant && !is_nearest();
  if (weighs && !is_floating(dtype)) fail<InputError>("input must have a floating dtype, not {}", to_string(dtype));
  for (WindowAxis& axis : axes) {
    if (std::min(axis.inputs, axis.outputs) < 1)
      fail<InputError>("an axis cannot go from {} pixels to {}, as neither may be empty", axis.inputs, axis.outputs);
    if (!slides() && !pads() && std::max(axis.inputs, axis.outputs) > kMostFilteredLength)
      fail<InputError>("an axis may have at most {} pixels", kMostFilteredLength);
    if (!std::isfinite(axis.scale) || axis.scale < 0)
      fail<InputError>("the scale is {}, but must be finite and not negative", axis.scale);
    if (kind == WindowKind::fractional_max)
      axis = {.inputs = axis.inputs, .outputs = axis.outputs, .kernel = axis.kernel};
    if (slides() || kind == WindowKind::fractional_max) check_sliding(kind, axis);
    if (pads()) check_padding(kind, axis);
  }
  count_elements(input_shape());
  count_elements(output_shape());
  if (all_taps(&TapCounts::most) > kMostTaps) fail<InputError>("a result may take at most 2^34 elements");
}

}  // namespace vktune

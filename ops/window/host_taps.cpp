#include "ops/window/host_taps.hpp"

#include <algorithm>
#include <cmath>

#include "support/arithmetic.hpp"

namespace vktune {
namespace {

using HostTaps = std::vector<HostTap>;

class HostAxis {
 public:
  HostAxis(const Windows& windows, const WindowAxis& axis, DType real)
      : windows_(&windows), axis_(axis), real_(real), step_(rounded(windows.step(axis))) {}

  HostTaps of_output(std::int64_t output, double sample) const {
    if (windows_->slides()) return sliding(output);
    if (windows_->is_adaptive())
      return even(output * axis_.inputs / axis_.outputs, ceil_div((output + 1) * axis_.inputs, axis_.outputs));
    if (windows_->pads()) return padded(output - axis_.padding);
    if (windows_->keeps(axis_)) return {{.position = output}};
    if (windows_->is_widened()) return widened(output);
    return windows_->interpolates() ? filtered(output) : fractional(output, sample);
  }

  /// Whether some sample may put the window on the pixel.
  bool may_cover(std::int64_t output, std::int64_t pixel) const {
    const std::int64_t start = output * (axis_.inputs - axis_.kernel);
    const std::int64_t margin = windows_->margin();
    return axis_.outputs == 1 || ((pixel - axis_.kernel - margin) * (axis_.outputs - 1) <= start &&
                                  start < (pixel + 2 + margin) * (axis_.outputs - 1));
  }

 private:
  double rounded(double value) const { return real_ == DType::f64 ? value : static_cast<float>(value); }
  std::int64_t inside(std::int64_t pixel) const { return std::clamp<std::int64_t>(pixel, 0, axis_.inputs - 1); }

  static HostTaps even(std::int64_t first, std::int64_t end) {
    HostTaps taps;
    for (std::int64_t i = first; i < end; ++i)
      taps.push_back({.position = i, .weight = 1 / static_cast<double>(end - first)});
    return taps;
  }

  HostTaps sliding(std::int64_t output) const {
    HostTaps taps;
    double counted = 0;
    for (std::int64_t i = 0; i < axis_.kernel; ++i) {
      const std::int64_t pixel = (output * axis_.stride) + (i * axis_.dilation) - axis_.padding;
      if (pixel == inside(pixel)) taps.push_back({.position = pixel, .within = i});
      if (pixel == inside(pixel) || (windows_->counts_padding && pixel < axis_.inputs + axis_.padding)) ++counted;
    }
    for (HostTap& tap : taps) tap.weight = windows_->kind == WindowKind::average ? 1 / counted : 1;
    return taps;
  }

  HostTaps padded(std::int64_t pixel) const {
    if (pixel == inside(pixel) || windows_->kind == WindowKind::replicate) return {{.position = inside(pixel)}};
    if (windows_->kind == WindowKind::reflect) return {{.position = (2 * inside(pixel)) - pixel}};
    if (windows_->kind == WindowKind::circular) return {{.position = (pixel + axis_.inputs) % axis_.inputs}};
    return {};
  }

  HostTaps fractional(std::int64_t output, double sample) const {
    const auto start_at = [&](std::int64_t number) {
      return static_cast<std::int64_t>(rounded(rounded(static_cast<double>(number) + sample) * step_));
    };
    const std::int64_t room = axis_.inputs - axis_.kernel;
    const std::int64_t first = output == axis_.outputs - 1 ? room : std::min(start_at(output) - start_at(0), room);
    return even(first, first + axis_.kernel);
  }

  double weight_at(double distance) const {
    const double x = std::abs(distance);
    if (!windows_->is_cubic()) return std::max(1 - x, 0.0);
    const double a = windows_->is_widened() ? -0.5 : -0.75;
    if (x < 1) return ((a + 2) * x * x * x) - ((a + 3) * x * x) + 1;
    return x < 2 ? a * ((x * x * x) - (5 * x * x) + (8 * x) - 4) : 0;
  }

  HostTaps filtered(std::int64_t output) const {
    const bool is_centred = windows_->kind != WindowKind::nearest && !windows_->is_aligned();
    double centre = rounded(step_ * rounded(static_cast<double>(output) + (is_centred ? 0.5 : 0)));
    if (is_centred && !windows_->is_nearest()) centre = rounded(centre - 0.5);
    if (!windows_->is_cubic()) centre = std::max(centre, 0.0);
    const std::int64_t below =
        std::min(static_cast<std::int64_t>(std::floor(static_cast<float>(centre))), axis_.inputs - 1);
    if (windows_->is_nearest()) return {{.position = below}};
    const double fraction = std::clamp(centre - static_cast<double>(below), 0.0, 1.0);
    HostTaps taps;
    for (std::int64_t i = -1; i <= 2; ++i)
      taps.push_back({.position = inside(below + i), .weight = weight_at(static_cast<double>(i) - fraction)});
    return taps;
  }

  HostTaps widened(std::int64_t output) const {
    const double width = std::max(step_, 1.0);
    const double middle = rounded(step_ * rounded(static_cast<double>(output) + 0.5));
    HostTaps taps;
    double total = 0;
    for (std::int64_t i = inside(std::llround(middle - (2 * width))); i <= inside(std::llround(middle + (2 * width)));
         ++i) {
      taps.push_back({.position = i, .weight = weight_at((static_cast<double>(i) + 0.5 - middle) / width)});
      total += taps.back().weight;
    }
    for (HostTap& tap : taps) tap.weight /= total == 0 ? 1 : total;
    return taps;
  }

  const Windows* windows_;
  WindowAxis axis_;
  DType real_;
  double step_;
};

}  // namespace

HostTaps host_taps(const Windows& windows, const WindowAxis& axis, std::int64_t position, DType real, double sample) {
  const HostAxis host(windows, axis, real);
  if (!windows.is_backward) return host.of_output(position, sample);
  HostTaps taps;
  for (std::int64_t output = 0; output < axis.outputs; ++output) {
    if (windows.kind == WindowKind::fractional_max) {
      if (host.may_cover(output, position)) taps.push_back({.position = output});
      continue;
    }
    for (const HostTap& tap : host.of_output(output, 0)) {
      if (tap.position == position) taps.push_back({.position = output, .within = tap.within, .weight = tap.weight});
    }
  }
  return taps;
}

}  // namespace vktune

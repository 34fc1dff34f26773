#pragma once

// Pooling, interpolation, padding and unfolding are separable: along each axis, a result takes a few weighted positions
// of the source, its taps.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "generator/view.hpp"

namespace vktune {

enum class WindowKind : std::uint8_t {
  max,
  adaptive_max,
  fractional_max,
  average,
  area,
  nearest,
  nearest_exact,
  linear,
  linear_aligned,
  cubic,
  cubic_aligned,
  constant,
  reflect,
  replicate,
  circular,
  unfold,
};

inline constexpr auto kWindowKindNames = std::to_array<std::string_view>(
    {"max", "adaptive_max", "fractional_max", "average", "area", "nearest", "nearest_exact", "linear", "linear_aligned",
     "cubic", "cubic_aligned", "constant", "reflect", "replicate", "circular", "unfold"});

/// What becomes of a result's taps: the only one is copied, they are summed, the largest is taken, or those are summed
/// whose index names the result.
enum class WindowForm : std::uint8_t { move, sum, peak, match };

struct WindowAxis {
  std::int64_t inputs = 1, outputs = 1;
  std::int64_t kernel = 1, stride = 1, padding = 0, dilation = 1;
  double scale = 0;  // outputs for an input; 0 goes by the sizes
};

/// The taps of a result along one axis.
struct TapCounts {
  std::int64_t usual = 1;
  std::int64_t most = 1;
  bool is_bound = true;  // otherwise `most` is an estimate
};

struct Windows {
  bool takes_maxima() const { return kind <= WindowKind::fractional_max; }
  bool slides() const { return kind == WindowKind::max || kind == WindowKind::average || kind == WindowKind::unfold; }
  bool is_adaptive() const { return kind == WindowKind::adaptive_max || kind == WindowKind::area; }
  bool interpolates() const { return kind >= WindowKind::nearest && kind <= WindowKind::cubic_aligned; }
  bool is_nearest() const { return kind == WindowKind::nearest || kind == WindowKind::nearest_exact; }
  bool is_cubic() const { return kind == WindowKind::cubic || kind == WindowKind::cubic_aligned; }
  bool is_aligned() const { return kind == WindowKind::linear_aligned || kind == WindowKind::cubic_aligned; }
  bool pads() const { return kind >= WindowKind::constant && kind <= WindowKind::circular; }
  bool is_widened() const { return antialiases && interpolates() && !is_nearest(); }
  WindowForm form() const;

  /// Inputs from one output to the next.
  double step(const WindowAxis& axis) const;

  /// Whether an interpolation leaves the axis as it is.
  bool keeps(const WindowAxis& axis) const { return interpolates() && axis.inputs == axis.outputs && step(axis) == 1; }

  TapCounts taps(const WindowAxis& axis) const;

  /// The product over the axes, of `usual` or of `most`.
  double all_taps(std::int64_t TapCounts::* which) const;

  /// The pixels by which rounding may move a fractional window, beyond what its sample may.
  std::int64_t margin() const;

  Sizes input_shape() const;
  Sizes output_shape() const;

  /// Throws InputError. It also shortens steps that are never taken.
  void check(DType dtype);

  WindowKind kind = WindowKind::max;
  bool is_backward = false;
  std::int64_t batch = 1, channels = 1;
  std::vector<WindowAxis> axes{};  // one to three, the outermost first
  bool antialiases = false;
  bool counts_padding = true;
  bool orders_zeros = false;
  double divisor = 0;
};

}  // namespace vktune

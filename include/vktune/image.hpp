#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "vktune/tensor.hpp"

namespace vktune {

// Tensors here are images of [N, C, H, W] or volumes of [N, C, D, H, W], of one floating dtype, with any strides. Pairs
// are for H and W. With `is_backward`, `output` is read as the output's gradient, and `input` is written as the
// input's.

/// The most that a window may span, or step, along an axis.
inline constexpr std::int64_t kMostWindow = (std::int64_t{1} << 28) - 1;

/// The output's shape says how many windows there are. Each must cover a pixel. A NaN wins, and of equals the first.
/// It also takes integers.
struct MaxPool {
  Tensor input{};
  std::array<std::int64_t, 2> kernel{1, 1};
  std::array<std::int64_t, 2> stride{1, 1};
  std::array<std::int64_t, 2> padding{0, 0};
  std::array<std::int64_t, 2> dilation{1, 1};
  Tensor output{};
  Tensor indices{};  ///< i64, of the output's shape: (z * H + y) * W + x of each maximum. A backward pass reads it.
  bool is_backward = false;
  bool writes_indices = true;  ///< without a backward pass, they can be left out
  bool orders_zeros = false;   ///< whether 0 wins over -0
  std::int64_t depth_kernel = 1, depth_stride = 1, depth_padding = 0, depth_dilation = 1;
  bool is_adaptive = false;  ///< whether the windows are those of `Filter::area`, and follow from the shapes alone
  /// For fractional pooling, as in PyTorch: [N, C, 2] for W and H, or [N, C, 3] for D, H and W. These floats from 0 up
  /// to 1 place the windows of each channel, which then have no stride, padding or dilation.
  std::optional<Tensor> samples{};
  bool is_fractional = false;  ///< for a backward pass, which then needs no samples
};

/// The output's shape says how many windows there are. What hangs over the padding's end does not count.
struct AveragePool {
  Tensor input{};
  std::array<std::int64_t, 2> kernel{1, 1};
  std::array<std::int64_t, 2> stride{1, 1};
  std::array<std::int64_t, 2> padding{0, 0};
  bool counts_padding = true;
  double divisor = 0;  ///< in place of a window's count of pixels, unless it is 0
  Tensor output{};
  bool is_backward = false;
  std::int64_t depth_kernel = 1, depth_stride = 1, depth_padding = 0;
};

/// PyTorch's modes of interpolation. `area` is adaptive average pooling.
enum class Filter : std::uint8_t { nearest, bilinear, bilinear_aligned, area, nearest_exact, bicubic, bicubic_aligned };

/// The nearest filters take any dtype.
struct Resize {
  Tensor input{};
  Filter filter = Filter::bilinear;
  std::array<double, 2> scale{0, 0};  ///< output pixels for an input pixel; 0 goes by the shapes
  Tensor output{};
  bool is_backward = false;
  bool antialiases = false;  ///< widens a bilinear or bicubic filter as the image shrinks
  double depth_scale = 0;
};

}  // namespace vktune

#pragma once

#include <cstdint>
#include <vector>

#include "vktune/device.hpp"

namespace vktune {

// Tensors here have one dtype, which may be any, and any strides. With `is_backward`, `output` is read as the output's
// gradient, and `input` is written as the input's.

enum class PadMode : std::uint8_t { constant, reflect, replicate, circular };

/// Pads or crops up to three axes. The output's shape says how much follows the input. A reflection must be shorter
/// than its axis, and a wrap no longer. In a tensor of over five axes, only the last four may change.
struct Pad {
  Tensor input{};
  PadMode mode = PadMode::constant;
  std::vector<std::int64_t> before{};  ///< for each of the last axes; a negative amount crops
  Scalar value = std::int64_t{0};      ///< of a constant padding
  Tensor output{};
  bool is_backward = false;
};

/// Copies out the windows that slide over [N, C, sizes...], in one to three dimensions, with zeros beyond its edges.
/// The backward pass is folding: it sums the windows where they overlap.
struct Unfold {
  Tensor input{};
  std::vector<std::int64_t> stride{};    ///< for each of the sizes; empty means 1
  std::vector<std::int64_t> padding{};   ///< empty means 0
  std::vector<std::int64_t> dilation{};  ///< empty means 1
  Tensor output{};                       ///< [N, C, a window's sizes..., the counts of windows...]
  bool is_backward = false;
};

/// Resamples one axis of u8 images of [N, C, H, W] in fixed point, as image libraries do. Each result is rounded and
/// clamped to a byte. It has no backward pass.
struct FilterBytes {
  Tensor input{};
  std::int64_t axis = -1;
  /// i32 [outputs, 1 + taps]: for each output, its first input and then the weights. Taps beyond the image take its
  /// edge.
  Tensor filters{};
  std::int64_t fraction_bits = 14;  ///< of the weights, from 1 to 30
  Tensor output{};
};

extern template struct detail::Entry<FilterBytes>;
extern template struct detail::Entry<Pad>;
extern template struct detail::Entry<Unfold>;

}  // namespace vktune

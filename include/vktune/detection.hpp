#pragma once

// The operations of object detectors, as torchvision defines them. `Device::run` queues each. See docs/sampling.md.

#include <cstdint>
#include <optional>

#include "vktune/device.hpp"

namespace vktune {

/// What a bin gives: the mean of bilinear samples, or the maximum or the mean of whole pixels.
enum class BinPooling : std::uint8_t { interpolated, maximum, average };

/// Boxes in a batch of images. The tensors hold floats, and may be views of one [regions, 5] table.
struct Regions {
  Tensor images{};              ///< [regions]: the number of each one's image. A region of no image is an `IndexError`.
  Tensor starts{};              ///< [regions, 2]: x and y of the top left corner
  Tensor ends{};                ///< [regions, 2]: of the bottom right corner
  bool ends_are_sizes = false;  ///< whether `ends` has widths and heights instead
  double scale = 1;             ///< pixels for each unit of the coordinates
};

/// Cuts each region into bins, and pools each bin: `roi_align`, `roi_pool`, `ps_roi_align` and `ps_roi_pool`.
struct RegionPool {
  Tensor input{};  ///< [batch, channels, height, width]
  Regions regions{};
  BinPooling pooling = BinPooling::interpolated;
  std::int64_t samples = 0;  ///< on each axis of an interpolated bin; 0 means about one for each pixel
  bool is_aligned = false;   ///< for interpolated bins: whether the first pixel's centre is at 0.5, or at 0
  /// Whether each bin has channels of its own: bin b of output channel c reads input channel c * bins + b.
  bool is_position_sensitive = false;
  Tensor output{};  ///< [regions, channels, bins down, bins across]
  /// i32, as the output. For a maximum, y * width + x of its pixel, or -1. Otherwise c * bins + b.
  std::optional<Tensor> indices{};
};

struct RegionPoolBackward {
  RegionPool forward{};  ///< its input and output are not used, and its indices, as it wrote them, only for a maximum
  Tensor grad_output{};
  Tensor grad_input{};
};

/// Non-maximum suppression. From the highest score down, it keeps each box that no kept box covers.
struct SuppressBoxes {
  Tensor boxes{};        ///< [boxes, 4]: left, top, right and bottom
  Tensor scores{};       ///< [boxes]; of equal ones, the first goes first
  double threshold = 0;  ///< a box covers another if their intersection is more than this share of their union
  Tensor kept{};         ///< i64 [boxes]: the positions of the kept boxes, best first, and then -1
  Tensor count{};        ///< i64 []: how many are kept
};

extern template struct detail::Entry<RegionPool>;
extern template struct detail::Entry<RegionPoolBackward>;
extern template struct detail::Entry<SuppressBoxes>;

}  // namespace vktune

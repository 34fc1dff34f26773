#pragma once

// Sampling images at computed points. `Device::run` queues each operation. See docs/sampling.md.

#include <array>
#include <cstdint>
#include <optional>

#include "vktune/device.hpp"

namespace vktune {

/// The cubic is Keys', with a = -0.75.
enum class Interpolation : std::uint8_t { linear, nearest, cubic };

/// What surrounds an image: zeros, its outer pixels, or its mirror images.
enum class Surround : std::uint8_t { zeros, border, reflection };

/// As PyTorch's `grid_sample`. An image has the axes height and width, and a volume has depth before those.
struct GridSample {
  Tensor input{};  ///< [batch, channels, pixels...]
  Tensor grid{};   ///< [batch, points..., 2 or 3], with x first. The input spans -1 to 1.
  Interpolation interpolation = Interpolation::linear;
  Surround padding = Surround::zeros;
  bool aligns_corners = false;  ///< whether -1 and 1 are the centres of the outer pixels, or their edges
  Tensor output{};              ///< [batch, channels, points...]
};

struct GridSampleBackward {
  GridSample forward{};  ///< its output is not used
  Tensor grad_output{};
  std::optional<Tensor> grad_input{};
  std::optional<Tensor> grad_grid{};
};

/// As PyTorch's `affine_grid`: the grid that applies each matrix to the positions of an image's pixels.
struct AffineGrid {
  Tensor matrices{};  ///< [batch, 2, 3], or [batch, 3, 4] for volumes
  bool aligns_corners = false;
  Tensor output{};  ///< [batch, pixels..., 2 or 3]
};

/// The patches of a deformable convolution, which is their product with its weights. Each tap of each patch is moved by
/// an offset, and sampled linearly, with zeros around the image. Pairs have the height first.
struct DeformedPatches {
  Tensor input{};  ///< [batch, channels, height, width]
  /// [batch, groups * taps * 2, output height, output width], in pixels, with y first. Each group of channels has its
  /// own.
  Tensor offsets{};
  std::optional<Tensor> mask{};  ///< [batch, groups * taps, output height, output width]: a factor for each sample
  std::array<std::int64_t, 2> stride{1, 1};
  std::array<std::int64_t, 2> padding{0, 0};
  std::array<std::int64_t, 2> dilation{1, 1};
  Tensor output{};  ///< [batch, channels, kernel height, kernel width, output height, output width]
};

struct DeformedPatchesBackward {
  DeformedPatches forward{};  ///< its output is not used
  Tensor grad_output{};
  std::optional<Tensor> grad_input{};
  std::optional<Tensor> grad_offsets{};
  std::optional<Tensor> grad_mask{};  ///< only with `grad_offsets`
};

extern template struct detail::Entry<AffineGrid>;
extern template struct detail::Entry<DeformedPatches>;
extern template struct detail::Entry<DeformedPatchesBackward>;
extern template struct detail::Entry<GridSample>;
extern template struct detail::Entry<GridSampleBackward>;

}  // namespace vktune

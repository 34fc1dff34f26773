#pragma once

#include "torch_ops/tensors.hpp"

namespace vk_torch {

/// The windows that slide over [N, C, sizes...]. Laid out as columns, they are [N, C * taps, windows].
struct Patches {
  Tensor cut(const Tensor& images) const;

  /// Sums the columns where they overlap.
  Tensor join(const Tensor& columns) const;

  // Each has a value for every axis.
  IntArrayRef sizes;
  IntArrayRef counts;  // of windows
  IntArrayRef kernel;
  IntArrayRef stride;
  IntArrayRef padding;
  IntArrayRef dilation;
};

}  // namespace vk_torch

#pragma once

// From PyTorch's signals, images and volumes to the runtime's windows.

#include <array>

#include "torch_ops/tensors.hpp"

namespace vk_torch {

/// A tensor with `rank` spatial axes as [N, C, H, W] or [N, C, D, H, W]. A signal is an image of one row.
vktune::Tensor images_of(const Tensor& tensor, std::int64_t rank);

/// For H and W, from a list with a value for each of two or three axes, or one for all.
inline std::array<std::int64_t, 2> pair_of(IntArrayRef given) {
  return {given[given.size() < 2 ? 0 : given.size() - 2], given.back()};
}

/// Whether one side of some windows is empty. The side that they would write is then zeroed.
bool settles_empty(const Tensor& input, const Tensor& output, bool is_backward);

/// The shape with its last sizes replaced.
at::DimVector with_last_sizes(const Tensor& model, IntArrayRef sizes);

/// A list with a value for each of so many axes, from that or from one for all.
at::DimVector for_each_axis(const char* name, IntArrayRef given, std::int64_t rank);

/// That it has channels, perhaps a batch, and `rank` more axes that are not empty.
void require_spatial(const char* name, const Tensor& tensor, std::int64_t rank);

/// Bilinear or bicubic, on u8 images of [N, C, H, W]. A scale of 0 goes by the shapes.
void resize_bytes(const Tensor& input, const Tensor& output, vktune::Filter filter, bool antialiases,
                  std::array<double, 2> scales);

}  // namespace vk_torch

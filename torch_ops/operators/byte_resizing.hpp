#pragma once

#include <array>

#include "torch_ops/tensors.hpp"

namespace vk_torch {

/// Bilinear or bicubic, on u8 images of [N, C, H, W]. A scale of 0 goes by the shapes.
void resize_bytes(const Tensor& input, const Tensor& output, vktune::Filter filter, bool antialiases,
                  std::array<double, 2> scales);

}  // namespace vk_torch

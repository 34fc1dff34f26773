#pragma once

#include "torch_ops/device/generator.hpp"
#include "torch_ops/tensors.hpp"

namespace vk_torch {

using Source = const std::optional<at::Generator>&;

/// Returns `output`.
Tensor draw_into(const Tensor& output, vktune::Law law, vktune::Scalar first, vktune::Scalar second, Source generator);

/// Uniform in [0, 1), or standard normal. It is at least as fine as f32.
Tensor standard_like(const Tensor& model, vktune::Law law, Source generator);

}  // namespace vk_torch

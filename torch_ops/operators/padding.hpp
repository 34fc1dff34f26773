#pragma once

#include "torch_ops/tensors.hpp"
#include "vktune/windows.hpp"

namespace vk_torch {

/// Completes the operation with these tensors and PyTorch's amounts, and runs it.
void run_pad(vktune::Pad pad, const Tensor& input, const Tensor& output, IntArrayRef amounts);

}  // namespace vk_torch

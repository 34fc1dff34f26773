#pragma once

namespace vk_torch {

/// Serves torchvision's `deform_conv2d`, and its gradients.
void add_deformable_convolution();

}  // namespace vk_torch

#pragma once

#include <memory>
#include <vector>

#include "runtime/vulkan/physical_device.hpp"

namespace vktune {

/// Leaves the devices that a program for CUDA expects: those of the first one's kind, in the order of their PCI
/// addresses, and of these the ones that CUDA_VISIBLE_DEVICES lists. Throws Error if that is none.
void number_as_cuda(std::vector<std::unique_ptr<PhysicalDevice>>& devices);

}  // namespace vktune

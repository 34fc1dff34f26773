#pragma once

#include <vulkan/vulkan.h>

#include "generator/device_info.hpp"

namespace vktune {

/// What the table of known faults goes by, beside the device's limits.
struct DriverFacts {
  VkDriverId id{};
  bool has_mixed_dot_products = false;  // of four signed and four unsigned bytes, in hardware
};

/// Lists the driver's known faults in `device.faults`, and works around them.
void work_around_faults(DeviceInfo& device, const DriverFacts& driver);

}  // namespace vktune

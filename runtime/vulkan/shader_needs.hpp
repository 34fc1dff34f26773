#pragma once

#include <optional>
#include <string>

#include "generator/spirv_cross.hpp"
#include "runtime/vulkan/physical_device.hpp"

namespace vktune {

/// A feature or an extension that a shader needs and the device lacks. A driver may crash on such a shader.
std::optional<std::string> find_lacking_feature(const Spirv& spirv, const PhysicalDevice& device);

}  // namespace vktune

#pragma once

#include <vulkan/vulkan.h>

#include "generator/statistics.hpp"

namespace vktune {

/// Through VK_KHR_pipeline_executable_properties, of a pipeline that was made to capture them.
Statistics read_statistics(VkDevice device, VkPipeline pipeline);

}  // namespace vktune

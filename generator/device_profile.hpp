#pragma once

// A device as JSON: an entry of `vktune devices --json`. With it, configs can be checked where the device is not.

#include <string>
#include <vector>

#include "generator/device_info.hpp"
#include "support/json.hpp"

namespace vktune {

inline constexpr auto kDeviceLimits = std::to_array<std::pair<const char*, std::int64_t DeviceInfo::*>>({
    {"cores", &DeviceInfo::cores},
    {"max_threads", &DeviceInfo::max_threads},
    {"max_groups", &DeviceInfo::max_groups},
    {"max_shared_bytes", &DeviceInfo::max_shared_bytes},
    {"subgroup_size", &DeviceInfo::subgroup_size},
    {"min_subgroup_size", &DeviceInfo::min_subgroup_size},
    {"max_subgroup_size", &DeviceInfo::max_subgroup_size},
    {"max_subgroups", &DeviceInfo::max_subgroups},
    {"tensor_max_size", &DeviceInfo::tensor_max_size},
    {"tensor_shared_bytes", &DeviceInfo::tensor_shared_bytes},
});

/// Such as "float16".
std::vector<std::string> feature_names(const DeviceInfo& device);

/// Such as "f16 16x16x16", or at workgroup scope "f16 16x16x16x128" with the threads.
std::vector<std::string> shape_names(const std::vector<MatrixShape>& shapes);

Json to_profile(const DeviceInfo& device);

}  // namespace vktune

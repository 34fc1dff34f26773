#pragma once

// A device as JSON: an entry of `vktune devices --json`. With it, configs can be checked where the device is not.

#include <string>
#include <vector>

#include "generator/device_info.hpp"
#include "support/json.hpp"

namespace vktune {

/// Such as "float16".
std::vector<std::string> feature_names(const DeviceInfo& device);

/// Such as "f16 16x16x16", or at workgroup scope "f16 16x16x16x128" with the threads.
std::vector<std::string> shape_names(const std::vector<MatrixShape>& shapes);

Json to_profile(const DeviceInfo& device);

/// Throws InputError.
DeviceInfo from_profile(const Json& profile);

}  // namespace vktune

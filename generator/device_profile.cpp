#include "generator/device_profile.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace vktune {

std::vector<std::string> feature_names(const DeviceInfo& device) {
  std::vector<std::string> names;
  for (const auto& [name, member, meaning] : kFeatures) {
    if (device.features.*member) names.emplace_back(name);
  }
  return names;
}

std::vector<std::string> shape_names(const std::vector<MatrixShape>& shapes) {
  std::vector<std::string> names;
  for (const auto& [dtype, m, n, k, threads] : shapes) {
    names.push_back(fmt::format("{} {}x{}x{}", to_string(dtype), m, n, k));
    if (threads > 0) names.back() += fmt::format("x{}", threads);
  }
  return names;
}

Json to_profile(const DeviceInfo& device) {
  Json profile = {{"name", device.identity.name},
                  {"kind", to_string(device.kind)},
                  {"vendor_id", device.identity.vendor_id},
                  {"device_id", device.identity.device_id},
                  {"driver", device.identity.driver},
                  {"memory_bytes", device.memory_bytes},
                  {"max_buffer_bytes", device.max_buffer_bytes}};
  for (const auto& [name, member] : kDeviceLimits) profile[name] = device.*member;
  profile["features"] = feature_names(device);
  profile["matrices"] = shape_names(device.matrices);
  profile["tensors"] = shape_names(device.tensors);
  profile["has_slow_matrices"] = device.has_slow_matrices;
  profile["has_statistics"] = device.has_statistics;
  profile["lost"] = device.lost;
  profile["faults"] = device.faults;
  return profile;
}

}  // namespace vktune

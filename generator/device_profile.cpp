#include "generator/device_profile.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "generator/field_reader.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

constexpr auto kLimits = std::to_array<std::pair<const char*, std::int64_t DeviceInfo::*>>({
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

std::vector<MatrixShape> parse_shapes(const Json& names) {
  std::vector<MatrixShape> shapes;
  for (const std::string name : names) {
    const std::size_t space = name.find(' ');
    const Json rest = {{"sizes", name.substr(space + 1)}};
    std::vector<std::int64_t> sizes = FieldReader(rest).integers("sizes", 1);
    sizes.resize(4);
    shapes.push_back({.dtype = parse_dtype(name.substr(0, space)),
                      .m = sizes[0],
                      .n = sizes[1],
                      .k = sizes[2],
                      .threads = sizes[3]});
  }
  return shapes;
}

}  // namespace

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
  for (const auto& [name, member] : kLimits) profile[name] = device.*member;
  profile["features"] = feature_names(device);
  profile["matrices"] = shape_names(device.matrices);
  profile["tensors"] = shape_names(device.tensors);
  profile["has_slow_matrices"] = device.has_slow_matrices;
  profile["has_statistics"] = device.has_statistics;
  profile["lost"] = device.lost;
  profile["faults"] = device.faults;
  return profile;
}

DeviceInfo from_profile(const Json& profile) {
  const FieldReader fields(profile);
  DeviceInfo device{.identity = {.name = fields.text("name"),
                                 .vendor_id = fields.integer("vendor_id", 0),
                                 .device_id = fields.integer("device_id", 0),
                                 .driver = fields.text("driver")},
                    .kind = parse_device_kind(fields.text("kind")),
                    .memory_bytes = static_cast<std::uint64_t>(fields.integer("memory_bytes", 1)),
                    .max_buffer_bytes = static_cast<std::uint64_t>(fields.integer("max_buffer_bytes", 1)),
                    .matrices = parse_shapes(fields.list("matrices")),
                    .tensors = parse_shapes(profile.value("tensors", Json::array())),
                    .has_slow_matrices = fields.flag("has_slow_matrices", false)};
  for (const auto& [name, member] : kLimits) device.*member = fields.integer(name, 0, device.*member);
  const auto features = fields.list("features").get<std::vector<std::string>>();
  for (const auto& [name, member, meaning] : kFeatures)
    device.features.*member = std::ranges::count(features, name) > 0;
  return device;
}

}  // namespace vktune

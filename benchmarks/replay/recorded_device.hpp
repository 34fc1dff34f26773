#pragma once

// Reads back what `to_profile` writes, for replays and tests on devices that are not present.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "generator/device_profile.hpp"
#include "generator/field_reader.hpp"

namespace vktune {

inline std::vector<MatrixShape> parse_shapes(const Json& names) {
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

/// Throws InputError.
inline DeviceInfo from_profile(const Json& profile) {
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
  for (const auto& [name, member] : kDeviceLimits) device.*member = fields.integer(name, 0, device.*member);
  const auto features = fields.list("features").get<std::vector<std::string>>();
  for (const auto& [name, member, meaning] : kFeatures)
    device.features.*member = std::ranges::count(features, name) > 0;
  return device;
}

}  // namespace vktune

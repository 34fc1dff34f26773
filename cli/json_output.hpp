#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "generator/device_info.hpp"
#include "generator/workload.hpp"
#include "support/json.hpp"
#include "vktune/selection.hpp"

namespace vktune::cli {

inline void print(const Json& document) {
  fmt::print("{}\n", document.dump(2, ' ', false, Json::error_handler_t::replace));
}

inline Json describe(const DeviceInfo& device) {
  return {{"device", device.identity.name},         {"driver", device.identity.driver},
          {"vendor_id", device.identity.vendor_id}, {"device_id", device.identity.device_id},
          {"kind", to_string(device.kind)},         {"cores", device.cores},
          {"memory_bytes", device.memory_bytes}};
}

/// A problem with its fields, and what dispatch picks for it.
inline Json describe(const WorkloadEntry& entry, const Selection& selection) {
  const Problem& problem = *entry.problem;
  Json object = {{"problem", problem.key()}, {"op", problem.family()}};
  for (const Field& field : problem.fields())
    std::visit([&](const auto& value) { object[field.name] = value; }, field.value);
  object["dtype"] = to_string(problem.dtype());
  object["count"] = entry.count;
  object["source"] = to_string(selection.source);
  object["stale"] = selection.stale;
  object["config"] = selection.config;
  return object;
}

}  // namespace vktune::cli

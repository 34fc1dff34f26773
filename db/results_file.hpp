#pragma once

// The JSON of `vktune bench --json`, which `python -m vktune.versus` extends with a baseline's times.

#include <string>
#include <vector>

#include "db/records.hpp"
#include "generator/field_reader.hpp"

namespace vktune {

/// From the keys that exports and results share. They differ in that of the name.
std::pair<DeviceIdentity, DeviceSize> parse_device(const FieldReader& fields, const std::string& name_key);

bool has_baselines(const Json& document);

/// Throws InputError.
std::vector<Baseline> parse_baselines(const Json& document);

}  // namespace vktune

#pragma once

#include <map>
#include <string>
#include <vector>

#include "db/contents.hpp"

namespace vktune {

using Counts = std::map<std::string, std::int64_t>;  // by problem

/// From a key's text, since its family may be unknown here.
std::string op_of(const std::string& key);
std::string dtype_of(const std::string& key);

/// A device's workloads by name. A run may have only some shard, ops or dtypes of one. So it replaces an earlier run's
/// problems of an op and dtype if the two have a problem in common, and otherwise adds to them.
std::map<std::string, Counts> current_workloads(const std::vector<StoredRun>& runs, const DeviceIdentity::Key& device);

}  // namespace vktune

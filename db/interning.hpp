#pragma once

// The ids of the rows that others refer to. Each is added if the file lacks it.

#include <cstdint>
#include <string>

#include "db/records.hpp"
#include "db/sqlite.hpp"
#include "generator/problem.hpp"

namespace vktune {

std::int64_t intern_device(Connection& connection, const DeviceIdentity& identity, const DeviceSize& size);
std::int64_t intern_problem(Connection& connection, const Problem& problem);
std::int64_t intern_config(Connection& connection, const std::string& text);

/// 0 if the file lacks it.
std::int64_t find_problem(Connection& connection, const std::string& key);

}  // namespace vktune

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "db/records.hpp"
#include "db/sqlite.hpp"
#include "generator/problem.hpp"

namespace vktune {

constexpr std::int64_t kApplicationId = 0x564b544e;  // "VKTN"

/// Script i takes the schema from version i to i + 1. A released script never changes; a change appends one.
using Migrations = std::span<const std::string_view>;
Migrations migrations();

/// The file's schema version, 0 if it is empty. Throws InputError if it is another program's or a newer vktune's.
std::int64_t schema_version(Connection& connection, Migrations known = migrations());

/// Brings the file to the newest version, all or nothing. Several processes may do so at once.
void migrate(Connection& connection, Migrations known = migrations());

/// Makes the view FAMILY_problems, with a column for each field, if the file lacks it.
void create_family_view(Connection& connection, const Problem& problem);

/// The ids of the rows that others refer to. Each is added if the file lacks it.
std::int64_t intern_device(Connection& connection, const DeviceIdentity& identity, const DeviceSize& size);
std::int64_t intern_problem(Connection& connection, const Problem& problem);
std::int64_t intern_config(Connection& connection, const std::string& text);

/// 0 if the file lacks it.
std::int64_t find_problem(Connection& connection, const std::string& key);

}  // namespace vktune

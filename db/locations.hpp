#pragma once

// Where databases are, and reading them for a program that must go on without.

#include <filesystem>
#include <optional>
#include <vector>

#include "db/records.hpp"

namespace vktune {

/// VKTUNE_DB, or else the file in the user's data folder. A user with no home has none.
std::optional<std::filesystem::path> default_database_path();

/// Those of the installation, or of the folder VKTUNE_SHIPPED.
std::vector<std::filesystem::path> shipped_databases();

/// Those of the user's database or else of a shipped one, and of this driver or else of another version of it.
/// They may be unknown.
Ceilings load_ceilings(const std::optional<std::filesystem::path>& user_database, const DeviceIdentity& device);

/// Of the user's database, then of the shipped ones. A database that cannot be read costs a warning, but the usual one
/// need not exist: its user has just not tuned yet.
TuningData load_tuning_data(const std::optional<std::filesystem::path>& user_database, const DeviceIdentity& device);

}  // namespace vktune

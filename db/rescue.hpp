#pragma once

#include <filesystem>
#include <vector>

#include "db/records.hpp"

namespace vktune {

/// SQLite goes on writing to a file that has been deleted or cut short, and reports nothing. So a run ends with this.
/// If the database has lost these winners, it exports them to a new file, and throws an Error that names it.
void require_stored(const std::filesystem::path& database, const std::vector<Winner>& winners);

}  // namespace vktune

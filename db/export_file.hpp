#pragma once

// Winners as JSON, a line each, sorted. docs/database.md has the format.

#include <string>
#include <string_view>
#include <vector>

#include "db/records.hpp"

namespace vktune {

/// As an export holds it: to a tenth of a nanosecond.
double exported_time(double nanoseconds);

/// The same winners give the same bytes.
std::string format_export(std::vector<Winner> winners);

/// Throws InputError.
std::vector<Winner> parse_export(std::string_view bytes);

}  // namespace vktune

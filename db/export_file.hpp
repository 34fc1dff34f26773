#pragma once

// Winners as JSON, a line each, sorted. docs/database.md has the format.

#include <string>

#include "db/contents.hpp"

namespace vktune {

/// As an export holds it: to a tenth of a nanosecond.
double exported_time(double nanoseconds);

/// The same winners and ceilings give the same bytes.
std::string format_export(const Contents& contents);

bool is_export(const Json& document);

/// Throws InputError.
Contents parse_export(const Json& document);

}  // namespace vktune

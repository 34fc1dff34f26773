#pragma once

// The JSON files that a database takes in. An export has winners, a line each, sorted, as docs/database.md describes.

#include <string>

#include "db/contents.hpp"
#include "generator/field_reader.hpp"

namespace vktune {

/// As an export holds it: to a tenth of a nanosecond.
double exported_time(double nanoseconds);

/// The same winners and ceilings give the same bytes.
std::string format_export(const Contents& contents);

bool is_export(const Json& document);

/// Throws InputError.
Contents parse_export(const Json& document);

/// Results are the JSON of `vktune bench --json`, which `python -m vktune.versus` extends with a baseline's times.
bool has_baselines(const Json& document);

/// Throws InputError.
std::vector<Baseline> parse_baselines(const Json& document);

}  // namespace vktune

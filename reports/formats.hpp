#pragma once

// The forms of what `build_report` gives. In each, names from files and drivers stay text.

#include <string>

#include "support/json.hpp"

namespace vktune {

/// One page that needs no other file, and may load none.
std::string to_html(const Json& report);

/// A row for each device, workload and problem.
std::string to_csv(const Json& report);

std::string to_markdown(const Json& report);

}  // namespace vktune

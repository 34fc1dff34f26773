#pragma once

// The distinct calls that this process has planned, on any device and thread. A recorded workload carries them to
// `vktune warm`.

#include <string>
#include <vector>

#include "generator/problem.hpp"

namespace vktune {

/// It does nothing once the log is full, as shapes may change for ever, and it is the first steps that must be warm.
void log_call(const Call& call);

/// As `format_recorded_call` writes them.
std::vector<std::string> logged_calls();

}  // namespace vktune

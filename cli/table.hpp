#pragma once

#include <string>
#include <vector>

#include "generator/problem.hpp"

namespace vktune::cli {

/// Aligned columns on stdout. `alignment` has '<' or '>' for each column; the first row is the heading.
void print_table(const std::string& alignment, const std::vector<std::vector<std::string>>& rows);

/// The default's time, the config's time, the speed-up and the rate. An unknown time is 0, and prints as "-".
std::vector<std::string> speed_cells(const Problem& problem, double default_ns, double time_ns);

}  // namespace vktune::cli

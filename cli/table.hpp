#pragma once

#include <string>
#include <vector>

#include "db/ceilings.hpp"

namespace vktune::cli {

/// Aligned columns on stdout. `alignment` has '<' or '>' for each column; the first row is the heading.
void print_table(const std::string& alignment, const std::vector<std::vector<std::string>>& rows);

/// The default's time, the config's time, the speed-up, the rate and the share of the roofline. An unknown time is 0,
/// and prints as "-".
std::vector<std::string> speed_cells(const Problem& problem, double default_ns, double time_ns,
                                     const Ceilings& ceilings);

/// Says how to get the shares, if the ceilings are unknown.
void print_roofline_hint(const Ceilings& ceilings);

}  // namespace vktune::cli

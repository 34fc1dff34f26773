#pragma once

#include <string>
#include <vector>

namespace vktune::cli {

/// Aligned columns on stdout. `alignment` has '<' or '>' for each column; the first row is the heading.
void print_table(const std::string& alignment, const std::vector<std::vector<std::string>>& rows);

}  // namespace vktune::cli

#include "cli/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace vktune::cli {

void print_table(const std::string& alignment, const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += (alignment[i] == '<' ? row[i] + padding : padding + row[i]) + "  ";
    }
    fmt::print("{}\n", trim(line));
  }
}

}  // namespace vktune::cli

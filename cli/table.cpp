#include "cli/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune::cli {
namespace {

std::string three_digits(double value) {
  return value >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:#.3g}", value);
}

}  // namespace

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

std::vector<std::string> speed_cells(const Problem& problem, double default_ns, double time_ns,
                                     const Ceilings& ceilings) {
  const std::string default_time = default_ns > 0 ? format_nanoseconds(default_ns) : "-";
  if (time_ns <= 0) return {default_time, "-", "-", "-", "-"};
  const double least_ns = ceilings.roofline(problem).time_ns();
  return {default_time, format_nanoseconds(time_ns),
          default_ns > 0 ? fmt::format("{:.2f}x", default_ns / time_ns) : "-",
          problem.memory_bound() ? three_digits(problem.bytes() / time_ns) + " GB/s"
                                 : three_digits(problem.flops() / time_ns / 1e3) + " TFLOP/s",
          least_ns > 0 ? fmt::format("{:.0f}%", 100 * least_ns / time_ns) : "-"};
}

void print_roofline_hint(const Ceilings& ceilings) {
  if (!ceilings.is_known()) tell("vktune: `vktune peak` measures this device's roofline.\n");
}

}  // namespace vktune::cli

#include "cli/speed_cells.hpp"

#include <fmt/format.h>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune::cli {
namespace {

std::string three_digits(double value) {
  return value >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:#.3g}", value);
}

}  // namespace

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

#include <array>
#include <nlohmann/json.hpp>

#include "reports/report.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::array kProblemColumns = {"problem",     "op",          "dtype",          "time_us", "default_time_us",
                                        "speedup",     "roofline_us", "roofline_share", "bound",   "baseline_us",
                                        "vs_baseline", "flops",       "bytes",          "config",  "default_config",
                                        "candidates",  "failed",      "search",         "stale",   "registers",
                                        "spills",      "shared_bytes"};

/// A spreadsheet runs a cell that opens like a formula, even in quotes, unless an apostrophe comes first.
std::string cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  const auto& text = value.get_ref<const std::string&>();
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula =
      first != std::string::npos && std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  std::string quoted = is_formula ? "\"'" : "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

std::string to_csv(const Json& report) {
  std::string text =
      "device,driver,workload,count," + join({kProblemColumns.begin(), kProblemColumns.end()}, ",") + "\r\n";
  for (const Json& device : report["devices"]) {
    for (const Json& workload : device["workloads"]) {
      for (const Json& entry : workload["entries"]) {
        std::vector cells = {cell(device["name"]), cell(device["driver"]), cell(workload["name"]), cell(entry[1])};
        for (const char* column : kProblemColumns)
          cells.push_back(cell(device["problems"][entry[0].get<std::size_t>()][column]));
        text += join(cells, ",") + "\r\n";
      }
    }
  }
  return text;
}

}  // namespace vktune

#include <fmt/format.h>

#include "reports/numbers.hpp"
#include "reports/report.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string text(const Json& value) {
  std::string escaped;
  for (const char letter : value.is_null() ? "" : printable(value.get<std::string>())) {
    if (std::string_view("\\`*_[]<>|&~$#").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string time(const Json& microseconds) {
  return microseconds.is_null() ? "" : format_nanoseconds(1e3 * microseconds.get<double>());
}

std::string count(const Json& number) {
  return number.is_null() ? "" : number.dump();
}

std::string times(const Json& ratio) {
  return ratio.is_null() ? "" : fmt::format("{:.2f}×", ratio.get<double>());
}

std::string percent(const Json& share) {
  return share.is_null() ? "" : fmt::format("{:.0f}%", 100 * share.get<double>());
}

/// Nothing if there are no rows. A heading that starts with '>' aligns its column to the right.
std::string section(std::string_view title, std::vector<std::string> headings, const Rows& rows) {
  if (rows.empty()) return "";
  std::string rule = "|";
  for (std::string& heading : headings) {
    rule += heading.starts_with('>') ? "--:|" : "---|";
    if (heading.starts_with('>')) heading.erase(0, 1);
  }
  std::string table = fmt::format("\n### {}\n\n| {} |\n{}\n", title, join(headings, " | "), rule);
  for (const auto& row : rows) table += "| " + join(row, " | ") + " |\n";
  return table;
}

std::string most_time_left(const Json& device) {
  constexpr std::size_t kListed = 15;
  std::multimap<double, std::vector<std::string>, std::greater<>> ranked;
  for (const Json& workload : device["workloads"]) {
    for (const Json& entry : workload["entries"]) {
      const Json& problem = device["problems"][entry[0].get<std::size_t>()];
      const double left =
          entry[1].get<double>() * (number_or_zero(problem["time_us"]) - number_or_zero(problem["roofline_us"]));
      if (left > 0 && problem["roofline_us"].is_number())
        ranked.emplace(left,
                       std::vector{text(workload["name"]), text(problem["problem"]), entry[1].dump(), time(left)});
    }
  }
  Rows rows;
  for (auto each = ranked.begin(); each != ranked.end() && rows.size() < kListed; ++each) rows.push_back(each->second);
  return section("Most time left", {"Workload", "Problem", ">Count", ">Above the roofline"}, rows);
}

std::string describe_device(const Json& device, const Json& ceiling_kinds) {
  Rows ceilings;
  for (const Json& kind : ceiling_kinds) {
    if (const auto value = device["ceilings"].find(kind["name"].get<std::string>()); value != device["ceilings"].end())
      ceilings.push_back({text(kind["title"]), fmt::format("{} {}", value->get<double>(), text(kind["unit"]))});
  }
  Rows workloads;
  for (const Json& each : device["workloads"]) {
    workloads.push_back({text(each["name"]), text(each["dtype"]), std::to_string(each["entries"].size()),
                         time(each["time_us"]), times(each["speedup"]), percent(each["roofline_share"]),
                         times(each["vs_baseline"])});
  }
  Rows problems;
  Rows stale;
  for (const Json& each : device["problems"]) {
    problems.push_back({text(each["problem"]), time(each["time_us"]), times(each["speedup"]),
                        percent(each["roofline_share"]), times(each["vs_baseline"]), each["candidates"].dump(),
                        text(each["search"]), count(each["registers"]), count(each["spills"]),
                        count(each["shared_bytes"]), text(each["config"])});
    if (each["stale"].is_string()) stale.push_back({text(each["problem"]), text(each["stale"])});
  }
  Rows effects;
  for (const Json& each : device["effects"]) {
    std::vector<std::string> weights;
    for (const Json& parameter : each["parameters"])
      weights.push_back(text(parameter["name"]) + ' ' + times(parameter["weight"]));
    effects.push_back({text(each["template"]), each["candidates"].dump(), join(weights, ", ")});
  }
  Rows models;
  for (const Json& each : device["models"]) {
    models.push_back({text(each["op"]) + (each["stale"] == true ? " (stale)" : ""), text(each["dtype"]),
                      each["measurements"].dump(), each["portfolio"].dump(), std::to_string(each["checks"].size()),
                      times(each["speedup"]), percent(each["median_error"])});
  }
  Rows failures;
  for (const Json& each : device["failures"])
    failures.push_back({text(each["outcome"]), text(each["template"]), each["count"].dump(), text(each["cause"])});

  const std::string baseline = text(device["baseline"]);
  return fmt::format("\n## {}\n\nDriver: {}.{}\n", text(device["name"]), text(device["driver"]),
                     baseline.empty() ? "" : " Baseline: " + baseline + '.') +
         section("Ceilings", {"Ceiling", ">Measured"}, ceilings) +
         section("Workloads", {"Workload", "dtype", ">Problems", ">Step", ">× default", ">Roofline", ">× baseline"},
                 workloads) +
         section("Cost models",
                 {"Family", "dtype", ">Measurements", ">Portfolio", ">Held out", ">× default",
                  ">Median error of predicted times"},
                 models) +
         most_time_left(device) +
         section("Problems",
                 {"Problem", ">Time", ">× default", ">Roofline", ">× baseline", ">Candidates", "Search", ">Registers",
                  ">Spills", ">Shared bytes", "Config"},
                 problems) +
         section("Parameters", {"Template", ">Candidates", "From a problem's best value to its worst"}, effects) +
         section("Failures", {"Outcome", "Template", ">Candidates", "Cause"}, failures) +
         section("Stale winners", {"Problem", "Why"}, stale);
}

}  // namespace

std::string to_markdown(const Json& report) {
  std::string page = fmt::format("# vktune report: {}\n", text(report["source"]));
  if (report["devices"].empty()) page += "\nNothing has been tuned yet.\n";
  for (const Json& device : report["devices"]) page += describe_device(device, report["ceiling_kinds"]);
  return page;
}

}  // namespace vktune

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/table.hpp"
#include "reports/comparison.hpp"
#include "reports/numbers.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune::cli {
namespace {

double parse_percent(const std::string& text) {
  const std::string number(trim(text.ends_with('%') ? text.substr(0, text.size() - 1) : text));
  double percent = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), percent);
  if (error != std::errc() || *end != '\0' || !std::isfinite(percent) || percent < 0)
    fail<InputError>("--threshold is {}, but must be a percentage such as 5%", quote(text));
  return percent / 100;
}

std::vector<Timings> read_side(const std::string& file, const std::string& gpu) {
  std::vector<Timings> devices = read_timings(file);
  std::erase_if(devices, [&](const Timings& each) {
    return !DeviceIdentity{.name = each.device, .driver = each.driver}.mentions(gpu);
  });
  if (devices.empty())
    fail<InputError>("{} has no results{}", printable(file), gpu.empty() ? "" : " of a device with " + quote(gpu));
  return devices;
}

/// Of the times after to those before, over all that have both.
double mean_ratio(const Comparison& comparison) {
  double logs = 0;
  double count = 0;
  for (const Change& change : comparison.changes) {
    if (change.ratio() == 0) continue;
    logs += std::log(change.ratio());
    ++count;
  }
  return count > 0 ? std::exp(logs / count) : 0;
}

Json to_object(const Comparison& comparison) {
  Json object = {{"a", comparison.before}, {"b", comparison.after}, {"mean_ratio", figure(mean_ratio(comparison))}};
  for (const Change& change : comparison.changes) {
    object["results"].push_back({{"name", change.name},
                                 {"verdict", to_string(change.verdict)},
                                 {"a_us", figure(change.before.time_ns / 1e3)},
                                 {"b_us", figure(change.after.time_ns / 1e3)},
                                 {"ratio", figure(change.ratio())},
                                 {"margin", figure(change.margin)}});
  }
  return object;
}

void print_text(const Comparison& comparison) {
  if (!comparison.before.empty())
    fmt::print("A: {}\nB: {}\n\n", printable(comparison.before), printable(comparison.after));
  const auto time = [](const Timing& timing) { return timing.time_ns > 0 ? format_nanoseconds(timing.time_ns) : "-"; };
  std::vector<std::vector<std::string>> rows = {{"verdict", "A", "B", "change", "margin", "name"}};
  std::map<Trend, int> counts;
  for (const Change& change : comparison.changes) {
    ++counts[change.verdict];
    if (change.verdict == Trend::same || change.verdict == Trend::added) continue;
    const bool has_both = change.ratio() > 0;
    rows.push_back({std::string(to_string(change.verdict)), time(change.before), time(change.after),
                    has_both ? fmt::format("{:+.1f}%", 100 * (change.ratio() - 1)) : "-",
                    has_both ? fmt::format("{:.1f}%", 100 * change.margin) : "-", printable(change.name)});
  }
  if (rows.size() > 1) print_table("<>>>><", rows);
  std::vector<std::string> parts;
  for (const auto& [verdict, count] : counts) parts.push_back(fmt::format("{} {}", count, to_string(verdict)));
  const double mean = mean_ratio(comparison);
  fmt::print("{}{}.{}\n", rows.size() > 1 ? "\n" : "", join(parts, ", "),
             mean > 0 ? fmt::format(" B takes {:.3f} of A's time (geometric mean).", mean) : "");
}

}  // namespace

int run_compare(const Options& options) {
  const double threshold = parse_percent(options.threshold);
  const std::vector before = read_side(options.files.at(0), options.gpu);
  const std::vector comparisons = compare(before, read_side(options.files.at(1), options.gpu), threshold);
  Json objects = Json::array();
  std::int64_t regressions = 0;
  for (const Comparison& comparison : comparisons) {
    regressions += std::ranges::count_if(comparison.changes, [&](const Change& each) {
      return each.is_regression() || (options.is_strict && each.verdict == Trend::missing);
    });
    if (!options.json && !objects.empty()) fmt::print("\n");
    if (!options.json) print_text(comparison);
    objects.push_back(to_object(comparison));
  }
  if (options.json) print({{"regressions", regressions}, {"devices", objects}});
  return regressions > 0 ? kFailed : 0;
}

}  // namespace vktune::cli

#include <algorithm>

#include "db/contents.hpp"
#include "db/export_file.hpp"
#include "db/history.hpp"
#include "generator/field_reader.hpp"
#include "reports/comparison.hpp"
#include "reports/numbers.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// Two to four standard errors of the median, for normal samples.
double noise_of(double range, double samples) {
  return std::max(range, 0.0) / std::sqrt(std::max(samples, 1.0));
}

std::vector<Timings> of_winners(const std::vector<Winner>& winners, const History& history) {
  std::map<DeviceIdentity::Key, Timings> devices;
  for (const Winner& winner : winners) {
    Timing timing{.time_ns = winner.time_ns};
    if (const auto search = history.searches.find(winner.place()); search != history.searches.end()) {
      for (const Attempt& attempt : search->second) {
        if (history.configs[attempt.config] == winner.config)
          timing.noise_ns = noise_of(attempt.range_ns, attempt.samples);
      }
    }
    const Timings blank{.device = winner.device.name, .driver = winner.device.driver};
    devices.try_emplace(winner.device.key(), blank).first->second.by_name[winner.problem] = timing;
  }
  std::vector<Timings> listed;
  for (auto& [key, timings] : devices) listed.push_back(std::move(timings));
  return listed;
}

Timing timing_of(const FieldReader& fields) {
  const Json* const time = fields.find("time_us");
  if ((time != nullptr && time->is_null()) || !fields.flag("verified", true)) return {};
  if (fields.number("time_us") <= 0) fail<InputError>("'time_us' must be above 0");
  return {.time_ns = 1e3 * fields.number("time_us"),
          .noise_ns =
              noise_of(1e3 * (fields.number("max_us", 0) - fields.number("min_us", 0)), fields.number("samples", 1))};
}

Timings of_results(const FieldReader& fields) {
  Timings timings{.device = fields.text("device", ""), .driver = fields.text("driver", "")};
  for (const std::string list : {"problems", "models", "calls"}) {
    if (fields.find(list) == nullptr) continue;
    for (std::size_t number = 0; const Json& object : fields.list(list)) {
      with_context(fmt::format("{} {}", list, ++number), [&] {
        const FieldReader entry(object);
        const Timing timing = timing_of(entry);
        const auto known =
            timings.by_name.try_emplace(entry.text(list == "problems" ? "problem" : "name"), timing).first;
        if (timing.time_ns == 0) known->second = timing;
      });
    }
  }
  return timings;
}

/// Repetitions give the noise. With only aggregates, their standard deviation does.
Timings of_google_benchmark(const FieldReader& fields) {
  std::map<std::string, std::map<std::string, std::vector<double>>> runs;
  for (const Json& object : fields.list("benchmarks")) {
    const FieldReader entry(object);
    const double scale = std::pow(1e3, entry.choice("time_unit", {"ns", "us", "ms", "s"}, "ns"));
    const std::string statistic = entry.text("aggregate_name", "");
    if (!statistic.empty() && statistic != "median" && statistic != "stddev") continue;
    runs[entry.text("run_name", entry.text("name"))][statistic].push_back(
        entry.flag("error_occurred", false) ? 0 : scale * entry.number("real_time"));
  }
  const FieldReader context(fields.object("context"));
  Timings timings{.device = context.text("device", ""), .driver = context.text("driver", "")};
  for (auto& [name, statistics] : runs) {
    std::vector<double>& times = statistics[""].empty() ? statistics["median"] : statistics[""];
    if (times.empty()) continue;
    std::ranges::sort(times);
    const double noise = times.size() == 1 && !statistics["stddev"].empty()
                             ? statistics["stddev"].front()
                             : noise_of(times.back() - times.front(), static_cast<double>(times.size()));
    timings.by_name[name] = times.front() > 0 ? Timing{.time_ns = median(times), .noise_ns = noise} : Timing();
  }
  return timings;
}

}  // namespace

std::vector<Timings> read_timings(const std::filesystem::path& path) {
  if (is_sqlite_file(path)) {
    const Contents contents = read_contents(path, Detail::without_measurements);
    return of_winners(contents.winners, read_history(path));
  }
  return with_context(printable(path.string()), [&]() -> std::vector<Timings> {
    const Json document = parse_json(read_file(path, kGiB));
    if (is_export(document)) return of_winners(parse_export(document).winners, {});
    const FieldReader fields(document);
    if (fields.find("benchmarks") != nullptr) return {of_google_benchmark(fields)};
    if (fields.find("problems") != nullptr) return {of_results(fields)};
    fail<InputError>("it is JSON, but neither an export nor the results of a benchmark");
  });
}

}  // namespace vktune

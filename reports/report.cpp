#include "reports/report.hpp"

#include <algorithm>
#include <set>

#include "db/contents.hpp"
#include "db/locations.hpp"
#include "generator/cost/cost_model.hpp"
#include "generator/workload.hpp"
#include "reports/numbers.hpp"
#include "reports/searches.hpp"
#include "reports/workloads.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// What is known of a problem on a device.
struct Facts {
  const Winner* winner = nullptr;
  const Baseline* baseline = nullptr;
  std::span<const Attempt> attempts{};
};

struct DeviceFacts {
  DeviceCeilings described;
  std::string last_tuned{};
  std::map<std::string, Facts> problems{};
  std::map<std::string, Counts> workloads{};
  std::vector<ProblemSearch> surveyed{};  // the other problems that have measurements
  std::map<Subject, CostModel> models{};
};

using Devices = std::map<DeviceIdentity::Key, DeviceFacts>;

Devices gather(const Contents& contents, const History& history) {
  Devices devices;
  const auto facts_of = [&](const auto& record) -> DeviceFacts& {
    const DeviceFacts blank{.described = {.device = record.device, .size = record.size}};
    return devices.try_emplace(record.device.key(), blank).first->second;
  };
  for (const Winner& winner : contents.winners) facts_of(winner).problems[winner.problem].winner = &winner;
  for (const Baseline& baseline : contents.baselines)
    facts_of(baseline).problems[baseline.problem].baseline = &baseline;
  for (const DeviceCeilings& each : contents.ceilings) facts_of(each).described = each;
  for (const StoredModel& each : contents.models) facts_of(each).models[each.subject] = each.parse();
  for (const StoredRun& run : contents.runs) {
    DeviceFacts& device = facts_of(run);
    device.last_tuned = std::max(device.last_tuned, run.started_at);
  }
  for (auto& [key, device] : devices) {
    device.workloads = current_workloads(contents.runs, key);
    for (const auto& [name, counts] : device.workloads) {
      for (const auto& [problem, count] : counts) device.problems.try_emplace(problem);
    }
  }
  for (const auto& [place, attempts] : history.searches) {
    const auto device = devices.find(place.first);
    if (device == devices.end()) continue;
    const auto problem = device->second.problems.find(place.second);
    if (problem != device->second.problems.end()) problem->second.attempts = attempts;
    if (problem == device->second.problems.end())
      device->second.surveyed.push_back({.problem = place.second, .attempts = attempts});
  }
  return devices;
}

/// The last driver to have tuned on the device's model.
const DeviceFacts& latest_of_model(const DeviceFacts& device, const Devices& devices) {
  const DeviceFacts* latest = &device;
  for (const auto& [key, other] : devices) {
    if (other.described.device.same_setup(device.described.device) && other.last_tuned > latest->last_tuned)
      latest = &other;
  }
  return *latest;
}

Json staleness(const Winner& winner, const DeviceFacts& latest, const TemplateLibrary& library) {
  if (const auto fault = find_fault(winner, library)) return "The manifests refuse it: " + *fault;
  if (is_outdated(winner, library)) return "Its template has changed";
  const std::string& driver = latest.described.device.driver;
  return driver == winner.device.driver ? Json() : Json("The GPU has a later driver: " + driver);
}

Json describe_problem(const std::string& key, const Facts& facts, const Ceilings& ceilings,
                      const TemplateLibrary& library) {
  const ProblemPtr problem = parse_stored_problem(key, library.own_families());
  Winner winner = facts.winner != nullptr ? *facts.winner : Winner();
  // A problem that was compared but never tuned has the time of what dispatch picked.
  if (facts.winner == nullptr && facts.baseline != nullptr)
    std::tie(winner.config, winner.time_ns) = std::tie(facts.baseline->own_config, facts.baseline->own_time_ns);
  const Roofline roofline = problem ? ceilings.roofline(*problem) : Roofline();
  const double baseline_ns = facts.baseline != nullptr ? facts.baseline->time_ns : 0;
  return {{"problem", key},
          {"op", op_of(key)},
          {"dtype", dtype_of(key)},
          {"flops", figure(problem ? problem->flops() : 0)},
          {"bytes", figure(problem ? problem->bytes() : 0)},
          {"config", winner.config},
          {"default_config", winner.default_config},
          {"time_us", figure(winner.time_ns / 1e3)},
          {"default_time_us", figure(winner.default_time_ns / 1e3)},
          {"roof_tflops", figure(problem ? ceilings.tflops(problem->dtype(), problem->precision()) : 0)},
          {"roofline_us", figure(roofline.time_ns() / 1e3)},
          {"baseline_us", figure(baseline_ns / 1e3)},
          {"speedup", figure(winner.default_time_ns / winner.time_ns)},
          {"roofline_share", figure(roofline.time_ns() / winner.time_ns)},
          {"vs_baseline", figure(baseline_ns / winner.time_ns)},
          {"bound", roofline.time_ns() > 0 ? Json(roofline.bound()) : Json()},
          {"stale", nullptr}};
}

/// Each ratio is over the problems that have both of its times, and unknown if those lack over a tenth of the step.
void add_totals(Json& workload, const Json& problems) {
  const auto total = [&](const char* time, const char* needed) {
    double sum = 0;
    for (const Json& entry : workload["entries"]) {
      const Json& problem = problems[entry[0].get<std::size_t>()];
      if (problem[needed].is_number()) sum += entry[1].get<double>() * number_or_zero(problem[time]);
    }
    return sum;
  };
  const auto ratio = [&](const char* time) {
    const double paired = total("time_us", time);
    return paired < 0.9 * total("time_us", "time_us") ? Json() : figure(total(time, "time_us") / paired);
  };
  workload["time_us"] = figure(total("time_us", "time_us"));
  workload["speedup"] = ratio("default_time_us");
  workload["roofline_share"] = ratio("roofline_us");
  workload["vs_baseline"] = ratio("baseline_us");
  workload["untuned"] = std::ranges::count_if(workload["entries"], [&](const Json& entry) {
    return problems[entry[0].get<std::size_t>()]["time_us"].is_null();
  });
}

/// One for each dtype, since a step runs in one.
Json describe_workloads(const DeviceFacts& device, const Json& problems) {
  std::map<std::string, std::size_t> positions;
  for (const auto& [key, facts] : device.problems) positions.emplace(key, positions.size());
  std::map<std::pair<std::string, std::string>, Json> entries;
  std::set<std::string> listed;
  const auto add = [&](const std::string& name, const std::string& key, std::int64_t count) {
    entries[{name, problems[positions[key]]["dtype"]}].push_back({positions[key], count});
    listed.insert(key);
  };
  for (const auto& [name, counts] : device.workloads) {
    for (const auto& [key, count] : counts) add(name, key, count);
  }
  for (const auto& [key, facts] : device.problems) {
    if (!listed.contains(key)) add("no workload", key, 1);
  }
  Json workloads = Json::array();
  for (const auto& [key, list] : entries)
    add_totals(workloads.emplace_back(Json{{"name", key.first}, {"dtype", key.second}, {"entries", list}}), problems);
  return workloads;
}

/// Those of its winner, and how many of its candidates spilled.
void add_statistics(Json& problem, std::span<const Attempt> attempts, const History& history) {
  Statistics of_winner;
  std::optional<std::int64_t> spilling;
  for (const Attempt& attempt : attempts) {
    const Statistics& statistics = history.statistics[attempt.statistics];
    if (problem["config"] == history.configs[attempt.config]) of_winner = statistics;
    if (statistics.spills) spilling = spilling.value_or(0) + (*statistics.spills > 0 ? 1 : 0);
  }
  problem.update(Json(of_winner));
  problem["spilling_candidates"] = spilling ? Json(*spilling) : Json();
}

Json describe_models(const std::map<Subject, CostModel>& models, const TemplateLibrary& library) {
  Json described = Json::array();
  for (const auto& [subject, model] : models) {
    Json checks = Json::array();
    for (const auto& [problem, predicted_ns, time_ns, default_time_ns] : model.checks) {
      checks.push_back({{"problem", problem},
                        {"predicted_us", figure(predicted_ns / 1e3)},
                        {"time_us", figure(time_ns / 1e3)},
                        {"default_time_us", figure(default_time_ns / 1e3)}});
    }
    const Grade graded = grade(model.checks);
    described.push_back({{"op", subject.family},
                         {"dtype", subject.text().substr(subject.family.size() + 1)},
                         {"measurements", model.measurements},
                         {"portfolio", model.portfolio.size()},
                         {"stale", model.is_outdated(library)},
                         {"speedup", checks.empty() ? Json() : figure(graded.gain)},
                         {"median_error", checks.empty() ? Json() : Json(std::round(1e3 * graded.error) / 1e3)},
                         {"checks", checks}});
  }
  return described;
}

Json describe_device(const DeviceFacts& facts, const DeviceFacts& latest, const History& history,
                     const ConfigTable& configs, const TemplateLibrary& library) {
  const auto& [device, size, ceilings] = facts.described;
  Json problems = Json::array();
  std::vector<ProblemSearch> searches = facts.surveyed;
  std::set<std::string> baselines;
  for (const auto& [key, each] : facts.problems) {
    Json& problem = problems.emplace_back(describe_problem(key, each, ceilings, library));
    if (each.winner != nullptr) problem["stale"] = staleness(*each.winner, latest, library);
    if (each.baseline != nullptr) baselines.insert(each.baseline->name);
    problem.update(summarize_search(each.attempts, configs));
    add_statistics(problem, each.attempts, history);
    searches.push_back({.problem = key, .attempts = each.attempts});
  }
  return {{"name", device.name},
          {"driver", device.driver},
          {"kind", to_string(size.kind)},
          {"cores", size.cores},
          {"memory_bytes", size.memory_bytes},
          {"last_tuned", facts.last_tuned},
          {"ceilings", to_object(ceilings)},
          {"baseline", join({baselines.begin(), baselines.end()}, "; ")},
          {"workloads", describe_workloads(facts, problems)},
          {"problems", problems},
          {"models", describe_models(facts.models, library)},
          {"effects", fit_effects(searches, configs)},
          {"failures", group_failures(searches, history, configs)}};
}

}  // namespace

Json build_report(const std::filesystem::path& path, const TemplateLibrary& library, const std::string& gpu) {
  const Contents contents = read_contents(path, Detail::without_measurements);
  const History history = read_history(path);
  const ConfigTable configs(history.configs);
  Devices devices = gather(contents, history);
  for (auto& [key, facts] : devices) {
    if (!facts.described.ceilings.is_known()) facts.described.ceilings = load_ceilings(path, facts.described.device);
  }
  std::vector<const DeviceFacts*> shown;
  for (const auto& [key, facts] : devices) {
    if (facts.described.device.mentions(gpu)) shown.push_back(&facts);
  }
  if (shown.empty() && !gpu.empty())
    fail<InputError>("--gpu: no device of the database has {} in its name or driver", quote(gpu));
  std::ranges::stable_sort(shown, std::greater(), &DeviceFacts::last_tuned);

  Json report = {
      {"format", "vktune-report"}, {"version", 1}, {"vktune", VKTUNE_VERSION}, {"source", path.filename().string()}};
  for (const CeilingKind& kind : kCeilingKinds)
    report["ceiling_kinds"].push_back({{"name", kind.name}, {"title", kind.title}, {"unit", kind.unit}});
  report["spread_bins_per_doubling"] = kSpreadBinsPerDoubling;
  report["devices"] = Json::array();
  for (const DeviceFacts* facts : shown)
    report["devices"].push_back(describe_device(*facts, latest_of_model(*facts, devices), history, configs, library));
  return report;
}

}  // namespace vktune

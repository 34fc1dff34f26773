#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/picker.hpp"
#include "cli/progress_bar.hpp"
#include "cli/table.hpp"
#include "db/locations.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"
#include "support/thread_pool.hpp"
#include "tuner/tuner.hpp"
#include "tuner/worker_client.hpp"

namespace vktune::cli {
namespace {

struct Item {
  std::string workload;
  WorkloadEntry entry;
  SearchSpace space;
  Choice choice{};
  BenchResult result{};

  bool verified() const { return result.chosen.outcome == Outcome::ok; }
};

/// Where dispatch has no right config, the default's failure is the problem's result, and the others go on.
Choice pick_or_default(const Picker& picker, const SearchSpace& space) {
  const Config usual = space.default_config();
  Choice choice{.config = usual, .selection = {.config = usual.text()}};
  try {
    choice = picker.choose(space);
    return picker.settle(space, choice).choice;
  } catch (const NoRightConfigError&) {
    return choice;
  } catch (const CompileError&) {
    return choice;  // the worker reports it
  }
}

std::vector<Item> choose_configs(const Options& options, const Team& target, const TemplateLibrary& library) {
  std::vector<Item> items;
  for (const Workload& workload : target.workloads) {
    for (const WorkloadEntry& entry : workload.entries)
      items.push_back(
          {.workload = workload.name, .entry = entry, .space = {library, target.device, entry.problem->dense_call()}});
  }
  if (options.config) {
    const Config config = with_context("--config", [&] { return library.parse_config(*options.config); });
    for (Item& item : items) {
      with_context(item.entry.origin, [&] { item.space.require_legal(config); });
      item.choice = {.config = config, .selection = {.config = config.text()}};
    }
    return items;
  }
  const Picker picker(options, target, library);
  ThreadPool compilers(core_count());
  std::vector<std::shared_future<Choice>> choices;
  for (const Item& item : items)
    choices.push_back(compilers.submit([&] { return pick_or_default(picker, item.space); }));
  for (std::size_t i = 0; i < items.size(); ++i) items[i].choice = choices[i].get();
  return items;
}

void print_items_as_json(const Options& options, const DeviceInfo& device, const Ceilings& ceilings,
                         const std::vector<Item>& items) {
  Json problems = Json::array();
  for (const Item& item : items) {
    const Problem& problem = *item.entry.problem;
    const Trial& trial = item.result.chosen;
    const auto known = [](double time_ns, double value) { return time_ns > 0 ? Json(value) : Json(); };
    Json& object = problems.emplace_back(describe(item.entry, item.choice.selection));
    if (options.config) object["source"] = "given";
    object["workload"] = item.workload;
    object["workspace_bytes"] = item.space.plan(item.choice.config).workspace_bytes;
    object["verified"] = item.verified();
    object["time_us"] = known(trial.time_ns, trial.time_ns / 1e3);
    object["min_us"] = known(trial.time_ns, trial.min_ns / 1e3);
    object["max_us"] = known(trial.time_ns, trial.max_ns / 1e3);
    object["samples"] = trial.samples;
    object["default_config"] = item.result.default_config;
    object["default_time_us"] = known(item.result.default_time_ns, item.result.default_time_ns / 1e3);
    object["tflops"] = trial.is_timed() ? Json(problem.flops() / trial.time_ns / 1e3) : Json();
    object["gb_per_s"] = trial.is_timed() ? Json(problem.bytes() / trial.time_ns) : Json();
    const Roofline roofline = ceilings.roofline(problem);
    object["roofline_share"] = known(std::min(trial.time_ns, roofline.time_ns()), roofline.time_ns() / trial.time_ns);
    object["bound"] = ceilings.is_known() ? Json(roofline.bound()) : Json();
    object["max_error"] = trial.max_error;
    object["statistics"] = trial.statistics;
    if (!item.verified()) object["error"] = trial.message;
  }
  Json document = describe(device);
  document["ceilings"] = to_object(ceilings);
  document["problems"] = problems;
  print(document);
}

void print_items(const Options& options, const DeviceInfo& device, const Ceilings& ceilings,
                 const std::vector<Item>& items) {
  std::vector<std::vector<std::string>> rows = {
      {"problem", "default", "time", "speed-up", "rate", "roofline", "verified", "source", "config"}};
  for (const Item& item : items) {
    const Selection& selection = item.choice.selection;
    auto& row = rows.emplace_back(
        speed_cells(*item.entry.problem, item.result.default_time_ns, item.result.chosen.time_ns, ceilings));
    row.insert(row.begin(), item.entry.problem->key());
    const std::string source = fmt::format("{}{}", to_string(selection.source), selection.stale ? " (stale)" : "");
    row.insert(row.end(), {item.verified() ? "yes" : "NO", options.config ? "given" : source, selection.config});
  }
  fmt::print("Device: {}, {}\n\n", device.identity.name, device.identity.driver);
  print_table("<>>>>><<<", rows);
  print_roofline_hint(ceilings);
}

void measure(const Options& options, const Team& target, const TemplateLibrary& library, std::vector<Item>& items) {
  const auto count = static_cast<double>(items.size());
  const double seconds = seconds_or(options.budget, "--budget", 0.3 * count) / count;
  WorkerClient worker(target.indices.front(), seconds_or(options.time_limit, "--time-limit", kDefaultTimeLimitSeconds),
                      library.own_manifests());
  ProgressBar bar;
  std::size_t prepared = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    for (; prepared < std::min<std::size_t>(items.size(), i + core_count()); ++prepared) {
      const Item& next = items[prepared];
      for (const std::string& config : std::set{next.choice.config.text(), next.space.default_config().text()})
        worker.prepare({.problem = next.entry.problem->key(), .config = config});
    }
    bar.update(static_cast<double>(i) / count, items[i].entry.problem->key());
    items[i].result = bench(items[i].space, items[i].choice.config, worker, seconds);
  }
}

}  // namespace

int run_bench(const Options& options) {
  const TemplateLibrary library = load_library(options);
  const Team target = resolve_target(options, library);
  for (const Workload& workload : target.workloads) check_device_can_run(workload, library, target.device);
  std::vector<Item> items = choose_configs(options, target, library);
  measure(options, target, library, items);
  (options.json ? print_items_as_json : print_items)(
      options, target.device, load_ceilings(database_path(options), target.device.identity), items);

  int status = 0;
  for (const Item& item : items) {
    if (item.verified()) continue;
    const Trial& trial = item.result.chosen;
    tell("vktune: error: {}: {}: {}\n", item.entry.problem->key(), to_string(trial.outcome), trial.message);
    status = 1;
  }
  return status;
}

}  // namespace vktune::cli

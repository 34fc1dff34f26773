#include "cli/options.hpp"

#include <algorithm>

#include "db/locations.hpp"
#include "runtime/timing/traits.hpp"
#include "runtime/vulkan/instance.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune::cli {
namespace {

std::vector<DType> parse_dtypes(const std::string& list) {
  std::vector<DType> dtypes;
  for (const std::string& name : split(list, ',')) {
    const DType dtype = parse_dtype(name);
    if (std::ranges::count(dtypes, dtype) == 0) dtypes.push_back(dtype);
  }
  if (dtypes.empty()) fail<InputError>("the list is empty");
  return dtypes;
}

void keep_ops(std::vector<Workload>& workloads, const std::vector<std::string>& families) {
  for (Workload& workload : workloads) {
    std::erase_if(workload.entries, [&](const WorkloadEntry& entry) {
      return std::ranges::count(families, entry.problem->family()) == 0;
    });
  }
  if (count_distinct_problems(workloads) == 0)
    fail<InputError>("there is no {} problem in the selection", join(families, " or "));
}

/// With no workload and no problem, those of --template at their default sizes. It may be empty.
std::vector<Workload> read_workloads(const Options& options, const std::vector<DType>& dtypes, OwnFamilies own) {
  std::vector<Workload> workloads;
  for (const std::string& name : options.workloads) workloads.push_back(load_workload(name, dtypes, own));
  std::vector<std::string> specs = options.problems;
  for (const Family& family : workloads.empty() && specs.empty() ? own : OwnFamilies())
    specs.push_back(family.name + ':');
  if (!specs.empty()) workloads.push_back(workload_from_specs(specs, dtypes, own));
  return workloads;
}

/// Nothing for all.
std::optional<int> parse_device(const std::string& text) {
  if (is_word(text, "all")) return std::nullopt;
  const std::optional<int> index = parse_integer<int>(text);
  if (!index) fail<InputError>("--device is {}, but must be a number of `vktune devices`, or all", quote(text));
  return index;
}

}  // namespace

TemplateLibrary load_library(const Options& options) {
  TemplateLibrary library;
  std::map<std::string, std::string> files;
  for (const std::string& manifest : options.templates) {
    const auto [first, is_new] = files.try_emplace(library.add_own(manifest), manifest);
    if (!is_new && !std::filesystem::equivalent(first->second, manifest))
      fail<InputError>("{} and {} are both named {}", printable(first->second), printable(manifest), first->first);
  }
  return library;
}

std::vector<WorkloadEntry> entries_of(const Team& team) {
  std::vector<WorkloadEntry> all;
  for (const Workload& workload : team.workloads)
    all.insert(all.end(), workload.entries.begin(), workload.entries.end());
  return all;
}

/// Where there is a GPU, "all" leaves the CPU drivers out.
std::vector<Team> resolve_devices(const Options& options) {
  const std::optional<int> only = parse_device(options.device);
  const Instance instance;
  const auto is_cpu = [&](int index) { return instance.device(index).info().kind == DeviceKind::cpu; };
  const bool has_gpu = !is_cpu(0);
  std::vector<Team> teams;
  for (int index = only.value_or(0); only ? teams.empty() : index < std::ssize(instance.devices()); ++index) {
    const DeviceInfo& device = instance.device(index).info();
    if (!only && has_gpu && is_cpu(index)) continue;
    const auto like =
        std::ranges::find(teams, device.identity.key(), [](const Team& each) { return each.device.identity.key(); });
    (like == teams.end() ? teams.emplace_back(Team{.device = device, .indices = {}, .workloads = {}}) : *like)
        .indices.push_back(index);
  }
  if (const DeviceInfo& first = teams.front().device; first.kind == DeviceKind::cpu) {
    const std::string& name = first.identity.name;
    tell("vktune: {}running on {}{}, a CPU driver. Results are right, but times say nothing about a GPU.\n",
         has_gpu ? "" : "no GPU found: ", name.starts_with("llvmpipe") ? "lavapipe, " : "", name);
  }
  return teams;
}

std::vector<Team> resolve_teams(const Options& options, const TemplateLibrary& library) {
  const std::vector<DType> given =
      options.dtypes ? with_context("--dtype", [&] { return parse_dtypes(*options.dtypes); }) : std::vector<DType>();
  const std::vector<Workload> workloads =
      read_workloads(options, given.empty() ? std::vector{DType::f32} : given, library.own_families());
  std::vector<Team> teams = resolve_devices(options);
  for (Team& team : teams) {
    team.device.traits =
        find_traits(team.device, database_path(options), [&] { return Engine::open(team.indices.front()); });
    team.workloads = workloads.empty() ? std::vector{default_workload(team.device, given)} : workloads;
    std::vector<std::string> families;
    with_context("--op", [&] {
      for (const std::string& op : options.ops) families.push_back(find_family(op, library.own_families()).name);
      if (!families.empty()) keep_ops(team.workloads, families);
    });
    team.survey = SurveyPlan::of(team.device, families, given);
  }
  return teams;
}

Team resolve_target(const Options& options, const TemplateLibrary& library) {
  if (!parse_device(options.device)) fail<InputError>("only `tune`, `warm` and `peak` take --device all");
  return resolve_teams(options, library).front();
}

std::optional<std::filesystem::path> database_path(const Options& options) {
  if (options.database && options.database->empty()) fail<InputError>("--db is empty");
  return options.database ? std::filesystem::path(*options.database) : default_database_path();
}

std::filesystem::path required_database_path(const Options& options) {
  const std::optional<std::filesystem::path> path = database_path(options);
  if (!path) fail<InputError>("HOME is not set, so there is no place for the database; give --db");
  return *path;
}

double seconds_or(const std::optional<std::string>& text, const char* flag, double fallback) {
  return text ? with_context(flag, [&] { return parse_duration(*text); }) : fallback;
}

}  // namespace vktune::cli

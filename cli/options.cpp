#include "cli/options.hpp"

#include <algorithm>

#include "generator/family.hpp"
#include "runtime/selector.hpp"
#include "runtime/vulkan/instance.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "tuner/tuner.hpp"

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

void keep_ops(Target& target, const std::vector<std::string>& ops) {
  std::vector<std::string> families;
  for (const std::string& op : ops) families.push_back(find_family(op).name);
  for (Workload& workload : target.workloads) {
    std::erase_if(workload.entries, [&](const WorkloadEntry& entry) {
      return std::ranges::count(families, entry.problem->family()) == 0;
    });
  }
  if (target.entries().empty()) fail<InputError>("there is no {} problem in the selection", join(families, " or "));
}

}  // namespace

std::vector<WorkloadEntry> Target::entries() const {
  std::vector<WorkloadEntry> all;
  for (const Workload& workload : workloads) all.insert(all.end(), workload.entries.begin(), workload.entries.end());
  return all;
}

Target resolve_target(const Options& options) {
  const std::vector<DType> given =
      options.dtypes ? with_context("--dtype", [&] { return parse_dtypes(*options.dtypes); }) : std::vector<DType>();
  const std::vector<DType> dtypes = given.empty() ? std::vector{DType::f32} : given;
  Target target;
  for (const std::string& name : options.workloads) target.workloads.push_back(load_workload(name, dtypes));
  if (!options.problems.empty()) target.workloads.push_back(workload_from_specs(options.problems, dtypes));

  const Instance instance;
  target.device = instance.device(options.device).info();
  if (target.device.kind == DeviceKind::cpu) {
    const bool has_gpu = instance.device(0).info().kind != DeviceKind::cpu;
    const std::string& name = target.device.identity.name;
    fmt::print(stderr,
               "vktune: {}running on {}{}, a CPU driver. Results are right, but times say nothing about a GPU.\n",
               has_gpu ? "" : "no GPU found: ", name.starts_with("llvmpipe") ? "lavapipe, " : "", name);
  }
  if (target.workloads.empty()) target.workloads.push_back(default_workload(target.device, given));
  if (!options.ops.empty()) with_context("--op", [&] { keep_ops(target, options.ops); });
  return target;
}

std::optional<std::filesystem::path> database_path(const Options& options) {
  if (options.database && options.database->empty()) fail<InputError>("--db is empty");
  return options.database ? std::filesystem::path(*options.database) : default_database_path();
}

double seconds_or(const std::optional<std::string>& text, const char* flag, double fallback) {
  return text ? with_context(flag, [&] { return parse_duration(*text); }) : fallback;
}

}  // namespace vktune::cli

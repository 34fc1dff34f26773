#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "runtime/selection/selector.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune::cli {
namespace {

void print_text(const Problem& problem, const Selection& selection, const Plan& plan) {
  fmt::print("{}\n  config:  {}\n  source:  {}{}\n", problem.key(), selection.config, to_string(selection.source),
             selection.stale ? " (stale)" : "");
  fmt::print("  why:     {}\n", join(selection.reasons, "\n           "));
  int number = 0;
  for (const Dispatch& dispatch : plan.dispatches) {
    fmt::print("  pass {}:  {}, {} workgroups\n", ++number, dispatch.shader.source->path(), dispatch.groups);
  }
  if (plan.workspace_bytes > 0)
    fmt::print("  memory:  {} of workspace\n", format_bytes(static_cast<double>(plan.workspace_bytes)));
}

}  // namespace

int run_explain(const Options& options) {
  const TemplateLibrary library = load_library(options);
  const Team target = resolve_target(options, library);
  const Selector selector(library, target.device, load_tuning_data(database_path(options), target.device.identity));
  Json problems = Json::array();
  for (const WorkloadEntry& entry : entries_of(target)) {
    const SearchSpace space(library, target.device, entry.problem->dense_call());
    const Choice choice = with_context(entry.origin, [&] { return selector.choose(space); });
    const Plan plan = space.plan(choice.config);
    if (!options.json) print_text(*entry.problem, choice.selection, plan);
    Json& object = problems.emplace_back(describe(entry, choice.selection));
    object["reasons"] = choice.selection.reasons;
    object["workspace_bytes"] = plan.workspace_bytes;
    for (const Dispatch& dispatch : plan.dispatches) {
      object["passes"].push_back({{"shader", dispatch.shader.source->path()}, {"workgroups", dispatch.groups}});
    }
  }
  if (options.json) print({{"device", target.device.identity.name}, {"problems", problems}});
  return 0;
}

}  // namespace vktune::cli

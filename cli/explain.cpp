#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/picker.hpp"
#include "runtime/selection/spills.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"
#include "support/thread_pool.hpp"

namespace vktune::cli {
namespace {

constexpr std::size_t kPredictionsShown = 5;

struct Explanation {
  Picker::Pick pick;
  std::vector<Prediction> predictions{};
  Plan plan{};
  std::vector<std::shared_ptr<const Pipeline>> pipelines{};  // with --statistics, one for each pass
};

Explanation explain(const SearchSpace& space, const Picker& picker, bool compiles) {
  const Choice first = picker.choose(space);
  Explanation result{.pick = compiles ? picker.settle(space, first) : Picker::Pick{.choice = first}};
  result.predictions = picker.predict(space);
  result.predictions.resize(std::min(result.predictions.size(), kPredictionsShown));
  result.plan = space.plan(result.pick.choice.config);
  result.plan.workspace_bytes += bytes_apart(space.call());
  if (compiles) result.pipelines = picker.compile(result.plan);
  if (!compiles && tolerated_spills(first, space.device())) {
    result.pick.choice.selection.reasons.emplace_back(
        "If the driver spills its registers, a leaner preset takes its place; --statistics compiles it and tells.");
  }
  for (const auto& pipeline : result.pipelines)
    result.pick.slowest_compile_seconds = std::max(result.pick.slowest_compile_seconds, pipeline->compile_seconds());
  return result;
}

std::string text_of(const Statistics& statistics) {
  std::string text;
  for (const auto& [name, value] : kStatisticKinds)
    text += fmt::format(", {} {}", name, statistics.*value ? std::to_string(*(statistics.*value)) : "untold");
  return text;
}

void print_text(const Problem& problem, const Explanation& explanation) {
  const auto& [pick, predictions, plan, pipelines] = explanation;
  const Selection& selection = pick.choice.selection;
  fmt::print("{}\n  config:  {}\n  source:  {}{}\n", problem.key(), selection.config, to_string(selection.source),
             selection.stale ? " (stale)" : "");
  fmt::print("  why:     {}\n", join(selection.reasons, "\n           "));
  for (std::size_t i = 0; i < plan.dispatches.size(); ++i) {
    fmt::print("  pass {}:  {}, {} workgroups{}\n", i + 1, plan.dispatches[i].shader.source->path(),
               plan.dispatches[i].groups, pipelines.empty() ? "" : text_of(pipelines[i]->statistics()));
  }
  if (plan.workspace_bytes > 0)
    fmt::print("  memory:  {} of workspace\n", format_bytes(static_cast<double>(plan.workspace_bytes)));
  for (const char* label = "predicted:"; const Prediction& each : predictions)
    fmt::print("  {:10} {:>8}  {}\n", std::exchange(label, ""), format_nanoseconds(each.time_ns), each.config.text());
}

Json json_of(const WorkloadEntry& entry, const Explanation& explanation) {
  const auto& [pick, predictions, plan, pipelines] = explanation;
  Json object = describe(entry, pick.choice.selection);
  object["reasons"] = pick.choice.selection.reasons;
  object["workspace_bytes"] = plan.workspace_bytes;
  object["predictions"] = Json::array();
  for (const Prediction& each : predictions)
    object["predictions"].push_back({{"config", each.config.text()}, {"time_us", each.time_ns / 1e3}});
  if (!pipelines.empty()) object["slowest_compile_seconds"] = pick.slowest_compile_seconds;
  for (std::size_t i = 0; i < plan.dispatches.size(); ++i) {
    const Dispatch& dispatch = plan.dispatches[i];
    Json& pass = object["passes"].emplace_back(
        Json{{"shader", dispatch.shader.source->path()}, {"workgroups", dispatch.groups}});
    if (!pipelines.empty()) pass["statistics"] = pipelines[i]->statistics();
  }
  return object;
}

}  // namespace

int run_explain(const Options& options) {
  const TemplateLibrary library = load_library(options);
  const Team target = resolve_target(options, library);
  const Picker picker(options, target, library);
  const std::vector<WorkloadEntry> entries = entries_of(target);
  ThreadPool compilers(core_count());
  std::vector<std::shared_future<Explanation>> explanations;
  for (const WorkloadEntry& entry : entries) {
    explanations.push_back(compilers.submit([&] {
      const SearchSpace whole(library, target.device, entry.problem->dense_call());
      const SearchSpace space(library, target.device, whole.divided_call());
      return with_context(entry.origin, [&] { return explain(space, picker, options.shows_statistics); });
    }));
  }
  Json problems = Json::array();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    options.json ? problems.push_back(json_of(entries[i], explanations[i].get()))
                 : print_text(*entries[i].problem, explanations[i].get());
  }
  if (options.json) print({{"device", target.device.identity.name}, {"problems", problems}});
  return 0;
}

}  // namespace vktune::cli

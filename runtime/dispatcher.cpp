#include "runtime/dispatcher.hpp"

#include "generator/workload.hpp"
#include "support/fail.hpp"

namespace vktune {

void Dispatcher::set_winners(const std::vector<Winner>& winners) {
  auto fresh = std::make_shared<const Selector>(library_, engine_->info().identity, winners);
  const std::scoped_lock held(selector_mutex_);
  selector_ = std::move(fresh);
  plans_.clear();
  usage_.forget_selections();
}

std::shared_ptr<const Selector> Dispatcher::selector() const {
  const std::scoped_lock held(selector_mutex_);
  return selector_;
}

std::vector<ProblemUsage> Dispatcher::usage() const {
  std::vector<ProblemUsage> tunable;
  for (ProblemUsage& each : usage_.read()) {
    const ProblemPtr problem = parse_stored_problem(each.problem);
    if (!problem) continue;
    if (each.selections.empty()) each.selections = {explain(problem->dense_call())};
    tunable.push_back(std::move(each));
  }
  return tunable;
}

Selection Dispatcher::explain(Call call) const {
  const SearchSpace choices = space(std::move(call));
  Choice choice = selector()->choose(choices);
  choice.selection.workspace_bytes = choices.plan(choice.config).workspace_bytes;
  return choice.selection;
}

std::shared_ptr<const Executable> Dispatcher::build(Call call, std::string_view kernel) {
  const SearchSpace choices = space(std::move(call));
  if (!kernel.empty()) return engine_->prepare(choices, Config::with_defaults(library_.find(std::string(kernel))));
  const Choice choice = selector()->choose(choices);
  const auto calls = usage_.add(choices.call().problem->key(), choice.selection);
  try {
    return engine_->prepare(choices, choice.config, calls);
  } catch (const CompileError& error) {
    // A winner may be of another driver or device, and a database must never cost an operation.
    if (choice.selection.source == Source::default_rule) throw;
    warn(fmt::format("{} does not compile, so the default runs: {}", choice.selection.config, error.what()));
    return engine_->prepare(choices, choices.default_config(), calls);
  }
}

}  // namespace vktune

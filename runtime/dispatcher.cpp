#include "runtime/dispatcher.hpp"

#include "support/fail.hpp"

namespace vktune {

Selection Dispatcher::explain(Call call) const {
  const SearchSpace choices = space(std::move(call));
  Choice choice = selector_.choose(choices);
  choice.selection.workspace_bytes = choices.plan(choice.config).workspace_bytes;
  return choice.selection;
}

std::shared_ptr<const Executable> Dispatcher::build(Call call) const {
  const SearchSpace choices = space(std::move(call));
  const Choice choice = selector_.choose(choices);
  try {
    return engine_->prepare(choices, choice.config);
  } catch (const CompileError& error) {
    // A winner may be of another driver or device, and a database must never cost an operation.
    if (choice.selection.source == Source::default_rule) throw;
    warn(fmt::format("{} does not compile, so the default runs: {}", choice.selection.config, error.what()));
    return engine_->prepare(choices, choices.default_config());
  }
}

}  // namespace vktune

#include "runtime/dispatcher.hpp"

#include "generator/workload.hpp"
#include "support/fail.hpp"

namespace vktune {

void Dispatcher::replace_catalogue(TemplateLibrary library, const std::vector<Winner>& winners) {
  auto fresh = std::make_shared<const Catalogue>(std::move(library), engine_->info(), winners);
  const std::scoped_lock held(catalogue_mutex_);
  catalogue_ = std::move(fresh);
  plans_.clear();
  usage_.forget_selections();
  ++generation_;
}

void Dispatcher::set_winners(const std::vector<Winner>& winners) {
  const std::scoped_lock turn(replacing_);
  replace_catalogue(*library(), winners);
}

std::string Dispatcher::load_kernel(const std::filesystem::path& manifest, const std::vector<Winner>& winners) {
  const std::scoped_lock turn(replacing_);
  TemplateLibrary grown = *library();
  std::string name = grown.add_own(manifest);
  replace_catalogue(std::move(grown), winners);
  return name;
}

std::shared_ptr<const Dispatcher::Catalogue> Dispatcher::catalogue() const {
  const std::scoped_lock held(catalogue_mutex_);
  return catalogue_;
}

std::shared_ptr<const TemplateLibrary> Dispatcher::library() const {
  const std::shared_ptr<const Catalogue> current = catalogue();
  return {current, &current->library};
}

std::vector<ProblemUsage> Dispatcher::usage() const {
  std::vector<ProblemUsage> tunable;
  for (ProblemUsage& each : usage_.read()) {
    const ProblemPtr problem = parse_stored_problem(each.problem, library()->own_families());
    if (!problem) continue;
    if (each.selections.empty()) each.selections = {explain(problem->dense_call())};
    each.workload_entry = workload_entry(*problem);
    tunable.push_back(std::move(each));
  }
  return tunable;
}

Selection Dispatcher::explain(Call call) const {
  const std::shared_ptr<const Catalogue> current = catalogue();
  const SearchSpace choices(current->library, engine_->info(), std::move(call));
  Choice choice = current->selector.choose(choices);
  choice.selection.workspace_bytes = choices.plan(choice.config).workspace_bytes;
  return choice.selection;
}

/// It waits for the device, but only once in hundreds of compilations.
void Dispatcher::drop_spare_pipelines() {
  if (engine_->pipeline_count() < kept_pipelines_ + spare_pipelines_) return;
  engine_->trim_pipelines(0);
  kept_pipelines_ = engine_->pipeline_count();
}

std::shared_ptr<const Executable> Dispatcher::build(Call call, std::string_view kernel) {
  drop_spare_pipelines();
  const std::shared_ptr<const Catalogue> current = catalogue();
  const SearchSpace choices(current->library, engine_->info(), std::move(call));
  if (!kernel.empty()) return engine_->prepare(choices, Config::with_defaults(current->library.find(kernel)));
  const Choice choice = current->selector.choose(choices);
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

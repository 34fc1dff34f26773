#include "runtime/dispatch/dispatcher.hpp"

#include "generator/workload.hpp"
#include "runtime/selection/spills.hpp"
#include "support/fail.hpp"

namespace vktune {

void Dispatcher::replace_catalogue(TemplateLibrary library, const TuningData& data) {
  auto fresh = std::make_shared<const Catalogue>(std::move(library), engine_->info(), data);
  const std::scoped_lock held(catalogue_mutex_);
  catalogue_ = std::move(fresh);
  plans_.clear();
  usage_.forget_selections();
  ++generation_;
}

void Dispatcher::set_data(const TuningData& data) {
  const std::scoped_lock turn(replacing_);
  replace_catalogue(*library(), data);
}

std::string Dispatcher::load_kernel(const std::filesystem::path& manifest, const TuningData& data) {
  const std::scoped_lock turn(replacing_);
  TemplateLibrary grown = *library();
  std::string name = grown.add_own(manifest);
  replace_catalogue(std::move(grown), data);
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
  engine_->submit_all();
  std::vector<ProblemUsage> tunable;
  for (ProblemUsage& each : usage_.read()) {
    const ProblemPtr problem = parse_stored_problem(each.problem, library()->own_families());
    if (!problem) continue;
    try {
      if (each.selections.empty()) each.selections = {explain(problem->dense_call())};
    } catch (const NoRightConfigError& error) {
      each.selections = {{.reasons = {error.what()}}};
    }
    each.workload_entry = workload_entry(*problem);
    tunable.push_back(std::move(each));
  }
  return tunable;
}

double Dispatcher::expected_seconds(const Problem& problem) const {
  constexpr double kPessimism = 10;
  const std::shared_ptr<const Catalogue> current = catalogue();
  const auto ranking = current->selector.predict(SearchSpace(current->library, engine_->info(), problem.dense_call()));
  return ranking.empty() ? engine_->info().estimate_seconds(problem.flops(), problem.bytes()) / kPessimism
                         : ranking.front().time_ns / 1e9;
}

Selection Dispatcher::explain(Call call) const {
  if (!call.problem)
    return {.config = call.kernel, .reasons = {"the operation has fixed kernels, which are not tuned"}};
  const std::shared_ptr<const Catalogue> current = catalogue();
  const SearchSpace whole(current->library, engine_->info(), std::move(call));
  const SearchSpace choices(current->library, engine_->info(), whole.divided_call());
  Choice choice = avoid_spills(current->selector.choose(choices), choices, current->selector.record(), *engine_);
  choice.selection.workspace_bytes = choices.plan(choice.config).workspace_bytes + bytes_apart(choices.call());
  return choice.selection;
}

}  // namespace vktune

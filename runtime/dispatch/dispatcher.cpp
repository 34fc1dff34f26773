#include "runtime/dispatch/dispatcher.hpp"

#include "generator/workload.hpp"
#include "runtime/selection/spills.hpp"
#include "runtime/verification/prover.hpp"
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

Selection Dispatcher::explain(Call call) const {
  if (!call.problem)
    return {.config = call.kernel, .reasons = {"the operation has fixed kernels, which are not tuned"}};
  const std::shared_ptr<const Catalogue> current = catalogue();
  const SearchSpace choices(current->library, engine_->info(), std::move(call));
  Choice choice = avoid_spills(current->selector.choose(choices), choices, current->selector.record(), *engine_);
  choice.selection.workspace_bytes = choices.plan(choice.config).workspace_bytes;
  return choice.selection;
}

/// It waits for the device, but only once in hundreds of compilations.
void Dispatcher::drop_spare_pipelines() {
  if (engine_->pipeline_count() < kept_pipelines_ + spare_pipelines_) return;
  engine_->trim_pipelines(0);
  kept_pipelines_ = engine_->pipeline_count();
}

std::shared_ptr<const Executable> Dispatcher::build(Call call, const CheckInputs& inputs) {
  const Uncaptured proofs_and_checks;
  drop_spare_pipelines();
  const std::shared_ptr<const Catalogue> current = catalogue();
  const SearchSpace choices(current->library, engine_->info(), std::move(call));
  if (const std::string& kernel = choices.call().kernel; !kernel.empty()) {
    const Config config = Config::with_defaults(current->library.find(kernel));
    prove_first(*current, choices, config);
    return engine_->prepare(choices, config);
  }
  const Problem& problem = *choices.call().problem;
  Checker checker(engine_, current->library, current->selector.record(), problem, inputs);
  constexpr std::size_t kFailuresToTell = 8;  // by then the caller has waited for seconds
  std::vector<Refusal> failed;
  while (true) {
    Choice choice = current->selector.choose(choices, failed);
    std::optional<std::string> failure;
    if (!prove_first(*current, choices, choice.config)) continue;
    try {
      choice = avoid_spills(choice, choices, current->selector.record(), *engine_);
      if (!prove_first(*current, choices, choice.config)) continue;
      if (Backstage::is_entered()) return engine_->prepare(choices, choice.config);
      if (choice.standing != Standing::trusted) failure = checker.find_failure(choice.config);
      if (!failure) {
        auto executable = engine_->prepare(choices, choice.config, usage_.add(problem.key(), choice.selection));
        warn_of_refusals(choice);
        return executable;
      }
    } catch (const CompileError& error) {
      // A winner may be of another driver or device, and a database must never cost an operation.
      if (choice.config == choices.default_config()) throw;
      failure = fmt::format("does not compile: {}", error.what());
    }
    failed.push_back({.config = choice.config, .judgement = {.standing = Standing::barred, .failure = *failure}});
    if (failed.size() == kFailuresToTell)
      warn(failed.front().sentence() + ". Others have failed too; the search goes on.");
  }
}

/// Returns false if the config's template has just failed, so that selection must start again. Nothing can stand in for
/// a function or a fixed kernel, so a wrong one is an error.
bool Dispatcher::prove_first(const Catalogue& current, const SearchSpace& space, const Config& config) {
  if (Backstage::is_entered()) return true;
  const ProofBook& book = current.selector.record().proofs();
  std::vector<std::jthread> compilers;
  for (const Proof& proof : book.proofs_of(*config.kernel, space.call())) {
    std::optional<Verdict> verdict = book.find(proof);
    if (!verdict && proof.is_excused) continue;
    if (!verdict) {
      // A CPU driver compiles nothing while a kernel runs, and only this wait can be interrupted.
      engine_->synchronize(Report::none);
      if (compilers.empty()) compilers = compile_ahead(*engine_, space.plan(config));
      verdict = prove(*this, proof, config);
      book.remember(proof, *verdict);
      if (proof.sample && verdict->kind == Verdict::Kind::wrong) return false;
    }
    if (proof.sample || verdict->kind < Verdict::Kind::inexact) continue;
    const std::string finding =
        fmt::format("{} on {} with the driver {}: {}. `vktune check` says more",
                    verdict->kind == Verdict::Kind::wrong ? "wrong" : "less exact than it should be",
                    engine_->info().identity.name, engine_->info().identity.driver, verdict->message);
    if (verdict->kind == Verdict::Kind::wrong) fail("{} is {}", proof.subject, finding);
    warn_once(proof.subject, fmt::format("{} is {}", proof.subject, finding));
  }
  return true;
}

void Dispatcher::warn_once(const std::string& subject, const std::string& message) {
  const std::scoped_lock held(warned_mutex_);
  if (warned_.insert(subject).second) warn(message);
}

/// Once for each config, or failed template, that was the first to be passed over.
void Dispatcher::warn_of_refusals(const Choice& choice) {
  if (choice.refusals.empty() || choice.refusals.front().config == choice.config) return;
  const Refusal& refusal = choice.refusals.front();
  warn_once(refusal.subject(), fmt::format("{}. {} runs in its place.", refusal.sentence(), choice.selection.config));
}

}  // namespace vktune

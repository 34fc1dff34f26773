#include "runtime/verification/checker.hpp"

#include "generator/shader_compiler.hpp"
#include "support/fail.hpp"

namespace vktune {

Fixture& Checker::fixture(const Template& kernel) {
  if (fixture_ && !fixture_->is_damaged()) return *fixture_;
  // Outliers could lead a user's kernel out of bounds. The tuner's worker can afford to find out, and this process not.
  const bool has_outliers = !kernel.is_users || record_->has_been_tuned(kernel);
  try {
    return fixture_.emplace(
        engine_, *library_, *problem_,
        FixtureOptions{
            .is_timed = false, .has_outliers = has_outliers, .inputs = inputs_ ? inputs_() : std::vector<Span>()});
  } catch (const CompileError& error) {
    fail("{} cannot be checked, as its reference does not compile: {}", problem_->key(), error.what());
  } catch (const OutOfMemoryError& error) {
    fail<OutOfMemoryError>("{} must be checked once, on tensors of its own; tune it in advance to spare that: {}",
                           problem_->key(), error.what());
  }
}

std::optional<std::string> Checker::find_failure(const Config& config) {
  const SearchSpace dense(*library_, engine_->info(), problem_->dense_call());
  if (const auto need = dense.objection(config)) return "cannot be checked, which would need " + *need;
  const auto executable = engine_->prepare(dense, config);
  const Trial trial = fixture(*config.kernel).verify(*executable);
  record_->remember(*problem_, config, trial);
  if (trial.outcome == Outcome::ok) return std::nullopt;
  return describe_failure(trial.outcome, problem_->key(), trial.message);
}

}  // namespace vktune

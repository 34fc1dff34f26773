#include "runtime/verification/track_record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/workload.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr const char* kAnyProblem = "*";

}  // namespace

std::string describe_failure(Outcome outcome, const std::string& problem, const std::string& message) {
  const char* const fate = outcome == Outcome::crashed ? "crashed" : "hung";
  return fmt::format("{} on {}: {}", outcome == Outcome::wrong ? "failed verification" : fate, printable(problem),
                     printable(message));
}

TrackRecord::TrackRecord(const TemplateLibrary& library, const DeviceInfo& device, const TuningData& data)
    : device_(device.identity), proofs_(library, device, data) {
  std::vector<std::pair<Config, std::string>> expired;
  for (Verification verification : data.verifications) {
    const std::optional<Config> config = library.adapt_config(verification.config);
    if (!config) continue;
    const bool is_wrong = verification.outcome == Outcome::wrong;
    const ProblemPtr problem = is_wrong || config->kernel->is_users
                                   ? parse_stored_problem(verification.problem, library.own_families())
                                   : nullptr;
    // A manifest may since have answered a failure, by keeping the config from that problem. It could never pass there,
    // and so would cast doubt on its shaders for good.
    if (is_wrong && problem && SearchSpace(library, device, problem->dense_call()).objection(*config)) continue;
    // A user's manifest may have had its sizes in another order.
    if (problem && config->kernel->is_users) verification.problem = problem->key();
    if (verification.device.driver != device_.driver || verification.template_hash != config->kernel->hash) {
      if (is_wrong) expired.emplace_back(*config, verification.problem);
    } else if (verification.outcome == Outcome::ok) {
      passes_.emplace(config->text(), verification.problem);
      tuned_.insert(config->kernel);
    } else {
      add_failure(*config, verification);
    }
  }
  // Another driver or an edit need not have mended the fault.
  for (const auto& [config, problem] : expired) {
    if (!passes_.contains({config.text(), problem})) doubt(*config.kernel);
  }
  for (const std::string& name : library.overlaid()) doubt(library.find(name));
}

void TrackRecord::add_failure(const Config& config, const Verification& failure) {
  failures_[config.text()].push_back(failure);
  if (failure.outcome != Outcome::wrong) return;
  // Code that gives wrong results with some parameters may do so with others.
  doubt(*config.kernel);
  tuned_.insert(config.kernel);
}

/// By shader, because templates share those, and hand parts of their work to each other.
void TrackRecord::doubt(const Template& kernel) {
  for (const Pass& pass : kernel.passes) {
    if (pass.shader && !kernel.is_users) doubted_shaders_.insert(pass.shader->path());
  }
}

bool TrackRecord::needs_check(const SearchSpace& space, const Config& config) const {
  if (config.kernel->is_users) return true;
  if (doubted_shaders_.empty()) return false;
  return std::ranges::any_of(space.plan(config).dispatches, [&](const Dispatch& pass) {
    return doubted_shaders_.contains(pass.shader.source->path());
  });
}

/// Nothing, unless it has failed its proof.
std::optional<Judgement> TrackRecord::judge_template(const Template& kernel, const Call& call) const {
  const std::optional<Proof> proof = proofs_.proof_of(kernel, call);
  const std::optional<Verdict> verdict = proof ? proofs_.find(*proof) : std::nullopt;
  if (!proof || !verdict || verdict->kind != Verdict::Kind::wrong) return std::nullopt;
  return Judgement{.standing = Standing::suspect,
                   .failure = describe_failure(Outcome::wrong, proof->variant, verdict->message),
                   .is_of_template = true};
}

Judgement TrackRecord::judge(const SearchSpace& space, const Config& config) const {
  const auto failed = failures_.empty() ? failures_.end() : failures_.find(config.text());
  const std::optional<Judgement> of_template = judge_template(*config.kernel, space.call());
  if (failed == failures_.end() && !of_template && !needs_check(space, config)) return {};
  const std::string key = space.call().problem->key();
  const auto blame = [](Standing standing, const Verification& verification) {
    return Judgement{.standing = standing,
                     .failure = describe_failure(verification.outcome, verification.problem, verification.message)};
  };
  const std::span<const Verification> failures =
      failed == failures_.end() ? std::span<const Verification>() : failed->second;
  if (const auto here = std::ranges::find(failures, key, &Verification::problem); here != failures.end())
    return blame(Standing::barred, *here);
  const std::optional<std::string> checked = checks_.load(cache_key(key, config));
  if (checked && !checked->empty())
    return {.standing = Standing::barred, .failure = describe_failure(Outcome::wrong, key, *checked)};
  if (checked || passes_.contains({config.text(), key})) return {};
  // A check runs in the user's own process, which a crash would take with it.
  for (const auto& [outcome, standing] :
       {std::pair(Outcome::crashed, Standing::barred), {Outcome::wrong, Standing::suspect}}) {
    if (const auto other = std::ranges::find(failures, outcome, &Verification::outcome); other != failures.end())
      return blame(standing, *other);
  }
  if (of_template) return *of_template;
  if (auto other = checks_.load(cache_key(kAnyProblem, config)))
    return {.standing = Standing::suspect, .failure = std::move(*other)};
  // What is left is a hang on another problem, which may just have been too large for it.
  return {.standing = needs_check(space, config) ? Standing::unproven : Standing::trusted};
}

/// A pass has no message.
void TrackRecord::remember(const Problem& problem, const Config& config, const Trial& trial) const {
  checks_.store(cache_key(problem.key(), config), trial.message);
  // A check sees all of a user's call. A built-in call also has strides and an epilogue, behind which the fault may
  // hide.
  if (trial.outcome != Outcome::ok && !config.kernel->is_users)
    checks_.store(cache_key(kAnyProblem, config), describe_failure(trial.outcome, problem.key(), trial.message));
}

std::string TrackRecord::cache_key(const std::string& problem, const Config& config) const {
  return fmt::format("{} {} {}\n{}\n{}\n{}", device_.vendor_id, device_.device_id, device_.driver, problem,
                     config.text(), config.kernel->hash);
}

}  // namespace vktune

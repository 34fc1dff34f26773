#include "runtime/verification/track_record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/workload.hpp"
#include "support/text.hpp"

namespace vktune {

std::string describe_failure(Outcome outcome, const std::string& problem, const std::string& message) {
  return fmt::format("{} on {}: {}", outcome == Outcome::wrong ? "failed verification" : "crashed", printable(problem),
                     printable(message));
}

TrackRecord::TrackRecord(const TemplateLibrary& library, const DeviceIdentity& device, const TuningData& data)
    : device_(device) {
  std::vector<std::pair<Config, std::string>> expired;
  for (Verification verification : data.verifications) {
    const std::optional<Config> config = library.adapt_config(verification.config);
    if (!config) continue;
    // A user's manifest may have had its sizes in another order.
    const ProblemPtr own =
        config->kernel->is_users ? parse_stored_problem(verification.problem, library.own_families()) : nullptr;
    if (own) verification.problem = own->key();
    if (verification.driver != device.driver || verification.template_hash != config->kernel->hash) {
      if (verification.outcome == Outcome::wrong) expired.emplace_back(*config, verification.problem);
    } else if (verification.outcome == Outcome::ok) {
      passes_.emplace(config->text(), verification.problem);
    } else {
      failures_[config->text()].push_back(verification);
      // Code that gives wrong results with some parameters may do so with others.
      if (verification.outcome == Outcome::wrong) doubt(*config->kernel);
    }
  }
  // Another driver or an edit need not have mended the fault.
  for (const auto& [config, problem] : expired) {
    if (!passes_.contains({config.text(), problem})) doubt(*config.kernel);
  }
  // An export has no measurements. All that it tells of a failure is that the default has no time.
  for (const Winner& winner : data.winners) {
    if (winner.default_time_ns > 0 || winner.default_config == winner.config || !winner.device.same_model(device))
      continue;
    if (const std::optional<Config> failed = library.adapt_config(winner.default_config)) doubt(*failed->kernel);
  }
  for (const std::string& name : library.overlaid()) doubt(library.find(name));
}

/// By shader, because templates share those, and hand parts of their work to each other.
void TrackRecord::doubt(const Template& kernel) {
  for (const Pass& pass : kernel.passes) {
    if (pass.shader && !kernel.is_users) doubted_shaders_.insert(pass.shader->path());
  }
}

bool TrackRecord::needs_proof(const SearchSpace& space, const Config& config) const {
  if (config.kernel->is_users) return true;
  if (doubted_shaders_.empty()) return false;
  return std::ranges::any_of(space.plan(config).dispatches, [&](const Dispatch& pass) {
    return doubted_shaders_.contains(pass.shader.source->path());
  });
}

Judgement TrackRecord::judge(const SearchSpace& space, const Config& config) const {
  const auto failed = failures_.empty() ? failures_.end() : failures_.find(config.text());
  if (failed == failures_.end() && !needs_proof(space, config)) return {};
  const Problem& problem = *space.call().problem;
  const std::string key = problem.key();
  const auto blame = [](Standing standing, const Verification& verification) {
    return Judgement{.standing = standing,
                     .failure = describe_failure(verification.outcome, verification.problem, verification.message)};
  };
  const std::span<const Verification> failures =
      failed == failures_.end() ? std::span<const Verification>() : failed->second;
  if (const auto here = std::ranges::find(failures, key, &Verification::problem); here != failures.end())
    return blame(Standing::barred, *here);
  const std::optional<std::string> checked = checks_.load(cache_key(problem, config));
  if (checked && !checked->empty())
    return {.standing = Standing::barred, .failure = describe_failure(Outcome::wrong, key, *checked)};
  if (checked || passes_.contains({config.text(), key})) return {};
  if (failures.empty()) return {.standing = Standing::unproven};
  // A check runs in the user's own process, which a crash would take with it.
  const auto crash = std::ranges::find(failures, Outcome::crashed, &Verification::outcome);
  return crash == failures.end() ? blame(Standing::suspect, failures.front()) : blame(Standing::barred, *crash);
}

/// A pass has no message.
void TrackRecord::remember(const Problem& problem, const Config& config, const Trial& trial) const {
  checks_.store(cache_key(problem, config), trial.message);
}

std::string TrackRecord::cache_key(const Problem& problem, const Config& config) const {
  return fmt::format("{} {} {}\n{}\n{}\n{}", device_.vendor_id, device_.device_id, device_.driver, problem.key(),
                     config.text(), config.kernel->hash);
}

}  // namespace vktune

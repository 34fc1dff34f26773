#include "runtime/selection/selector.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "generator/workload.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

std::string subject_of(const Winner& winner) {
  return fmt::format("The winner of {} on {}", printable(winner.problem), printable(winner.device.name));
}

std::string refusal(const Winner& winner, const std::optional<Config>& config, const SearchSpace& space) {
  if (!config) return fmt::format("{}, {}, is not a config of any template.", subject_of(winner), quote(winner.config));
  return fmt::format("{} does not fit this call: it needs {}.", subject_of(winner),
                     space.objection(*config).value_or(""));
}

/// Whether a winner leads this call's default by enough for its workspace. One with no measured rival passes.
bool is_worth_its_workspace(const Config& config, const Winner& winner, const std::optional<Config>& beaten,
                            const SearchSpace& space) {
  const double toll = space.toll(config);
  if (toll == 1 || !beaten) return true;
  const double usual_toll = space.toll(space.default_config());
  // Its rival may need as much, and then it has not shown how it does against a default that needs less.
  const bool is_rival_lean = space.objection(*beaten) || space.toll(*beaten) <= usual_toll;
  const double lead = std::max(winner.default_time_ns / winner.time_ns, 1.0) * (is_rival_lean ? 1 : kPresumedLead);
  return lead * usual_toll >= toll;
}

std::string too_costly(const Winner& winner) {
  return fmt::format("{} is not enough faster than the default for the workspace that it needs.", subject_of(winner));
}

/// Another device's model says nothing of this one's registers.
std::vector<Prediction> advice_of(const Adviser& adviser, const SearchSpace& space) {
  std::vector<Prediction> ranking = adviser.predictor.rank(space);
  if (!adviser.is_own)
    std::erase_if(ranking, [&](const Prediction& each) { return !space.suits_as_default(each.config); });
  return ranking;
}

}  // namespace

std::string_view to_string(Source source) {
  constexpr std::array kNames = {"exact", "nearest", "similar-device", "default"};
  return kNames.at(static_cast<std::size_t>(source));
}

Selector::Selector(const TemplateLibrary& library, const DeviceInfo& device, const TuningData& data)
    : device_(device.identity), record_(library, device, data), advisers_(library, device, data) {
  // An older driver's winner may be one that this driver was found to run wrongly, so a retuned problem forgets it.
  const auto is_current = [&](const Winner& winner) {
    return winner.device.same_model(device_) && winner.device.driver == device_.driver;
  };
  std::set<std::string_view> retuned;
  for (const Winner& winner : data.winners) {
    if (is_current(winner)) retuned.insert(winner.problem);
  }
  for (const Winner& winner : data.winners) {
    if (advisers_.may_learn_from(winner.device) && (is_current(winner) || !retuned.contains(winner.problem)))
      add(winner, library);
  }
}

void Selector::add(const Winner& winner, const TemplateLibrary& library) {
  const ProblemPtr problem = parse_stored_problem(winner.problem, library.own_families());
  if (!problem) return;
  const bool is_fused = &problem->unfused() != problem.get();
  if (!is_fused) advisers_.add_winner(*problem, winner);
  if (!device_.inherits_from(winner.device)) return;
  winners_.emplace(
      is_fused ? winner.problem : problem->key(),
      Entry{.winner = winner,
            .config = library.adapt_config(winner.config),
            .beaten = winner.default_time_ns > 0 ? library.adapt_config(winner.default_config) : std::nullopt});
}

void Selector::note_staleness(bool has_old_template, const DeviceIdentity& source, Selection& selection) const {
  selection.stale = has_old_template || source.driver != device_.driver;
  if (!selection.stale) return;
  selection.reasons.push_back(
      fmt::format("It is stale: it was tuned with another {}.",
                  has_old_template ? "version of the template" : "driver, " + printable(source.driver)));
}

std::optional<Config> Selector::winner_of(const Problem& problem, const SearchSpace& space, Screen& screen,
                                          Selection& selection) const {
  auto [next, end] = winners_.equal_range(problem.key());
  if (next == end && &problem.unfused() == &problem)
    selection.reasons.emplace_back("This problem has not been tuned on this device.");
  for (; next != end; ++next) {
    const auto& [winner, config, beaten] = next->second;
    if (!config || space.objection(*config)) {
      selection.reasons.push_back(refusal(winner, config, space));
    } else if (!is_worth_its_workspace(*config, winner, beaten, space)) {
      selection.reasons.push_back(too_costly(winner));
    } else if (screen.admits(*config)) {
      selection.reasons.push_back(fmt::format("{} is legal for this call. It took {} there, and the default {}.",
                                              subject_of(winner), format_nanoseconds(winner.time_ns),
                                              format_nanoseconds(winner.default_time_ns)));
      note_staleness(winner.template_hash != config->kernel->hash, winner.device, selection);
      return config;
    }
  }
  return std::nullopt;
}

std::optional<Config> Selector::exact(const SearchSpace& space, Screen& screen, Selection& selection) const {
  const Problem& problem = *space.call().problem;
  std::optional<Config> config = winner_of(problem, space, screen, selection);
  if (config || &problem.unfused() == &problem) return config;
  selection.source = Source::nearest;
  selection.reasons.emplace_back("It has no winner with its fused formula, and so goes by the problem without it.");
  return winner_of(problem.unfused(), space, screen, selection);
}

std::vector<Prediction> Selector::predict(const SearchSpace& space) const {
  std::vector<Prediction> ranking;
  advisers_.find(Subject::of(space.call().problem->unfused()), [&](const Adviser& each) {
    ranking = advice_of(each, space);
    return !ranking.empty();
  });
  return ranking;
}

std::optional<Config> Selector::predicted(const SearchSpace& space, Screen& screen, Choice& choice) const {
  Selection& selection = choice.selection;
  std::vector<Prediction>& ranking = choice.predictions;
  const auto will_do = [&](const Prediction& each) {
    return !space.objection(each.config) && screen.admits(each.config);
  };
  const Adviser* adviser = advisers_.find(Subject::of(space.call().problem->unfused()), [&](const Adviser& each) {
    ranking = advice_of(each, space);
    ranking.erase(ranking.begin(), std::ranges::find_if(ranking, will_do));
    return !ranking.empty();
  });
  if (adviser == nullptr) {
    selection.reasons.emplace_back("No cost model reaches it, of this device or of one with like limits and ceilings.");
    return std::nullopt;
  }
  selection.source = adviser->is_own ? Source::nearest : Source::similar_device;
  selection.reasons.push_back(
      fmt::format("The cost model of {}, from {} measurements, predicts {} for it: the best of {}.",
                  printable(adviser->device.name), adviser->predictor.model().measurements,
                  format_nanoseconds(ranking.front().time_ns), ranking.size()));
  choice.is_well_founded = adviser->is_own && adviser->predictor.is_experienced();
  note_staleness(adviser->is_outdated, adviser->device, selection);
  return ranking.front().config;
}

Config Selector::by_rule(const SearchSpace& space, Screen& screen, Selection& selection) const {
  selection.source = Source::default_rule;
  if (Config usual = space.default_config(); screen.admits(usual)) {
    selection.reasons.emplace_back(
        "The default rule takes the highest-ranked legal preset of the manifests that is worth its workspace.");
    return usual;
  }
  selection.reasons.emplace_back("The default has failed, so the next legal config takes its place.");
  std::vector<Config> winners;
  for (const auto& [problem, entry] : winners_) {
    if (entry.config) winners.push_back(*entry.config);
  }
  return screen.find_other(winners);
}

Choice Selector::choose(const SearchSpace& space, std::vector<Refusal> refusals) const {
  constexpr std::size_t kMostNamed = 4;
  Choice choice{.config = {}, .selection = {.source = Source::exact}};
  Selection& selection = choice.selection;
  Screen screen(record_, space, std::move(refusals));
  std::optional<Config> config = exact(space, screen, selection);
  if (!config) config = predicted(space, screen, choice);
  choice.config = config ? *config : by_rule(space, screen, selection);
  selection.config = choice.config.text();
  for (const Refusal& refused : screen.refusals() | std::views::take(kMostNamed))
    if (const std::string reason = refused.sentence() + "."; std::ranges::count(selection.reasons, reason) == 0)
      selection.reasons.push_back(reason);
  choice.standing = record_.judge(space, choice.config).standing;
  if (choice.standing != Standing::trusted) {
    selection.reasons.emplace_back(
        "The config has not passed verification on this problem, so dispatch checks it first, and takes the next if it "
        "fails.");
  }
  choice.refusals = screen.refusals();
  return choice;
}

}  // namespace vktune

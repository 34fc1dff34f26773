#include "runtime/selection/selector.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "generator/workload.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

// In doublings of a size. Further away, the default rule knows better than a winner does.
constexpr double kFarthest = 6;

// So it does if a winner would waste this many doublings more of the device than it did at home.
constexpr double kMostLoss = 1;

// What a doubling of a size is expected to cost, beyond what the load model sees.
constexpr double kLossPerDoubling = 0.15;

// This near, problems are alike whatever a winner's lead: if the default rule parts them, and if it does not.
constexpr double kNextDoor = 1;
constexpr double kSameStreet = 4;

// A smaller lead does not outlast a change of shape, and each config that is lent is one more shader to compile.
constexpr double kLeastLeadToLend = 1.03;

constexpr std::size_t kNeighbours = 6;

std::string subject_of(const Winner& winner) {
  return fmt::format("The winner of {} on {}", printable(winner.problem), printable(winner.device.name));
}

std::string refusal(const Winner& winner, const std::optional<Config>& config, const SearchSpace& space, Admit admit) {
  if (!config) return fmt::format("{}, {}, is not a config of any template.", subject_of(winner), quote(winner.config));
  if (const auto need = space.objection(*config, admit))
    return fmt::format("{} does not fit this call: it needs {}.", subject_of(winner), *need);
  return fmt::format("{} promises no more here than the default.", subject_of(winner));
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

}  // namespace

std::string_view to_string(Source source) {
  constexpr std::array kNames = {"exact", "nearest", "similar-device", "default"};
  return kNames.at(static_cast<std::size_t>(source));
}

Selector::Selector(const TemplateLibrary& library, const DeviceInfo& device, const TuningData& data)
    : device_(device.identity), record_(library, device, data) {
  // An older driver's winner may be one that this driver was found to run wrongly, so a retuned problem forgets it.
  const auto is_current = [&](const Winner& winner) {
    return winner.device.same_model(device_) && winner.device.driver == device_.driver;
  };
  std::set<std::string_view> retuned;
  for (const Winner& winner : data.winners) {
    if (is_current(winner)) retuned.insert(winner.problem);
  }
  std::set<DeviceIdentity::Key> alike;
  for (const DeviceCeilings& each : data.ceilings) {
    if (each.size.kind == device.kind && each.ceilings.agree_with(device)) alike.insert(each.device.key());
  }
  for (const Winner& winner : data.winners) {
    const bool may_lend = device_.inherits_from(winner.device) || alike.contains(winner.device.key());
    if (may_lend && (is_current(winner) || !retuned.contains(winner.problem))) add(winner, library, device);
  }
  for (Circle* circle : {&own_, &similar_}) {
    std::vector<const Problem*> problems;
    for (const Entry& entry : circle->entries) problems.push_back(entry.problem.get());
    circle->index = NeighbourIndex(problems);
  }
}

void Selector::add(const Winner& winner, const TemplateLibrary& library, const DeviceInfo& device) {
  const bool is_own = device_.inherits_from(winner.device);
  Entry entry{.problem = parse_stored_problem(winner.problem, library.own_families()),
              .winner = winner,
              .config = library.adapt_config(winner.config),
              .beaten = winner.default_time_ns > 0 ? library.adapt_config(winner.default_config) : std::nullopt};
  if (!entry.problem) return;
  if (&entry.problem->unfused() != entry.problem.get()) {
    if (is_own) fused_.emplace(winner.problem, std::move(entry));
    return;
  }
  if (entry.config && entry.config->kernel->load) {
    const std::int64_t cores = is_own ? device.cores : std::max<std::int64_t>(winner.size.cores, 1);
    entry.load = home_load(SearchSpace(library, device, entry.problem->dense_call()), *entry.config, cores);
  }
  std::vector<Entry>& entries = (is_own ? own_ : similar_).entries;
  if (is_own) own_by_problem_[entry.problem->key()].push_back(entries.size());
  entries.push_back(std::move(entry));
}

void Selector::accept(const Entry& entry, Selection& selection) const {
  const Winner& winner = entry.winner;
  selection.reasons.push_back(fmt::format("{} is legal for this call. It took {} there, and the default {}.",
                                          subject_of(winner), format_nanoseconds(winner.time_ns),
                                          format_nanoseconds(winner.default_time_ns)));
  const bool old_template = entry.config && winner.template_hash != entry.config->kernel->hash;
  selection.stale = old_template || winner.device.driver != device_.driver;
  if (!selection.stale) return;
  selection.reasons.push_back(
      fmt::format("It is stale: it was tuned with another {}.",
                  old_template ? "version of the template" : "driver, " + printable(winner.device.driver)));
}

std::optional<Config> Selector::exact(const SearchSpace& space, Screen& screen, Selection& selection) const {
  const Problem& problem = *space.call().problem;
  if (&problem.unfused() != &problem) {
    for (auto [own, end] = fused_.equal_range(problem.key()); own != end; ++own) {
      const Entry& entry = own->second;
      if (!entry.config || space.objection(*entry.config)) continue;
      if (!is_worth_its_workspace(*entry.config, entry.winner, entry.beaten, space) || !screen.admits(*entry.config))
        continue;
      accept(entry, selection);
      return entry.config;
    }
    selection.source = Source::nearest;
    selection.reasons.emplace_back("It has no winner with its fused formula, and so goes by the problem without it.");
  }
  const auto places = own_by_problem_.find(problem.unfused().key());
  if (places == own_by_problem_.end()) {
    selection.reasons.emplace_back("This problem has not been tuned on this device.");
    return std::nullopt;
  }
  for (const std::size_t place : places->second) {
    const Entry& entry = own_.entries[place];
    if (!entry.config || space.objection(*entry.config)) {
      selection.reasons.push_back(refusal(entry.winner, entry.config, space, Admit::legal));
    } else if (!is_worth_its_workspace(*entry.config, entry.winner, entry.beaten, space)) {
      selection.reasons.push_back(too_costly(entry.winner));
    } else if (screen.admits(*entry.config)) {
      accept(entry, selection);
      return entry.config;
    }
  }
  return std::nullopt;
}

/// A winner has shown only that it beats its own problem's default. Where `usual`, this call's, is another, or the
/// problem is far, the lead must cover what the loan may lose.
std::optional<Loan> Selector::loan_of(const Entry& entry, double distance, const SearchSpace& space,
                                      const Config& usual) {
  if (!entry.config) return std::nullopt;
  const bool has_same_rival = !entry.beaten || differ_only_in_split(usual, *entry.beaten);
  // The times are equal if the default could not be measured.
  const double home_lead = entry.winner.default_time_ns / entry.winner.time_ns;
  const bool is_tie = entry.beaten && (entry.config == entry.beaten || (home_lead > 1 && home_lead < kLeastLeadToLend));
  if (has_same_rival && is_tie) return Loan{.config = usual};
  const double lead =
      !entry.beaten || distance <= (has_same_rival ? kSameStreet : kNextDoor)
          ? kMostLoss
          : std::log2(entry.winner.default_time_ns / entry.winner.time_ns) - (kLossPerDoubling * distance);
  std::optional<Loan> loan = lead > 0 ? lend(*entry.config, entry.load, space) : std::nullopt;
  if (!loan || loan->loss > std::min(lead, kMostLoss)) return std::nullopt;
  return is_worth_its_workspace(loan->config, entry.winner, entry.beaten, space) ? loan : std::nullopt;
}

std::optional<Config> Selector::borrow(const SearchSpace& space, const Config& usual, const Circle& circle,
                                       Screen& screen, Selection& selection) const {
  const auto neighbours = circle.index.nearest(space.call().problem->unfused(), kNeighbours, kFarthest);
  const Entry* lender = nullptr;
  std::optional<Loan> best;
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [distance, position] : neighbours) {
    if (kLossPerDoubling * distance >= least) break;
    const Entry& entry = circle.entries[position];
    std::optional<Loan> loan = loan_of(entry, distance, space, usual);
    // Another device's winner says nothing of this one's registers.
    if (!loan || (&circle != &own_ && !space.suits_as_default(loan->config))) continue;
    if (const double cost = std::max(loan->loss, 0.0) + (kLossPerDoubling * distance);
        cost < least && screen.admits(loan->config))
      std::tie(lender, best, least) = std::tuple(&entry, std::move(loan), cost);
  }
  if (best && lender != nullptr) {
    accept(*lender, selection);
    if (best->config != lender->config)
      selection.reasons.emplace_back("Its split is changed, to fill the cores alike.");
    return best->config;
  }
  if (!neighbours.empty()) {
    const Entry& nearest = circle.entries[neighbours.front().position];
    if (!nearest.config || std::ranges::count(screen.refusals(), *nearest.config, &Refusal::config) == 0)
      selection.reasons.push_back(refusal(nearest.winner, nearest.config, space, Admit::worthwhile));
  } else {
    selection.reasons.push_back(
        fmt::format("No similar problem has been tuned on {}.",
                    &circle == &own_ ? "this device" : "a device with like limits and ceilings"));
  }
  return std::nullopt;
}

Config Selector::choose_untuned(const SearchSpace& space, Screen& screen, Selection& selection) const {
  Config usual = space.default_config();
  for (const Circle* circle : {&own_, &similar_}) {
    selection.source = circle == &own_ ? Source::nearest : Source::similar_device;
    if (const std::optional<Config> config = borrow(space, usual, *circle, screen, selection)) return *config;
  }
  selection.source = Source::default_rule;
  if (screen.admits(usual)) {
    selection.reasons.emplace_back(
        "The default rule takes the highest-ranked legal preset of the manifests that is worth its workspace.");
    return usual;
  }
  selection.reasons.emplace_back("The default has failed, so the next legal config takes its place.");
  std::vector<Config> winners;
  for (const Entry& entry : own_.entries) {
    if (entry.config) winners.push_back(*entry.config);
  }
  return screen.find_other(winners);
}

Choice Selector::choose(const SearchSpace& space, std::vector<Refusal> refusals) const {
  constexpr std::size_t kMostNamed = 4;
  Selection selection{.source = Source::exact};
  Screen screen(record_, space, std::move(refusals));
  std::optional<Config> config = exact(space, screen, selection);
  if (!config) config = choose_untuned(space, screen, selection);
  selection.config = config->text();
  for (const Refusal& refused : screen.refusals() | std::views::take(kMostNamed))
    if (const std::string reason = refused.sentence() + "."; std::ranges::count(selection.reasons, reason) == 0)
      selection.reasons.push_back(reason);
  const Standing standing = record_.judge(space, *config).standing;
  if (standing != Standing::trusted) {
    selection.reasons.emplace_back(
        "The config has not passed verification on this problem, so dispatch checks it first, and takes the next if it "
        "fails.");
  }
  return {.config = *config, .selection = std::move(selection), .standing = standing, .refusals = screen.refusals()};
}

}  // namespace vktune

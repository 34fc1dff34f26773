#include "generator/cost/predictor.hpp"

#include <algorithm>

#include "generator/workload.hpp"

namespace vktune {
namespace {

// These bound the time of a first selection. A router's guesses are better than the nearest offers and the presets.
constexpr std::size_t kMostRouted = 8;
constexpr std::size_t kMostOffers = 10;
constexpr std::size_t kMostPresets = 7;
constexpr std::size_t kMostRefined = 2;
constexpr std::size_t kFinalists = 4;

constexpr std::int64_t kMeasurementsForPreset = 40;
constexpr std::int64_t kManyMeasurements = 1000;

constexpr double kNextDoor = 2;  // in doublings

// That a rare config needs over a common one, such as the default. A smaller lead is within the model's error.
constexpr double kLeastLead = 1.03;

/// Predictions, each with a factor on its cost that favours the configs which many problems share.
class Ranking {
 public:
  std::size_t size() const { return entries_.size(); }
  double best_ns() const { return best_ns_; }

  void add(Prediction prediction, double handicap) {
    best_ns_ = std::min(best_ns_, prediction.cost_ns);
    entries_.push_back({std::move(prediction), handicap});
  }

  /// The leaders get a closer look.
  std::vector<Prediction> finish(Forecast& forecast) {
    std::ranges::sort(entries_, {}, [](const Entry& each) { return each.prediction.cost_ns * each.handicap; });
    std::vector<Prediction> finalists;
    for (auto& [prediction, handicap] : std::span(entries_).first(std::min(size(), kFinalists))) {
      if (finalists.size() < kMostRefined) prediction = forecast.with_fine_split(std::move(prediction));
      if (std::ranges::count(finalists, prediction.config, &Prediction::config) > 0) continue;
      finalists.push_back(forecast.with_doubt(prediction.config));
      finalists.back().cost_ns *= handicap;
    }
    std::ranges::sort(finalists, {}, &Prediction::cost_ns);
    return finalists;
  }

 private:
  struct Entry {
    Prediction prediction;
    double handicap;
  };

  std::vector<Entry> entries_;
  double best_ns_ = HUGE_VAL;
};

}  // namespace

Predictor::Predictor(const TemplateLibrary& library, CostModel model, double memory_slowness)
    : model_(std::move(model)), experts_(library, model_.networks, memory_slowness) {
  if (model_.router) guide_.emplace(library, *model_.router);
  for (std::size_t i = 0; i < model_.portfolio.size(); ++i) {
    const auto& [text, key, reach] = model_.portfolio[i];
    const std::optional<Config> config = library.adapt_config(text);
    const ProblemPtr home = parse_stored_problem(key, library.own_families());
    if (config && home) offers_.push_back({.config = *config, .home = home, .reach = reach});
    if (model_.router && i < model_.router->holdings) routed_offers_ = offers_.size();
  }
  for (std::size_t i = offers_.size(); i > 1; --i) {
    if (offers_[i - 2].home->distance(*offers_[i - 1].home)) offers_[i - 2].run += offers_[i - 1].run;
  }
}

std::vector<const Config*> Predictor::portfolio() const {
  std::vector<const Config*> configs;
  for (const Offer& offer : offers_) configs.push_back(&offer.config);
  return configs;
}

std::vector<const Config*> Predictor::offers(const Problem& problem, std::span<const Offer> some, double farthest) {
  std::vector<std::pair<double, const Config*>> near;
  for (const Offer& offer : some) {
    const std::optional<double> distance = problem.unfused().distance(*offer.home);
    if (distance && *distance <= std::min(offer.reach, farthest)) near.emplace_back(*distance, &offer.config);
  }
  std::ranges::sort(near);
  std::vector<const Config*> configs;
  for (const auto& [distance, config] : near) configs.push_back(config);
  return configs;
}

bool Predictor::reaches(const Problem& problem) const {
  for (std::size_t i = 0; i < offers_.size();) {
    const std::optional<double> distance = problem.unfused().distance(*offers_[i].home);
    if (distance && *distance <= offers_[i].reach) return true;
    i += distance ? 1 : offers_[i].run;
  }
  return false;
}

bool Predictor::is_experienced() const {
  return model_.measurements >= kManyMeasurements;
}

bool Predictor::can_judge(const Forecast& forecast) const {
  return is_experienced() || forecast.is_familiar();
}

/// The default comes first. A router has weighed the presets, so it needs none unless a template is new to the model.
std::vector<Config> Predictor::presets_to_weigh(const SearchSpace& space, bool is_routed) const {
  const auto is_known = [&](const Template* each) { return !each->load || experts_.by_template.contains(each); };
  if (is_routed && is_experienced() && std::ranges::all_of(space.templates(), is_known)) return {};
  // A model with few measurements has seen few of the presets.
  const auto trusted = static_cast<std::size_t>(1 + (model_.measurements / kMeasurementsForPreset));
  std::vector<Config> presets = is_routed ? space.presets(1) : space.likely_presets(std::min(kMostPresets, trusted));
  if (presets.empty()) presets.push_back(space.default_config());
  return presets;
}

/// The likeliest first.
std::vector<Predictor::Candidate> Predictor::candidates(const SearchSpace& space, bool is_routed,
                                                        bool can_generalize) const {
  const Problem& problem = *space.call().problem;
  std::vector<Candidate> found;
  if (!is_routed || !can_generalize) {
    for (const Config* offer : offers(problem, offers_, can_generalize ? HUGE_VAL : kNextDoor))
      found.push_back({.config = offer, .handicap = kLeastLead});
    return found;
  }
  // What tuning has found since the router was made gets a few places.
  for (const Config* offer : offers(problem, std::span(offers_).subspan(routed_offers_), HUGE_VAL)) {
    if (found.size() < kMostRouted / 4 && !space.objection(*offer))
      found.push_back({.config = offer, .handicap = kLeastLead});
  }
  // Not all of them will be legal.
  for (const auto& [config, rarity] : guide_.value().guess(space.scope(), 3 * kMostRouted))
    found.push_back({.config = config, .handicap = 1 + ((kLeastLead - 1) * rarity)});
  return found;
}

std::vector<Prediction> Predictor::rank(const SearchSpace& space) const {
  if (!reaches(*space.call().problem)) return {};
  // All of a router's guesses may be illegal, as on a device with other limits.
  std::vector<Prediction> ranking;
  if (guide_) ranking = rank(space, /*is_routed=*/true);
  if (ranking.empty()) ranking = rank(space, /*is_routed=*/false);
  return ranking;
}

std::vector<Prediction> Predictor::rank(const SearchSpace& space, bool is_routed) const {
  Forecast forecast(experts_, space);
  Ranking ranking;
  const std::vector<Config> presets = presets_to_weigh(space, is_routed);
  // A model that has seen nothing like the default cannot tell what beats it, except right beside a measured problem.
  bool can_generalize = true;
  for (std::size_t i = 0; i < presets.size() && can_generalize; ++i) {
    std::optional<Prediction> prediction = forecast.of(presets[i], i == 0 ? Admit::legal : Admit::worthwhile);
    if (prediction && can_judge(forecast)) {
      ranking.add(std::move(*prediction), i == 0 ? 1 : kLeastLead);
    } else if (i == 0) {
      can_generalize = false;
    }
  }
  const std::size_t most = ranking.size() + (is_routed ? kMostRouted : kMostOffers);
  for (const auto& [config, handicap] : candidates(space, is_routed, can_generalize)) {
    if (ranking.size() == most) break;
    if (auto prediction = forecast.with_rough_split(*config, ranking.best_ns()))
      ranking.add(std::move(*prediction), handicap);
  }
  return ranking.finish(forecast);
}

}  // namespace vktune

#include "generator/cost/routing.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

namespace vktune {
namespace {

// A lag is the logarithm of a config's predicted time over the best one's.
constexpr double kHopelessLag = 0.25;
constexpr float kHalvingLag = 0.028F;  // of the chance that the router should give a config
constexpr float kLeastGain = 5e-5F;    // in the mean lag. Each config is one more shader for programs to compile.

struct Entry {
  std::size_t config;
  float lag;
};

/// A problem, with the configs that are not hopeless on it.
struct Heat {
  std::vector<float> inputs;
  std::vector<Entry> entries;
};

std::vector<InputScale> all_inputs(const Experts& experts) {
  std::set<std::string> names;
  for (const auto& [kernel, expert] : experts.by_template) names.merge(expert.recipe.variables());
  std::vector<InputScale> inputs;
  for (const std::string& name : names) std::ranges::copy(RouterInputs::of_variable(name), std::back_inserter(inputs));
  return inputs;
}

/// Ranks configs by the networks alone, with no limit on how many.
class Judge {
 public:
  explicit Judge(const Predictor& predictor) : predictor_(&predictor) {
    for (const Config* config : predictor.portfolio()) places_.try_emplace(config->without_split(), places_.size());
  }

  std::vector<std::string> configs() const {
    std::vector<std::string> texts(places_.size());
    for (const auto& [config, place] : places_) texts[place] = config.text();
    return texts;
  }

  /// The call's presets join the configs, unless they are hopeless.
  std::vector<Entry> rank(const SearchSpace& space) {
    Forecast forecast(predictor_->experts(), space);
    std::vector<Prediction> hopeful;
    double bar_ns = HUGE_VAL;
    const auto weigh = [&](const Config& config) {
      std::optional<Prediction> rough = forecast.with_rough_split(config, bar_ns);
      if (!rough || rough->cost_ns > bar_ns || !predictor_->can_judge(forecast)) return;
      bar_ns = std::min(bar_ns, rough->cost_ns * std::exp(kHopelessLag));
      hopeful.push_back(std::move(*rough));
    };
    for (const auto& [config, place] : places_) weigh(config);
    std::set<Config> presets;
    for (const Config& preset : space.presets()) {
      if (!places_.contains(preset.without_split()) && presets.insert(preset.without_split()).second) weigh(preset);
    }
    std::erase_if(hopeful, [&](const Prediction& each) { return each.cost_ns > bar_ns; });
    std::vector<Entry> entries;
    for (const Prediction& rough : hopeful) {
      const double cost_ns = forecast.with_doubt(forecast.with_fine_split(rough).config).cost_ns;
      entries.push_back({.config = places_.try_emplace(rough.config.without_split(), places_.size()).first->second,
                         .lag = static_cast<float>(std::log(cost_ns))});
    }
    const float best = entries.empty() ? 0 : std::ranges::min(entries, {}, &Entry::lag).lag;
    for (Entry& entry : entries) entry.lag -= best;
    return entries;
  }

 private:
  const Predictor* predictor_;
  std::map<Config, std::size_t> places_;
};

/// Takes configs one by one, each for what it gains, and numbers the entries anew.
std::vector<std::string> keep_cover(const std::vector<std::string>& configs, std::vector<Heat>& heats) {
  using Results = std::vector<std::pair<std::size_t, float>>;  // heats and lags
  std::vector<Results> results(configs.size());
  for (std::size_t heat = 0; heat < heats.size(); ++heat) {
    for (const auto& [config, lag] : std::exchange(heats[heat].entries, {})) results[config].emplace_back(heat, lag);
  }
  std::vector<float> lags(heats.size(), 2 * kHopelessLag);
  const auto gain_of = [&](const Results& own) {
    float gain = 0;
    for (const auto& [heat, lag] : own) gain += std::max(lags[heat] - lag, 0.0F);
    return gain / static_cast<float>(heats.size());
  };
  std::vector<std::string> kept;
  while (true) {
    const auto best = std::ranges::max_element(results, {}, gain_of);
    if (!kept.empty() && gain_of(*best) < kLeastGain) break;
    for (const auto& [heat, lag] : *best) {
      lags[heat] = std::min(lags[heat], lag);
      heats[heat].entries.push_back({.config = kept.size(), .lag = lag});
    }
    kept.push_back(configs[static_cast<std::size_t>(best - results.begin())]);
  }
  std::erase_if(heats, [](const Heat& heat) { return heat.entries.empty(); });
  return kept;
}

/// Drops the inputs that tell nothing, and standardizes the others.
std::vector<InputScale> keep_telling(std::vector<InputScale> inputs, std::vector<Heat>& heats) {
  constexpr std::int64_t kMostOfFlag = 8;  // the alignment of so small a number is no news
  std::vector<std::span<const float>> rows;
  for (const Heat& heat : heats) rows.emplace_back(heat.inputs);
  measure_inputs(inputs, rows);
  std::vector<std::size_t> telling;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_alignment = i % 2 == 1;
    if (inputs[i].least < inputs[i].most && (!is_alignment || inputs[i - 1].most > magnitude(kMostOfFlag)))
      telling.push_back(i);
  }
  const auto narrow = [&](auto& all) {
    for (std::size_t i = 0; i < telling.size(); ++i) all[i] = all[telling[i]];
    all.resize(telling.size());
  };
  narrow(inputs);
  for (Heat& heat : heats) {
    narrow(heat.inputs);
    standardize(inputs, heat.inputs);
  }
  return inputs;
}

/// Turns scores into the derivatives of their softmax's cross-entropy with the chances that the entries should have.
void to_slopes(std::span<float> scores, std::span<const Entry> entries) {
  constexpr float kNegligible = 9;  // most configs are, and then cost no time
  const float largest = std::ranges::max(scores);
  float total = 0;
  for (float& score : scores) total += score = score < largest - kNegligible ? 0 : std::exp(score - largest);
  for (float& score : scores) score /= total;
  float wanted = 0;
  for (const Entry& entry : entries) wanted += std::exp2(-entry.lag / kHalvingLag);
  for (const Entry& entry : entries) scores[entry.config] -= std::exp2(-entry.lag / kHalvingLag) / wanted;
}

std::vector<float> train_router(const Perceptron& shape, std::vector<Heat> heats) {
  constexpr std::size_t kEpochs = 50;
  constexpr std::size_t kHeatsInBatch = 32;
  constexpr float kPeakRate = 0.015F;
  constexpr float kDecay = 0.05F;
  std::vector<float> weights = shape.first_weights(0);
  Optimizer optimizer(shape, kDecay);
  std::mt19937_64 random(0);
  Perceptron::Trace trace;
  std::vector<float> scores(shape.outputs);
  const std::size_t turns = kEpochs * heats.size();
  for (std::size_t turn = 0; turn < turns; ++turn) {
    if (turn % heats.size() == 0) std::ranges::shuffle(heats, random);
    const auto& [inputs, entries] = heats[turn % heats.size()];
    shape.run(weights, inputs, trace, scores);
    to_slopes(scores, entries);
    shape.add_gradient(weights, inputs, trace, scores, optimizer.gradient());
    if ((turn + 1) % kHeatsInBatch == 0)
      optimizer.step(weights, kPeakRate, static_cast<float>(turn) / static_cast<float>(turns));
  }
  return weights;
}

}  // namespace

std::optional<Router> fit_router(const TemplateLibrary& library, const DeviceInfo& device, const Predictor& predictor,
                                 std::span<const ProblemPtr> problems) {
  const std::vector<InputScale> inputs = all_inputs(predictor.experts());
  const RouterInputs reader(inputs);
  Judge judge(predictor);
  std::vector<Heat> heats;
  for (const ProblemPtr& problem : problems) {
    if (!predictor.reaches(*problem)) continue;
    const SearchSpace space(library, device, problem->dense_call());
    if (std::vector<Entry> entries = judge.rank(space); !entries.empty())
      heats.push_back({.inputs = reader.read(space.scope()), .entries = std::move(entries)});
  }
  if (heats.empty()) return std::nullopt;
  Router router{.holdings = predictor.model().portfolio.size(), .configs = keep_cover(judge.configs(), heats)};
  router.inputs = keep_telling(inputs, heats);
  router.weights = train_router(router.shape(), std::move(heats));
  return router;
}

}  // namespace vktune

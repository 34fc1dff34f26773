#include "generator/cost/predictor.hpp"

#include <algorithm>
#include <cmath>

#include "generator/workload.hpp"

namespace vktune {
namespace {

// These three bound the time of a first selection.
constexpr std::size_t kMostOffers = 10;
constexpr std::size_t kMostPresets = 7;
constexpr std::size_t kMostRefined = 2;

constexpr std::int64_t kMeasurementsForPreset = 40;
constexpr std::int64_t kManyMeasurements = 1000;

constexpr double kNextDoor = 2;  // in doublings

constexpr std::int64_t kRoughStep = 3;  // from one split to the next
constexpr double kPlentyOfWaves = 8;    // no further split can fill the cores better
constexpr double kFullCore = 1.5;

// A smaller lead is within the model's error, and the default shares its shaders with most other problems.
constexpr double kLeastLead = 1.02;

// In standard deviations of the members' predictions.
constexpr double kCaution = 1.0;
constexpr std::size_t kFinalists = 4;

/// Nothing if the manifest no longer has one of them.
std::optional<std::vector<std::size_t>> find_inputs(const Network& network, const OutlineRecipe& recipe) {
  const std::vector<std::string> names = recipe.input_names();
  std::vector<std::size_t> places;
  for (const Network::Input& input : network.inputs) {
    places.push_back(static_cast<std::size_t>(std::ranges::find(names, input.name) - names.begin()));
    if (places.back() == names.size()) return std::nullopt;
  }
  return places;
}

}  // namespace

Predictor::Predictor(const TemplateLibrary& library, CostModel model, double memory_slowness)
    : model_(std::move(model)), memory_shift_(static_cast<float>(std::log(memory_slowness))) {
  for (std::size_t i = 0; i < model_.networks.size(); ++i) {
    const auto kernel = library.all().find(model_.networks[i].kernel);
    if (kernel == library.all().end()) continue;
    OutlineRecipe recipe(kernel->second);
    if (auto inputs = find_inputs(model_.networks[i], recipe))
      experts_.emplace(&kernel->second,
                       Expert{.recipe = std::move(recipe), .network = i, .inputs = std::move(*inputs)});
  }
  for (const auto& [text, key, reach] : model_.portfolio) {
    const std::optional<Config> config = library.adapt_config(text);
    const ProblemPtr home = parse_stored_problem(key, library.own_families());
    if (config && home) offers_.push_back({.config = *config, .home = home, .reach = reach});
  }
}

std::vector<const Config*> Predictor::offers(const Problem& problem, double farthest) const {
  std::vector<std::pair<double, const Config*>> near;
  for (const Offer& offer : offers_) {
    const std::optional<double> distance = problem.unfused().distance(*offer.home);
    if (distance && *distance <= std::min(offer.reach, farthest)) near.emplace_back(*distance, &offer.config);
  }
  std::ranges::sort(near);
  std::vector<const Config*> configs;
  for (const auto& [distance, config] : near) configs.push_back(config);
  return configs;
}

std::vector<Prediction> Predictor::rank(const SearchSpace& space) const {
  std::vector<const Config*> offered = offers(*space.call().problem);
  if (offered.empty()) return {};
  // A model with few measurements has seen few of the presets.
  const auto trusted = static_cast<std::size_t>(1 + (model_.measurements / kMeasurementsForPreset));
  std::vector<Config> presets = space.likely_presets(std::min(kMostPresets, trusted));
  if (presets.empty()) presets.push_back(space.default_config());
  Forecast forecast(*this, space);
  // A model that has seen nothing like the default cannot tell what beats it, except right beside a measured problem.
  const std::optional<Prediction> usual = forecast.of(presets.front(), Admit::legal);
  const bool knows_usual = usual && forecast.is_familiar();
  if (!knows_usual) {
    offered = offers(*space.call().problem, kNextDoor);
    presets.resize(1);
  }

  std::vector<Prediction> ranking;
  ranking.reserve(kMostOffers + kMostPresets + 1);
  double best_ns = HUGE_VAL;
  const auto add = [&](std::optional<Prediction> prediction) {
    if (!prediction) return;
    best_ns = std::min(best_ns, prediction->cost_ns);
    ranking.push_back(std::move(*prediction));
  };
  if (knows_usual) add(usual);
  for (const Config& preset : std::span(presets).subspan(1)) {
    if (auto prediction = forecast.of(preset, Admit::worthwhile); prediction && forecast.is_familiar())
      add(std::move(prediction));
  }
  const std::size_t most = ranking.size() + kMostOffers;
  for (auto next = offered.begin(); next != offered.end() && ranking.size() < most; ++next)
    add(forecast.with_rough_split(**next, best_ns));
  const auto keep_leaders = [&](std::size_t count) {
    std::ranges::sort(ranking, {}, [](const Prediction& each) {
      return std::tie(each.cost_ns, each.config.kernel->name, each.config.values);
    });
    ranking.erase(std::ranges::unique(ranking, {}, &Prediction::config).begin(), ranking.end());
    ranking.resize(std::min(ranking.size(), count));
  };
  keep_leaders(kFinalists);
  for (Prediction& leader : std::span(ranking).first(std::min(ranking.size(), kMostRefined)))
    leader = forecast.with_fine_split(std::move(leader));
  if (knows_usual && std::ranges::count(ranking, presets.front(), &Prediction::config) == 0) add(usual);
  for (Prediction& each : ranking) {
    each = forecast.with_doubt(each.config);
    if (each.config == presets.front()) each.cost_ns /= kLeastLead;
  }
  keep_leaders(ranking.size());
  return ranking;
}

std::optional<Prediction> Forecast::of(const Config& config, Admit admit) {
  const auto known = predictor_->experts_.find(config.kernel);
  if (known == predictor_->experts_.end()) return std::nullopt;
  const auto& [recipe, network, inputs] = known->second;
  if (!outliners_.try_emplace(config.kernel, recipe, *space_).first->second.draw(config, admit, whole_))
    return std::nullopt;
  outline_.amounts = whole_.amounts;
  outline_.amounts[kMemory] += predictor_->memory_shift_;
  outline_.inputs.resize(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) outline_.inputs[i] = whole_.inputs[inputs[i]];
  expert_ = &*known;
  network_ = &predictor_->model_.networks[network];
  network_->standardize(outline_.inputs);
  const double time_ns = std::exp(double{network_->predict(0, outline_, trace_)});
  if (!std::isnormal(time_ns)) return std::nullopt;
  return Prediction{.config = config, .time_ns = time_ns, .cost_ns = time_ns * space_->toll(whole_.workspace_bytes)};
}

bool Forecast::is_familiar() const {
  constexpr float kRounding = 0.01F;
  const Template& kernel = *expert_->first;
  const std::vector<std::size_t>& places = expert_->second.inputs;
  // An outline starts with the parameters. A large model has seen enough to judge values that are new to it.
  for (std::size_t i = 0; i < places.size() && predictor_->model_.measurements < kManyMeasurements; ++i) {
    if (places[i] >= kernel.parameters.size() || places[i] == kernel.split()) continue;
    const float value = whole_.inputs[places[i]];
    if (value < network_->inputs[i].least - kRounding || value > network_->inputs[i].most + kRounding) return false;
  }
  return true;
}

Prediction Forecast::with_doubt(const Config& config) {
  Prediction prediction = of(config, Admit::legal).value();
  const double first = std::log(prediction.time_ns);
  const auto members = static_cast<double>(network_->members.size());
  double mean = 0;
  double square = 0;
  for (std::size_t member = 1; member < network_->members.size(); ++member) {
    const double gap = network_->predict(member, outline_, trace_) - first;
    mean += gap / members;
    square += gap * gap / members;
  }
  prediction.time_ns *= std::exp(mean);
  prediction.cost_ns *= std::exp(mean + (kCaution * std::sqrt(std::max(square - (mean * mean), 0.0))));
  return prediction;
}

std::optional<Prediction> Forecast::with_rough_split(Config config, double rival_ns) {
  const std::optional<std::size_t> split = config.kernel->split();
  if (!split || !knows(*config.kernel)) return of(config, Admit::worthwhile);
  std::optional<Prediction> best;
  std::int64_t next = 0;
  bool has_missed = false;
  for (const std::int64_t value : config.kernel->parameters[*split].values) {
    if (value < next) continue;
    config.values[*split] = value;
    std::optional<Prediction> prediction = of(config, Admit::worthwhile);
    if (!prediction && !outliners_.at(config.kernel).may_blame(*split)) break;
    // Nor need every split be tried: those that are not worthwhile are mostly all from some value on.
    if (!prediction && best && std::exchange(has_missed, true)) break;
    if (!prediction && !best) next = (3 * value) / 2;
    if (!prediction) continue;
    if (best && prediction->cost_ns >= best->cost_ns) break;
    best = std::move(prediction);
    // A split gains no more than the cores' idle time.
    if (whole_.waves >= kPlentyOfWaves || best->cost_ns * whole_.waves / (whole_.waves + kFullCore) > rival_ns) break;
    next = std::max(kRoughStep * value, value + 1);
  }
  return best;
}

Prediction Forecast::with_fine_split(Prediction rough) {
  const std::optional<std::size_t> split = rough.config.kernel->split();
  if (!split) return rough;
  Config config = rough.config;
  const std::int64_t own = config.values[*split];
  for (const std::int64_t value : config.kernel->parameters[*split].values) {
    if (value == own || value > kRoughStep * std::max<std::int64_t>(own, 1) ||
        own > kRoughStep * std::max<std::int64_t>(value, 1))
      continue;
    config.values[*split] = value;
    if (auto other = of(config, Admit::worthwhile); other && other->cost_ns < rough.cost_ns) rough = std::move(*other);
  }
  return rough;
}

}  // namespace vktune

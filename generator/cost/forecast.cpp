#include "generator/cost/forecast.hpp"

#include <algorithm>

namespace vktune {
namespace {

constexpr std::int64_t kRoughStep = 3;  // from one split to the next
constexpr double kPlentyOfWaves = 8;    // no further split can fill the cores better
constexpr double kFullCore = 1.5;

// In standard deviations of the members' predictions.
constexpr double kCaution = 1.0;

constexpr double kMostGap = 5;  // between two members' logarithms, as a damaged one may give anything

/// Nothing if the manifest no longer has one of them.
std::optional<std::vector<std::size_t>> find_inputs(const Network& network, const OutlineRecipe& recipe) {
  const std::vector<std::string> names = recipe.input_names();
  std::vector<std::size_t> places;
  for (const InputScale& input : network.inputs) {
    places.push_back(static_cast<std::size_t>(std::ranges::find(names, input.name) - names.begin()));
    if (places.back() == names.size()) return std::nullopt;
  }
  return places;
}

}  // namespace

Experts::Experts(const TemplateLibrary& library, std::span<const Network> networks, double memory_slowness)
    : memory_shift(static_cast<float>(std::log(memory_slowness))) {
  for (const Network& network : networks) {
    const auto kernel = library.all().find(network.kernel);
    if (kernel == library.all().end()) continue;
    OutlineRecipe recipe(kernel->second);
    if (auto inputs = find_inputs(network, recipe))
      by_template.emplace(&kernel->second, Expert{network, std::move(recipe), std::move(*inputs)});
  }
}

std::optional<Forecast::Estimate> Forecast::estimate(const Config& config, Admit admit) {
  if (config.kernel != kernel_) {
    const auto known = experts_->by_template.find(config.kernel);
    if (known == experts_->by_template.end()) return std::nullopt;
    kernel_ = config.kernel;
    expert_ = &known->second;
    outliner_ = &outliners_.try_emplace(kernel_, expert_->recipe, *space_).first->second;
  }
  if (!outliner_->draw(config, admit, whole_)) return std::nullopt;
  const auto& [network, recipe, inputs] = *expert_;
  outline_.amounts = whole_.amounts;
  outline_.amounts[kMemory] += experts_->memory_shift;
  outline_.inputs.resize(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) outline_.inputs[i] = whole_.inputs[inputs[i]];
  standardize(network.inputs, outline_.inputs);
  const double time_ns = std::exp(double{network.predict(0, outline_, trace_)});
  if (!std::isnormal(time_ns)) return std::nullopt;
  return Estimate{.time_ns = time_ns, .cost_ns = time_ns * space_->toll(whole_.workspace_bytes)};
}

std::optional<Prediction> Forecast::of(const Config& config, Admit admit) {
  const std::optional<Estimate> found = estimate(config, admit);
  return found ? std::optional(Prediction{config, found->time_ns, found->cost_ns}) : std::nullopt;
}

bool Forecast::is_familiar() const {
  constexpr float kRounding = 0.01F;
  const auto& [network, recipe, places] = *expert_;
  // An outline starts with the parameters.
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (places[i] >= kernel_->parameters.size() || places[i] == kernel_->split()) continue;
    const float value = whole_.inputs[places[i]];
    if (value < network.inputs[i].least - kRounding || value > network.inputs[i].most + kRounding) return false;
  }
  return true;
}

Prediction Forecast::with_doubt(const Config& config) {
  Prediction prediction = of(config, Admit::legal).value();
  const Network& network = expert_->network;
  const double first = std::log(prediction.time_ns);
  const auto members = static_cast<double>(network.members.size());
  double mean = 0;
  double square = 0;
  for (std::size_t member = 1; member < network.members.size(); ++member) {
    const double gap = std::fmax(std::fmin(network.predict(member, outline_, trace_) - first, kMostGap), -kMostGap);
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
  std::optional<Estimate> best;
  std::int64_t best_value = 0;
  std::int64_t next = 0;
  bool has_missed = false;
  for (const std::int64_t value : config.kernel->parameters[*split].values) {
    if (value < next) continue;
    config.values[*split] = value;
    const std::optional<Estimate> found = estimate(config, Admit::worthwhile);
    if (!found && !outliner_->may_blame(*split)) break;
    // Nor need every split be tried: those that are not worthwhile are mostly all from some value on.
    if (!found && best && std::exchange(has_missed, true)) break;
    if (!found && !best) next = (3 * value) / 2;
    if (!found) continue;
    if (best && found->cost_ns >= best->cost_ns) break;
    best = found;
    best_value = value;
    // A split gains no more than the cores' idle time.
    if (whole_.waves >= kPlentyOfWaves || best->cost_ns * whole_.waves / (whole_.waves + kFullCore) > rival_ns) break;
    next = std::max(kRoughStep * value, value + 1);
  }
  if (!best) return std::nullopt;
  config.values[*split] = best_value;
  return Prediction{std::move(config), best->time_ns, best->cost_ns};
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
    if (const auto other = estimate(config, Admit::worthwhile); other && other->cost_ns < rough.cost_ns)
      rough = {config, other->time_ns, other->cost_ns};
  }
  return rough;
}

}  // namespace vktune

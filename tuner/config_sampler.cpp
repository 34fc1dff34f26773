#include "tuner/config_sampler.hpp"

#include <algorithm>

namespace vktune {

std::optional<Config> ConfigSampler::uniform(const std::vector<const Template*>& templates, const Accept& accept) {
  constexpr int kAttempts = 100'000;
  std::vector<double> volumes;
  for (const Template* kernel : templates) {
    double& volume = volumes.emplace_back(1);
    for (const Parameter& parameter : kernel->parameters)
      volume *= static_cast<double>(space_->values_of(parameter).size());
  }
  std::optional<Config> some;
  for (auto kernel = templates.begin(); kernel != templates.end() && !some; ++kernel) some = any(**kernel, accept);
  if (!some || is_sparse_) return some;
  std::discrete_distribution<std::size_t> by_volume(volumes.begin(), volumes.end());
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Config config{.kernel = templates[by_volume(random_)], .values = {}};
    for (const Parameter& parameter : config.kernel->parameters) {
      const std::span<const std::int64_t> values = space_->values_of(parameter);
      config.values.push_back(values[pick(values.size())]);
    }
    if (is_worthwhile(config) && accept(config)) return config;
  }
  is_sparse_ = true;
  return some;
}

std::optional<Config> ConfigSampler::any(const Template& kernel, const Accept& accept) {
  const std::optional<Config> config = try_any(kernel, accept);
  return config ? config : space_->find_random(kernel, Admit::worthwhile, random_, accept);
}

std::optional<Config> ConfigSampler::try_any(const Template& kernel, const Accept& accept, int attempts) {
  std::optional<Config> config;
  for (int attempt = 0; attempt < attempts && !config; ++attempt)
    config = space_->find_random(kernel, Admit::worthwhile, random_, accept, (2 * kernel.parameters.size()) + 4);
  return config;
}

std::vector<Config> ConfigSampler::neighbours(const Config& config) const {
  std::vector<Config> found;
  for (std::size_t i = 0; i < config.values.size(); ++i) {
    Config other = config;
    for (const std::int64_t value : space_->values_of(config.kernel->parameters[i])) {
      other.values[i] = value;
      if (value != config.values[i] && is_worthwhile(other)) found.push_back(other);
    }
  }
  return found;
}

std::optional<Config> ConfigSampler::variation(const std::vector<const Config*>& parents) {
  constexpr int kAttempts = 8;
  // Parameters hang together, as a tile does with its threads, so a step changes several at once.
  const int changes = 2 + std::geometric_distribution<int>(0.5)(random_);
  for (int attempt = 0; attempt < kAttempts && !parents.empty() && !parents[0]->values.empty(); ++attempt) {
    Config config =
        space_->with_fixed(*parents[std::geometric_distribution<std::size_t>(0.4)(random_) % parents.size()]);
    for (int i = 0; i < changes; ++i) mutate(config);
    if (is_worthwhile(config)) return config;
  }
  return std::nullopt;
}

void ConfigSampler::mutate(Config& config) {
  const std::size_t index = pick(config.values.size());
  const std::span<const std::int64_t> values = space_->values_of(config.kernel->parameters[index]);
  if (values.size() < 2) return;
  const auto position = static_cast<std::size_t>(std::ranges::find(values, config.values[index]) - values.begin());
  const bool steps_up = position == 0 || (position + 1 < values.size() && pick(2) == 0);
  const std::size_t neighbour = steps_up ? position + 1 : position - 1;
  config.values[index] = values[pick(3) > 0 ? neighbour : pick(values.size())];
}

}  // namespace vktune

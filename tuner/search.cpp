#include "tuner/search.hpp"

#include <algorithm>
#include <cmath>

namespace vktune {

Search::Search(const SearchSpace& space, std::vector<const Template*> templates, std::uint64_t seed)
    : space_(&space), templates_(std::move(templates)), random_(seed) {}

void Search::suggest(const Config& config) {
  if (std::ranges::count(templates_, config.kernel) > 0 && !space_->objection(config)) seeds_.push_back(config);
}

std::optional<Config> Search::propose(const std::vector<Ranked>& ranking) {
  for (; !seeds_.empty(); seeds_.pop_front()) {
    if (seen_.insert(seeds_.front().text()).second) return seeds_.front();
  }
  while (!templates_.empty()) {
    const Template* kernel = pick_template(ranking);
    std::optional<Config> config = chance(0.8) ? vary(kernel, ranking) : std::nullopt;
    if (!config) {
      config = space_->find_random(*kernel, Admit::worthwhile, random_,
                                   [&](const Config& each) { return !seen_.contains(each.text()); });
    }
    if (config) {
      seen_.insert(config->text());
      return config;
    }
    std::erase(templates_, kernel);
  }
  return std::nullopt;
}

/// A template gets attention by how close its best is to the leader. One with few results gets the benefit of the
/// doubt.
const Template* Search::pick_template(const std::vector<Ranked>& ranking) {
  std::vector<double> weights;
  for (const Template* kernel : templates_) {
    const auto is_its = [&](const Ranked& entry) { return entry.config.kernel == kernel; };
    const auto best = std::ranges::find_if(ranking, is_its);
    const double closeness = best == ranking.end() ? 0.5 : ranking.front().score_ns / best->score_ns;
    const auto results = static_cast<double>(std::ranges::count_if(ranking, is_its));
    weights.push_back(std::max(std::pow(closeness, std::min(2 + (results / 4), 10.0)), 1e-9));
  }
  return templates_[std::discrete_distribution<std::size_t>(weights.begin(), weights.end())(random_)];
}

std::optional<Config> Search::vary(const Template* kernel, const std::vector<Ranked>& ranking) {
  constexpr int kAttempts = 200;
  std::vector<const Config*> parents;
  for (const Ranked& entry : ranking) {
    if (entry.config.kernel == kernel) parents.push_back(&entry.config);
  }
  if (parents.empty() || kernel->parameters.empty()) return std::nullopt;
  // Parameters hang together, as a tile does with its threads, so some steps must change several at once.
  const int changes = 1 + std::geometric_distribution<int>(0.5)(random_);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Config config = *parents[std::geometric_distribution<std::size_t>(0.4)(random_) % parents.size()];
    for (int i = 0; i < changes + (4 * attempt / kAttempts); ++i) mutate(config);
    if (!seen_.contains(config.text()) && !space_->objection(config, Admit::worthwhile)) return config;
  }
  return std::nullopt;
}

void Search::mutate(Config& config) {
  const std::size_t index = pick(config.values.size());
  const std::vector<std::int64_t>& values = config.kernel->parameters[index].values;
  const auto position = static_cast<std::size_t>(std::ranges::find(values, config.values[index]) - values.begin());
  const bool step_up = position == 0 || (position + 1 < values.size() && chance(0.5));
  const std::size_t neighbour = step_up ? std::min(position + 1, values.size() - 1) : position - 1;
  config.values[index] = values[chance(0.6) ? neighbour : pick(values.size())];
}

}  // namespace vktune

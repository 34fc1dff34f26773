#include "tuner/search.hpp"

#include <algorithm>
#include <set>

#include "support/platform.hpp"

namespace vktune {
namespace {

// What one template's model is given, which bounds its cost.
constexpr std::size_t kMostResults = 128;
constexpr std::size_t kMostPending = 64;
constexpr int kVariations = 96;
constexpr int kStrangers = 48;

/// The best half of the limit, and an even sample of the rest.
template <typename Item>
void thin_out(std::vector<Item>& ranking) {
  constexpr std::size_t kBest = kMostResults / 2;
  if (ranking.size() <= kMostResults) return;
  for (std::size_t i = kBest; i < kMostResults; ++i)
    ranking[i] = ranking[kBest + ((i - kBest) * (ranking.size() - kBest) / kBest)];
  ranking.resize(kMostResults);
}

}  // namespace

Search::Search(const SearchSpace& space, const SearchOptions& options, std::uint64_t seed)
    : space_(space),
      sampler_(space_, seed),
      strategy_(options.strategy),
      most_candidates_(options.most_candidates),
      templates_(space.templates()) {
  space_.fix(options.fixed);
  space_.give_up_when([this] { return has_given_up_ = interrupted() || Clock::now() >= until_; });
  std::erase_if(templates_, [&](const Template* kernel) {
    const auto is_stuck = [&](const Parameter& parameter) { return space_.values_of(parameter).empty(); };
    return (!options.only.empty() && std::ranges::count(options.only, kernel) == 0) ||
           std::ranges::any_of(kernel->parameters, is_stuck);
  });
  if (strategy_ != Strategy::guided || !options.starts_with_presets) return;
  for (const Config& preset : space.presets()) {
    const Config config = space_.with_fixed(preset);
    const Admit admit = config == preset ? Admit::legal : Admit::worthwhile;
    if (std::ranges::count(templates_, config.kernel) > 0 && !space_.objection(config, admit)) seeds_.push_back(config);
  }
  for (const Template* kernel : templates_) {
    if (kernel->is_users) seed_with_each_parameter(*kernel);
  }
}

/// The defaults with one parameter changed, for each of them. That soon shows one that does nothing.
void Search::seed_with_each_parameter(const Template& kernel) {
  const Config defaults = space_.with_fixed(Config::with_defaults(kernel));
  for (std::size_t i = 0; i < defaults.values.size(); ++i) {
    Config config = defaults;
    for (const std::int64_t value : space_.values_of(kernel.parameters[i])) {
      config.values[i] = value;
      if (config == defaults || space_.objection(config, Admit::worthwhile)) continue;
      seeds_.push_back(config);
      break;
    }
  }
}

void Search::observe(const Config& config, std::optional<double> score_ns) {
  seen_.insert_or_assign({config.kernel->name, config.values},
                         Seen{.config = config, .is_pending = false, .score_ns = score_ns});
}

void Search::suggest(const Config& config) {
  const Config fixed = space_.with_fixed(config);
  if (strategy_ != Strategy::guided || std::ranges::count(templates_, config.kernel) == 0) return;
  if (is_new(fixed) && !space_.objection(fixed, Admit::worthwhile)) seeds_.push_front(fixed);
}

std::vector<Config> Search::propose(std::size_t count, Clock::time_point until) {
  until_ = until;
  has_given_up_ = false;
  count = std::min(count, most_candidates_ - std::min(seen_.size(), most_candidates_));
  std::vector<Config> batch;
  for (; !seeds_.empty() && batch.size() < count; seeds_.pop_front()) take(seeds_.front(), batch);
  if (strategy_ == Strategy::exhaustive) take_in_order(count, batch);
  if (strategy_ == Strategy::random) take_at_random(count, batch);
  if (strategy_ == Strategy::guided && batch.size() < count) take_most_promising(count, batch);
  return batch;
}

void Search::take(const Config& config, std::vector<Config>& batch) {
  if (seen_.try_emplace({config.kernel->name, config.values}, Seen{.config = config}).second) batch.push_back(config);
}

void Search::take_in_order(std::size_t count, std::vector<Config>& batch) {
  while (batch.size() < count && !templates_.empty()) {
    const std::optional<Config> next = space_.find_next(*templates_.front(), Admit::worthwhile, cursor_);
    if (has_given_up_) return;
    cursor_ = next;
    if (cursor_) take(*cursor_, batch);
    if (!cursor_) templates_.erase(templates_.begin());
  }
}

void Search::take_at_random(std::size_t count, std::vector<Config>& batch) {
  while (batch.size() < count) {
    const std::optional<Config> config = sampler_.uniform(templates_, [&](const Config& each) { return is_new(each); });
    if (!config) return;
    take(*config, batch);
  }
}

/// New configs: near the best, and anywhere. None if the template has no more.
std::vector<Config> Search::candidates(const Template& kernel, const std::vector<const Config*>& ranking) {
  std::vector<Config> found;
  std::set<std::vector<std::int64_t>> listed;
  const auto add = [&](const Config& config) {
    if (!is_new(config) || !listed.insert(config.values).second) return false;
    found.push_back(config);
    return true;
  };
  sampler_.try_any(kernel, add);
  for (int i = 0; i < 2 * kStrangers && found.size() < kStrangers; ++i) sampler_.try_any(kernel, add, 1);
  for (const Config* parent : std::span(ranking).first(std::min<std::size_t>(ranking.size(), 3)))
    std::ranges::for_each(sampler_.neighbours(*parent), add);
  for (int i = 0; i < kVariations; ++i) {
    if (const std::optional<Config> config = sampler_.variation(ranking)) add(*config);
  }
  if (found.empty()) sampler_.any(kernel, add);
  return found;
}

std::optional<Search::Pool> Search::pool_of(const Template& kernel, double best_ns) {
  std::multimap<double, const Config*, std::greater<>> by_speed;
  std::vector<const Config*> pending;
  for (const auto& [key, seen] : seen_) {
    if (seen.config.kernel != &kernel) continue;
    if (seen.is_pending && pending.size() < kMostPending) pending.push_back(&seen.config);
    if (!seen.is_pending) by_speed.emplace(seen.score_ns ? best_ns / *seen.score_ns : 0, &seen.config);
  }
  std::vector<std::pair<double, const Config*>> results(by_speed.begin(), by_speed.end());
  thin_out(results);
  std::vector<double> speeds;
  std::vector<const Config*> known;
  for (const auto& [speed, config] : results) {
    speeds.push_back(speed);
    known.push_back(config);
  }
  known.insert(known.end(), pending.begin(), pending.end());
  std::vector<Config> configs = candidates(kernel, known);
  if (configs.empty()) return std::nullopt;
  std::ranges::transform(known, std::inserter(configs, configs.begin()), [](const Config* each) { return *each; });

  std::vector<Surrogate::Traits> traits;
  for (const Config& config : configs) traits.push_back(space_.traits(config));
  Pool pool{
      .configs = std::move(configs), .first_new = known.size(), .model = {traits, speeds, kernel.parameters.size()}};
  for (std::size_t i = speeds.size(); i < known.size(); ++i) pool.model.assume_measured(i);
  return pool;
}

void Search::take_most_promising(std::size_t count, std::vector<Config>& batch) {
  double best_ns = std::numeric_limits<double>::max();
  for (const auto& [key, seen] : seen_) best_ns = std::min(best_ns, seen.score_ns.value_or(best_ns));
  std::vector<Pool> pools;
  std::erase_if(templates_, [&](const Template* kernel) {
    std::optional<Pool> pool = pool_of(*kernel, best_ns);
    if (pool) pools.push_back(std::move(*pool));
    return !pool && !has_given_up_;
  });
  while (batch.size() < count) {
    Pool* chosen = nullptr;
    std::size_t index = 0;
    double most = 0;
    for (Pool& pool : pools) {
      for (std::size_t i = pool.first_new; i < pool.configs.size(); ++i) {
        const double promise = pool.model.promise(i);
        if ((chosen == nullptr || promise > most) && is_new(pool.configs[i]))
          std::tie(chosen, index, most) = std::tuple(&pool, i, promise);
      }
    }
    if (chosen == nullptr) return;
    take(chosen->configs[index], batch);
    chosen->model.assume_measured(index);
  }
}

}  // namespace vktune

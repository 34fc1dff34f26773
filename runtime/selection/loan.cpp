#include "runtime/selection/loan.hpp"

#include <algorithm>
#include <cmath>

namespace vktune {
namespace {

/// Useful work for the time of the busiest core, which takes little less time with fewer workgroups than fill it.
double efficiency(const Load& load, const Problem& problem, double cores) {
  const double waves = std::ceil(load.groups / cores);
  return problem.flops() / (cores * load.work * std::hypot(waves, load.fill));
}

/// The values to try, the likeliest first. The parameter's must ascend.
std::vector<std::int64_t> splits_for(const Parameter& parameter, std::int64_t own, const HomeLoad& home,
                                     const Load& whole, double cores) {
  // A winner that was not split had workgroups enough, and perhaps far more.
  if (own == 1 && whole.groups >= std::min(home.groups_per_core, 1.0) * cores) return {1};
  const double ideal = (own > 1 ? home.groups_per_core : std::min(home.groups_per_core, whole.fill)) * cores;
  const auto closest = std::ranges::min_element(parameter.values, {}, [&](std::int64_t value) {
    return std::abs(std::log(static_cast<double>(value) * whole.groups / ideal));
  });
  std::vector<std::int64_t> splits;
  for (const std::int64_t wanted :
       {*closest, *closest / 2, *closest * (own > 1 ? 2 : 1), *closest / 4, std::int64_t{1}}) {
    const auto above = std::ranges::upper_bound(parameter.values, wanted);
    if (above != parameter.values.begin() && std::ranges::count(splits, *std::prev(above)) == 0)
      splits.push_back(*std::prev(above));
  }
  return splits;
}

}  // namespace

HomeLoad home_load(const SearchSpace& space, const Config& config, std::int64_t cores) {
  const Load load = space.load(config, Admit::legal).value_or(Load());
  if (load.groups == 0) return {};
  return {.groups_per_core = load.groups / static_cast<double>(cores),
          .efficiency = efficiency(load, *space.call().problem, static_cast<double>(cores))};
}

std::optional<Loan> lend(const Config& winner, const HomeLoad& home, const SearchSpace& space) {
  const auto cores = static_cast<double>(space.device().cores);
  const auto offer = [&](const Config& config) -> std::optional<Loan> {
    const std::optional<Load> load = space.load(config, Admit::worthwhile);
    if (!load) return std::nullopt;
    if (home.efficiency == 0 || load->groups == 0) return Loan{.config = config};
    return Loan{.config = config, .loss = std::log2(home.efficiency / efficiency(*load, *space.call().problem, cores))};
  };
  const std::optional<LoadModel>& model = winner.kernel->load;
  if (!model || !model->split || home.efficiency == 0) return offer(winner);
  const Parameter& parameter = winner.kernel->parameters[*model->split];
  Config config = winner;
  std::int64_t& split = config.values[*model->split];
  const std::int64_t own = std::exchange(split, parameter.values.front());
  const std::optional<Load> whole = space.load(config, Admit::legal);
  if (!whole || whole->groups == 0) return offer(winner);
  // The model is rough, so a later value must promise this much more.
  constexpr double kClearGain = 0.2;
  std::optional<Loan> best;
  for (const std::int64_t each : splits_for(parameter, own, home, *whole, cores)) {
    split = each;
    if (auto loan = offer(config); loan && (!best || loan->loss < best->loss - kClearGain)) best = std::move(loan);
  }
  return best ? best : offer(winner);
}

bool differ_only_in_split(const Config& one, Config other) {
  const std::optional<LoadModel>& model = one.kernel->load;
  if (one.kernel == other.kernel && model && model->split) other.values[*model->split] = one.values[*model->split];
  return one == other;
}

}  // namespace vktune

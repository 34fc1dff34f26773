#include <algorithm>
#include <ranges>

#include "reports/numbers.hpp"
#include "reports/searches.hpp"

namespace vktune {
namespace {

constexpr std::size_t kSpreadBins = (4 * kSpreadBinsPerDoubling) + 1;

// A search has settled once it is this near its end result. It has converged if as many candidates again found no more.
constexpr double kSettled = 0.98;
constexpr std::size_t kLeastToJudge = 20;

Json share(double best_ns, double score_ns) {
  return std::round(1000 * best_ns / score_ns) / 1000;
}

void add_progress(Json& summary, std::span<const Attempt> attempts, double best_ns) {
  double leader_ns = 0;
  std::size_t settled_at = 0;
  for (std::size_t number = 1; const Attempt& attempt : attempts) {
    if (attempt.is_timed() && (leader_ns == 0 || attempt.score_ns < leader_ns)) {
      leader_ns = attempt.score_ns;
      summary["progress"].push_back({number, share(best_ns, leader_ns)});
      if (settled_at == 0 && best_ns >= kSettled * leader_ns) settled_at = number;
    }
    ++number;
  }
  summary["settled_at"] = settled_at;
  if (attempts.size() >= kLeastToJudge)
    summary["search"] = 2 * settled_at <= attempts.size() ? "converged" : "improving";
}

/// For the template of the best candidate: by parameter, a list of [value, best share, candidates].
Json best_by_value(std::span<const Attempt> attempts, const Attempt& best, const ConfigTable& configs) {
  const ConfigTable::Kernel& kernel = configs.kernel_of(best);
  std::vector<std::pair<float, int>> tallies(kernel.levels.size());
  for (const Attempt& attempt : attempts) {
    if (!attempt.is_timed() || &configs.kernel_of(attempt) != &kernel) continue;
    for (const std::uint32_t level : configs.levels_of(attempt)) {
      auto& [least_ns, count] = tallies[level];
      least_ns = count++ == 0 ? attempt.score_ns : std::min(least_ns, attempt.score_ns);
    }
  }
  std::map<std::string, std::map<std::int64_t, Json>> parameters;
  for (std::size_t level = 0; level < tallies.size(); ++level) {
    const auto& [name, value] = kernel.levels[level];
    const auto [least_ns, count] = tallies[level];
    if (count > 0) parameters[name][value] = {value, share(best.score_ns, least_ns), count};
  }
  Json listed = Json::object();
  for (const auto& [name, values] : parameters) {
    if (values.size() < 2) continue;
    for (const Json& entry : values | std::views::values) listed[name].push_back(entry);
  }
  return listed;
}

}  // namespace

Json summarize_search(std::span<const Attempt> attempts, const ConfigTable& configs) {
  Json summary = {
      {"candidates", attempts.size()},
      {"failed", std::ranges::count_if(attempts, [](const Attempt& each) { return each.outcome != Outcome::ok; })},
      {"search", attempts.empty() ? Json() : Json("too short")}};
  auto timed = attempts | std::views::filter(&Attempt::is_timed);
  if (timed.empty()) return summary;
  const Attempt best = std::ranges::min(timed, {}, &Attempt::score_ns);
  add_progress(summary, attempts, best.score_ns);
  std::array<int, kSpreadBins> spread{};
  for (const Attempt& attempt : timed) {
    const double bin = kSpreadBinsPerDoubling * std::log2(attempt.score_ns / best.score_ns);
    ++spread.at(bin < kSpreadBins ? static_cast<std::size_t>(bin) : kSpreadBins - 1);
  }
  summary["spread"] = spread;
  summary["best_template"] = configs.kernel_of(best).name;
  summary["best_by_value"] = best_by_value(attempts, best, configs);
  return summary;
}

}  // namespace vktune

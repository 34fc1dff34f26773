#include "reports/comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

Change judge(const std::string& name, const Timing& before, const Timing& after, double threshold) {
  Change change{.name = name, .before = before, .after = after};
  if (before.time_ns == 0 || after.time_ns == 0) {
    if (before.time_ns > 0) change.verdict = Trend::failed;
    if (after.time_ns > 0) change.verdict = Trend::fixed;
    return change;
  }
  change.margin =
      std::max(threshold, std::hypot(before.noise_ns, after.noise_ns) / std::min(before.time_ns, after.time_ns));
  if (change.ratio() > 1 + change.margin) change.verdict = Trend::slower;
  if (change.ratio() < 1 / (1 + change.margin)) change.verdict = Trend::faster;
  return change;
}

Comparison compare_devices(const Timings& before, const Timings& after, double threshold) {
  const auto title = [](const Timings& each) {
    return each.driver.empty() ? each.device : each.device + ", " + each.driver;
  };
  Comparison comparison{.before = title(before), .after = title(after)};
  for (const auto& [name, timing] : before.by_name) {
    const auto other = after.by_name.find(name);
    comparison.changes.push_back(other == after.by_name.end()
                                     ? Change{.name = name, .verdict = Trend::missing, .before = timing}
                                     : judge(name, timing, other->second, threshold));
  }
  for (const auto& [name, timing] : after.by_name) {
    if (!before.by_name.contains(name))
      comparison.changes.push_back({.name = name, .verdict = Trend::added, .after = timing});
  }
  std::ranges::stable_sort(comparison.changes, {},
                           [](const Change& each) { return std::pair(each.verdict, -each.ratio()); });
  return comparison;
}

/// Null if there is none.
const Timings* counterpart(const Timings& device, const std::vector<Timings>& others) {
  std::vector<const Timings*> namesakes;
  for (const Timings& other : others) {
    if (other.device == device.device && other.driver == device.driver) return &other;
    if (other.device == device.device) namesakes.push_back(&other);
  }
  if (namesakes.size() > 1)
    fail<InputError>("A has {} with several drivers, and none is B's; choose with --gpu", quote(device.device));
  return namesakes.empty() ? nullptr : namesakes.front();
}

}  // namespace

std::string_view to_string(Trend verdict) {
  constexpr std::array kNames = {"failed", "slower", "faster", "fixed", "same", "missing", "added"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::vector<Comparison> compare(const std::vector<Timings>& before, const std::vector<Timings>& after,
                                double threshold) {
  std::vector<Comparison> comparisons;
  const Timings absent{.device = "no such device", .driver = ""};
  std::set<const Timings*> paired;
  for (const Timings& device : after) {
    const Timings* const other = before.size() == 1 && after.size() == 1 ? before.data() : counterpart(device, before);
    comparisons.push_back(compare_devices(other != nullptr ? *other : absent, device, threshold));
    paired.insert(other);
  }
  for (const Timings& device : before) {
    if (!paired.contains(&device)) comparisons.push_back(compare_devices(device, absent, threshold));
  }
  const auto has_common = [](const Comparison& each) {
    return !each.changes.empty() && each.changes.front().verdict <= Trend::same;
  };
  if (std::ranges::none_of(comparisons, has_common))
    fail<InputError>("the two have no result of one problem and device in common");
  return comparisons;
}

}  // namespace vktune

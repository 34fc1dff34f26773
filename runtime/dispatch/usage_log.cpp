#include "runtime/dispatch/usage_log.hpp"

#include <algorithm>

namespace vktune {

std::shared_ptr<CallCounter> UsageLog::add(const std::string& problem, const Selection& selection) {
  // Shapes may change for ever. Past this many, the problems whose plans have left the cache are forgotten.
  constexpr std::size_t kMostProblems = 32768;
  const std::scoped_lock held(mutex_);
  if (entries_.size() >= kMostProblems)
    std::erase_if(entries_, [](const auto& entry) { return entry.second.calls.use_count() == 1; });
  Entry& entry = entries_[problem];
  if (std::ranges::count(entry.selections, selection.config, &Selection::config) == 0)
    entry.selections.push_back(selection);
  return entry.calls;
}

void UsageLog::forget_selections() {
  const std::scoped_lock held(mutex_);
  for (auto& [problem, entry] : entries_) entry.selections.clear();
}

std::vector<ProblemUsage> UsageLog::read() const {
  const std::scoped_lock held(mutex_);
  std::vector<ProblemUsage> usage;
  for (const auto& [problem, entry] : entries_)
    usage.push_back({.problem = problem, .calls = entry.calls->load(), .selections = entry.selections});
  return usage;
}

}  // namespace vktune

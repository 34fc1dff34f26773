#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "vktune/status.hpp"

namespace vktune {

using CallCounter = std::atomic<std::uint64_t>;

/// The problems that dispatch has met, safe to share between threads. Plans count their own calls, with no lock.
class UsageLog {
 public:
  /// Returns the counter for a plan of the problem.
  std::shared_ptr<CallCounter> add(const std::string& problem, const Selection& selection);

  /// For when the winners have changed.
  void forget_selections();

  std::vector<ProblemUsage> read() const;

 private:
  struct Entry {
    std::shared_ptr<CallCounter> calls = std::make_shared<CallCounter>(0);
    std::vector<Selection> selections{};
  };

  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace vktune

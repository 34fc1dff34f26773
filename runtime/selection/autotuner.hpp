#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "runtime/dispatch/dispatcher.hpp"
#include "support/clock.hpp"

namespace vktune {

/// Tunes the problems that keep taking time, by running `vktune tune`, so that a faulty candidate cannot harm the
/// program. Threads may share it. The dispatcher must outlive it.
class Autotuner {
 public:
  Autotuner(Dispatcher& dispatcher, int device, std::optional<std::filesystem::path> database)
      : dispatcher_(&dispatcher), device_(device), database_(std::move(database)) {}

  /// Between operations. Mostly it returns at once. Returns whether the database has new winners.
  bool take_turn();

 private:
  std::vector<std::string> find_busy_problems();
  void tune(const std::vector<std::string>& entries) const;

  Dispatcher* dispatcher_;
  int device_;
  std::optional<std::filesystem::path> database_;
  std::atomic<Clock::time_point> next_turn_{};  // far off while one thread has its turn, which alone uses the rest
  std::map<std::string, double> seconds_;       // of one call, by problem; 0 once it has had its chance
};

}  // namespace vktune

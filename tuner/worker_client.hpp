#pragma once

#include <deque>
#include <memory>
#include <string>

#include "support/process.hpp"
#include "tuner/measurer.hpp"

namespace vktune {

constexpr double kDefaultTimeLimitSeconds = 10;

/// Runs contests in a worker process, and replaces the worker when it crashes, hangs or loses the device.
class WorkerClient final : public Measurer {
 public:
  /// A config may run for `time_limit_seconds`, beyond what its problem's size explains.
  explicit WorkerClient(int device, double time_limit_seconds = kDefaultTimeLimitSeconds)
      : device_(device), time_limit_seconds_(time_limit_seconds) {}

  void prepare(const std::string& problem, const std::vector<std::string>& configs) override;
  std::optional<std::vector<Trial>> measure(const Contest& contest, Clock::time_point deadline) override;

 private:
  struct Attempt;

  void start();
  void send_prepared();
  Attempt attempt(const Contest& contest, Clock::time_point deadline);

  int device_;
  double time_limit_seconds_;
  std::unique_ptr<ChildProcess> worker_;
  std::deque<std::pair<std::string, std::string>> prepared_;  // problem and config, not yet measured
  std::size_t sent_ = 0;                                      // how many of those the worker has
};

}  // namespace vktune

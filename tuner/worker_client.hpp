#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "support/json.hpp"
#include "support/process.hpp"
#include "tuner/protocol.hpp"

namespace vktune {

constexpr double kDefaultTimeLimitSeconds = 10;

/// Runs contests in a worker process, and replaces the worker when it crashes, hangs or loses the device.
class WorkerClient final : public Measurer {
 public:
  /// A config may run for `time_limit_seconds`, beyond what its problem's size explains.
  explicit WorkerClient(int device, double time_limit_seconds = kDefaultTimeLimitSeconds,
                        std::vector<std::filesystem::path> own_manifests = {})
      : device_(device), time_limit_seconds_(time_limit_seconds), own_manifests_(std::move(own_manifests)) {}

  void prepare(const Candidate& candidate) override;
  std::size_t first_ready(const std::vector<Candidate>& candidates, Clock::time_point deadline) override;
  bool is_ready(const Candidate& candidate) override;
  double compile_seconds(const Candidate& candidate) const override;
  std::string fingerprint(const Candidate& candidate) const override;
  void discard(const Candidate& candidate) override;
  std::optional<std::vector<Trial>> measure(const Contest& contest, Clock::time_point deadline) override;

  /// Of all candidates that have compiled.
  const std::map<Candidate, std::string>& fingerprints() const { return fingerprints_; }

  /// These are for a worker that has nothing else to do. They throw MeasurementError.
  Ceilings measure_ceilings();
  Verdict prove(std::size_t index);

  /// Whether the last of those ended with the worker's death.
  bool has_crashed() const { return has_crashed_; }

 private:
  struct Attempt;

  void start();
  Json ask(const Json& request);
  void send_prepared();
  void take_from_prepared(const Candidate& candidate);
  void note_compiled(const Message& reply);
  Attempt attempt(const Contest& contest, Clock::time_point deadline);

  int device_;
  double time_limit_seconds_;
  std::vector<std::filesystem::path> own_manifests_;
  std::unique_ptr<ChildProcess> worker_;
  std::deque<Candidate> prepared_;        // and not yet measured
  std::size_t sent_ = 0;                  // how many of those the worker has
  std::map<Candidate, double> compiled_;  // those that it has finished, and in how many seconds
  std::map<Candidate, std::string> fingerprints_;
  bool has_crashed_ = false;
};

}  // namespace vktune

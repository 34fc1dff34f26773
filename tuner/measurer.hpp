#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/records.hpp"
#include "generator/problem.hpp"
#include "support/clock.hpp"
#include "vktune/error.hpp"

namespace vktune {

/// Configs to verify and to time against each other. Problems and configs go by their text.
struct Contest {
  std::string problem;
  std::vector<std::string> configs;

  /// For a search: the first config is the candidate, and a second is the control, which is already verified.
  /// The timing is short, and stops early if the candidate is clearly slower.
  bool is_screening = false;

  /// For a survey: there are many configs, each is timed briefly, and one that fails does not stop the others.
  bool is_survey = false;

  double seconds = 0;      // of timing, when it is neither
  double expected_ns = 0;  // a generous guess at one run, which scales the time limit
};

/// For Contest::expected_ns, when nothing has been measured.
inline double generous_ns(const Problem& problem, const DeviceInfo& device) {
  return 4e9 * device.estimate_seconds(problem.flops(), problem.bytes());
}

struct Candidate {
  std::string problem;
  std::string config;

  auto operator<=>(const Candidate&) const = default;
};

/// A problem cannot be measured, through no fault of any one config.
class MeasurementError : public Error {
 public:
  using Error::Error;
};

/// Runs contests on a device.
class Measurer {
 public:
  virtual ~Measurer() = default;

  /// Starts compiling a config that will be measured soon.
  virtual void prepare(const Candidate& candidate) = 0;

  /// Waits until one of these prepared candidates has compiled, and returns the index of the first that has.
  virtual std::size_t first_ready(const std::vector<Candidate>& candidates, Clock::time_point deadline) = 0;

  /// Of a prepared candidate. It does not wait.
  virtual bool is_ready(const Candidate& /*candidate*/) { return true; }

  /// How long a ready candidate took to compile.
  virtual double compile_seconds(const Candidate& /*candidate*/) const { return 0; }

  /// The same for the candidates of a problem that have the same binaries and plan. Empty until it has compiled.
  virtual std::string fingerprint(const Candidate& /*candidate*/) const { return {}; }

  /// Lets go of a prepared candidate that will not be measured.
  virtual void discard(const Candidate& /*candidate*/) {}

  /// A trial for each config, or nothing if the deadline or an interrupt came first. A config whose time is unknown
  /// because another one failed is `ok` with no samples. Configs with one fingerprint get one time.
  /// Throws MeasurementError.
  virtual std::optional<std::vector<Trial>> measure(const Contest& contest, Clock::time_point deadline) = 0;
};

}  // namespace vktune

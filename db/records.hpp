#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "db/ceilings.hpp"
#include "generator/cost/subject.hpp"
#include "generator/device_info.hpp"
#include "generator/statistics.hpp"

namespace vktune {

struct CostModel;

enum class Outcome : std::uint8_t { ok, wrong, compile_failed, crashed, timed_out, out_of_memory };

std::string_view to_string(Outcome outcome);
Outcome parse_outcome(std::string_view name);

/// What came of running a config.
struct Trial {
  Outcome outcome = Outcome::ok;
  double time_ns = 0;  // the median of the samples
  double min_ns = 0;
  double max_ns = 0;
  std::int64_t samples = 0;
  double max_error = 0;  // in tolerances
  std::string message{};
  Statistics statistics{};  // the most of any pass

  /// A coarse timestamp can give 0 ns, which says nothing about speed.
  bool is_timed() const { return outcome == Outcome::ok && time_ns > 0; }
};

struct Measurement {
  std::string config;
  std::string template_hash;
  bool is_final = false;  // timed interleaved with the other finalists and the default
  Trial trial;
  double score_ns = 0;  // the time, corrected for drift of the GPU's clock since the problem's first measurement
};

/// What a database says of a device beside its identity.
struct DeviceSize {
  DeviceKind kind = DeviceKind::other;
  std::int64_t cores = 1;
  std::int64_t memory_bytes = 0;
};

inline DeviceSize size_of(const DeviceInfo& device) {
  return {.kind = device.kind, .cores = device.cores, .memory_bytes = static_cast<std::int64_t>(device.memory_bytes)};
}

struct DeviceCeilings {
  DeviceIdentity device;
  DeviceSize size{};
  Ceilings ceilings{};
};

/// The time that another library takes for a problem, on the machine of a device.
struct Baseline {
  DeviceIdentity device;
  DeviceSize size{};
  std::string problem{};
  std::string name{};  // such as "PyTorch 2.11 on CUDA"
  double time_ns = 0;
  std::string measured_at{};
  std::string own_config{};  // what vktune ran beside it
  double own_time_ns = 0;    // 0 if that failed
};

struct Winner {
  DeviceIdentity device;
  DeviceSize size{};
  std::string problem{};  // its key
  std::string config{};
  std::string template_hash{};
  double time_ns = 0;
  std::string default_config{};
  double default_time_ns = 0;  // 0 if the default failed

  /// A database has one winner in each.
  using Place = std::pair<DeviceIdentity::Key, std::string>;
  Place place() const { return {device.key(), problem}; }
};

/// Whether a config gave right results on a problem, on one device.
struct Verification {
  DeviceIdentity device;
  DeviceSize size{};
  std::string problem{};
  std::string config{};
  std::string template_hash{};
  Outcome outcome = Outcome::ok;  // or else wrong, crashed or timed_out
  std::string message{};
};

/// A cost model as a database has it. Its numbers stay text until a program needs them.
struct StoredModel {
  DeviceIdentity device;
  DeviceSize size{};
  Subject subject{};
  std::string body{};

  /// Throws InputError, which names it.
  CostModel parse() const;

  /// A database has one model in each.
  using Place = std::pair<DeviceIdentity::Key, Subject>;
  Place place() const { return {device.key(), subject}; }
};

/// What selection goes by.
struct TuningData {
  std::vector<Winner> winners{};              // of all devices
  std::vector<Verification> verifications{};  // of this model of device
  std::vector<DeviceCeilings> ceilings{};     // of all devices
  std::vector<StoredModel> models{};          // of all devices
  bool is_driver_shipped = false;             // whether a shipped database is of this very model and driver
};

}  // namespace vktune

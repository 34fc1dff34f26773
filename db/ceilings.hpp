#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "generator/device_info.hpp"
#include "generator/problem.hpp"
#include "support/json.hpp"

namespace vktune {

/// The least time that each of a device's limits allows some work.
struct Roofline {
  double arithmetic_ns = 0;
  double memory_ns = 0;
  double latency_ns = 0;

  double time_ns() const { return std::max({arithmetic_ns, memory_ns, latency_ns}); }

  /// "arithmetic", "memory" or "latency".
  std::string_view bound() const;
};

/// What a device can do through Vulkan. 0 stands for what it lacks, or was not measured.
struct Ceilings {
  double copy_gb_per_s = 0;
  double f32_tflops = 0;
  double f16_matrix_tflops = 0;
  double bf16_matrix_tflops = 0;
  double dispatch_us = 0;
  double round_trip_us = 0;
  double subgroup_threads = 0;  // these two are limits, by which a device tells whether this one is like it
  double shared_kib = 0;

  bool is_known() const { return copy_gb_per_s > 0 && f32_tflops > 0; }

  /// Of the fastest units that keep the precision.
  double tflops(DType dtype, Precision precision = Precision::highest) const;

  /// All zeros unless the ceilings are known.
  Roofline roofline(const Problem& problem) const;

  DeviceTraits traits() const;

  /// Whether a kernel that suits the device that these are of should suit this one too.
  bool agree_with(const DeviceInfo& device) const;

  /// Takes the better of each.
  void raise_to(const Ceilings& other);

  bool operator==(const Ceilings&) const = default;
};

struct CeilingKind {
  std::string_view name;
  std::string_view title;
  std::string_view unit;
  double Ceilings::* value;
};

inline constexpr auto kCeilingKinds = std::to_array<CeilingKind>({
    {"copy_gb_per_s", "Copy bandwidth", "GB/s", &Ceilings::copy_gb_per_s},
    {"f32_tflops", "f32 arithmetic", "TFLOP/s", &Ceilings::f32_tflops},
    {"f16_matrix_tflops", "f16 matrices", "TFLOP/s", &Ceilings::f16_matrix_tflops},
    {"bf16_matrix_tflops", "bf16 matrices", "TFLOP/s", &Ceilings::bf16_matrix_tflops},
    {"dispatch_us", "Dependent dispatch", "us", &Ceilings::dispatch_us},
    {"round_trip_us", "Round trip", "us", &Ceilings::round_trip_us},
    {"subgroup_threads", "Least subgroup", "threads", &Ceilings::subgroup_threads},
    {"shared_kib", "Shared memory", "KiB", &Ceilings::shared_kib},
});

/// By name, without the zeros.
Json to_object(const Ceilings& ceilings);

/// Throws InputError.
Ceilings parse_ceilings(const Json& object);

}  // namespace vktune

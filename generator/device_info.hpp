#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "generator/expression.hpp"
#include "vktune/dtype.hpp"

namespace vktune {

/// The estimated work that one submit may hold. Watchdogs reset a GPU after about 2 s.
constexpr double kMaxSubmitSeconds = 0.25;

/// In the order in which devices are numbered.
enum class DeviceKind : std::uint8_t { discrete, integrated, other, cpu };

std::string_view to_string(DeviceKind kind);

/// Throws InputError.
DeviceKind parse_device_kind(std::string_view name);

/// A cooperative-matrix multiply with 32-bit sums: f32 for floats, and wrapping integers for i8 and u8.
struct MatrixShape {
  DType dtype = DType::f16;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t threads = 0;  // of the workgroup, at workgroup scope

  bool operator==(const MatrixShape&) const = default;
};

/// What a measurement is valid for. A device's index is no part of it.
struct DeviceIdentity {
  std::string name;
  std::int64_t vendor_id = 0;
  std::int64_t device_id = 0;
  std::string driver;

  using Key = std::tuple<std::int64_t, std::int64_t, std::string>;
  Key key() const { return {vendor_id, device_id, driver}; }

  /// Whether its name or its driver has the text, in any letter case.
  bool mentions(std::string_view text) const;

  /// What tells the model where there is no device id, as on Apple's chips and on CPUs: the name up to any bracket.
  std::string_view chip() const;

  bool same_model(const DeviceIdentity& other) const {
    return vendor_id == other.vendor_id && device_id == other.device_id && chip() == other.chip();
  }

  /// The end of the driver's name that lists what VKTUNE_DISABLE has turned off, if anything.
  std::string_view mask() const;

  /// The same model with the same mask, so that the results of one replace those of the other.
  bool same_setup(const DeviceIdentity& other) const { return same_model(other) && mask() == other.mask(); }

  /// Whether a winner of `source` counts as this model's. One that was found with features off may not be the best.
  bool inherits_from(const DeviceIdentity& source) const {
    return same_model(source) && (source.mask().empty() || source.mask() == mask());
  }
};

/// Optional features that both the device and this build's GLSL compiler have.
struct DeviceFeatures {
  bool storage16 = false;
  bool float16 = false;
  bool int16 = false;
  bool int64 = false;
  bool float16_rte = false;
  bool preserve_nan = false;
  bool subgroup_shuffle = false;
  bool fixed_subgroups = false;  // full subgroups of a required size
  bool cooperative_matrix = false;
  bool cooperative_matrix2 = false;
  bool bfloat16_matrix = false;
  bool storage8 = false;
  bool float64 = false;
  bool preserve_nan64 = false;
  bool integer_dot_product = false;  // of four packed bytes, in one instruction
};

/// What only a measurement tells. The defaults mean that none was made.
struct DeviceTraits {
  double f16_matrix_gain = 0;  // the rate of the matrix units over that of f32 arithmetic
  double bf16_matrix_gain = 0;
  double flops_per_byte = 0;    // the rate of f32 arithmetic over that of a copy
  bool rounds_to_bf16 = false;  // whether a conversion takes the nearest value, which Vulkan leaves open
};

struct Feature {
  std::string_view name;
  bool DeviceFeatures::* member;
  std::string_view meaning{};  // for the error of a dtype that needs it
};

inline constexpr auto kFeatures = std::to_array<Feature>({
    {"storage8", &DeviceFeatures::storage8, "8-bit storage (storageBuffer8BitAccess)"},
    {"storage16", &DeviceFeatures::storage16, "16-bit storage (storageBuffer16BitAccess)"},
    {"float16", &DeviceFeatures::float16},
    {"float64", &DeviceFeatures::float64, "64-bit floats (shaderFloat64)"},
    {"int16", &DeviceFeatures::int16},
    {"int64", &DeviceFeatures::int64, "64-bit integers (shaderInt64)"},
    {"float16_rte", &DeviceFeatures::float16_rte},
    {"preserve_nan", &DeviceFeatures::preserve_nan},
    {"preserve_nan64", &DeviceFeatures::preserve_nan64},
    {"subgroup_shuffle", &DeviceFeatures::subgroup_shuffle},
    {"fixed_subgroups", &DeviceFeatures::fixed_subgroups},
    {"cooperative_matrix", &DeviceFeatures::cooperative_matrix},
    {"cooperative_matrix2", &DeviceFeatures::cooperative_matrix2},
    {"bfloat16_matrix", &DeviceFeatures::bfloat16_matrix},
    {"integer_dot_product", &DeviceFeatures::integer_dot_product},
});

/// A device as plain data, so that configs can be checked against one that is not present.
/// The defaults are the least that Vulkan 1.2 guarantees.
struct DeviceInfo {
  DeviceIdentity identity;
  DeviceKind kind = DeviceKind::other;
  std::int64_t cores = 1;  // multiprocessors or compute units; a guess where the driver does not say
  std::int64_t max_threads = 128;
  std::int64_t max_groups = 65535;
  std::int64_t max_shared_bytes = 16384;
  std::int64_t subgroup_size = 1;
  std::int64_t min_subgroup_size = 1;
  std::int64_t max_subgroup_size = 1;
  std::int64_t max_subgroups = 128;  // per workgroup, with a required size
  std::int64_t tensor_max_size = 0;
  std::int64_t tensor_shared_bytes = 0;  // reserved by the driver for workgroup-scope matrices
  std::uint64_t memory_bytes = 0;
  std::uint64_t max_buffer_bytes = 0;
  DeviceFeatures features;
  std::vector<MatrixShape> matrices;  // subgroup scope: exact sizes
  std::vector<MatrixShape> tensors;   // workgroup scope: granularities
  std::vector<std::string> lost;      // what the device offers and this build cannot use
  std::vector<std::string> faults;    // those of its driver that are known, and what is done about each
  bool has_slow_matrices = false;     // in kernels, whatever their peak rate
  bool has_statistics = false;        // whether its compiler tells a pipeline's registers and spills
  DeviceTraits traits;

  /// Takes a feature away, with those that build on it. Throws InputError for an unknown name.
  void disable(std::string_view feature);

  /// For caches. It differs between devices that might compile or run a shader differently.
  std::string fingerprint() const;

  bool has_matrix(const MatrixShape& shape) const;
  bool has_tensor(const MatrixShape& shape) const;

  /// The feature that a dtype needs and the device lacks, if there is one.
  std::optional<std::string_view> lacks(DType dtype) const;

  /// All that manifests and shaders can ask about the device.
  Variables variables() const;

  /// A pessimistic time for some work, which paces submits.
  double estimate_seconds(double flops, double bytes) const;
};

}  // namespace vktune

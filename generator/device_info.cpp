#include "generator/device_info.hpp"

#include <algorithm>
#include <array>

namespace vktune {

std::string_view to_string(DeviceKind kind) {
  constexpr std::array kNames = {"discrete GPU", "integrated GPU", "other", "CPU"};
  return kNames.at(static_cast<std::size_t>(kind));
}

bool DeviceInfo::has_matrix(const MatrixShape& shape) const {
  return std::ranges::find(matrices, shape) != matrices.end();
}

bool DeviceInfo::has_tensor(const MatrixShape& shape) const {
  if (std::max({shape.m, shape.n, shape.k}) > tensor_max_size) return false;
  return std::ranges::any_of(tensors, [&](const MatrixShape& unit) {
    return unit.dtype == shape.dtype && unit.threads == shape.threads && shape.m % unit.m == 0 &&
           shape.n % unit.n == 0 && shape.k % unit.k == 0;
  });
}

std::optional<std::string_view> DeviceInfo::lacks(DType dtype) const {
  if (size_of(dtype) == 1 && !features.storage8) return "8-bit storage (storageBuffer8BitAccess)";
  if (size_of(dtype) == 2 && !features.storage16) return "16-bit storage (storageBuffer16BitAccess)";
  if (dtype == DType::i64 && !features.int64) return "64-bit integers (shaderInt64)";
  if (dtype == DType::f64 && !features.float64) return "64-bit floats (shaderFloat64)";
  return std::nullopt;
}

Variables DeviceInfo::feature_variables() const {
  return {{"HAS_STORAGE8", features.storage8},
          {"HAS_STORAGE16", features.storage16},
          {"HAS_FLOAT16", features.float16},
          {"HAS_FLOAT64", features.float64},
          {"HAS_INT16", features.int16},
          {"HAS_INT64", features.int64},
          {"HAS_FLOAT16_RTE", features.float16_rte},
          {"HAS_PRESERVE_NAN", features.preserve_nan},
          {"HAS_PRESERVE_NAN64", features.preserve_nan64},
          {"HAS_SUBGROUP_SHUFFLE", features.subgroup_shuffle},
          {"HAS_FIXED_SUBGROUPS", features.fixed_subgroups},
          {"HAS_COOPERATIVE_MATRIX", features.cooperative_matrix},
          {"HAS_COOPERATIVE_MATRIX2", features.cooperative_matrix2},
          {"HAS_BFLOAT16_MATRIX", features.bfloat16_matrix}};
}

Variables DeviceInfo::variables() const {
  constexpr std::int64_t kNvidia = 0x10de;
  Variables variables = feature_variables();
  variables.insert(variables.end(), {{"is_cpu", kind == DeviceKind::cpu},
                                     {"is_nvidia", identity.vendor_id == kNvidia},
                                     {"cores", cores},
                                     {"memory_bytes", memory_bytes},
                                     {"max_buffer_bytes", max_buffer_bytes},
                                     {"max_threads", max_threads},
                                     {"max_shared_bytes", max_shared_bytes},
                                     {"subgroup_size", subgroup_size},
                                     {"min_subgroup_size", min_subgroup_size},
                                     {"max_subgroup_size", max_subgroup_size},
                                     {"max_subgroups", max_subgroups},
                                     {"tensor_shared_bytes", tensor_shared_bytes}});
  return variables;
}

double DeviceInfo::estimate_seconds(double flops, double bytes) const {
  const double speed = static_cast<double>(cores) * (kind == DeviceKind::cpu ? 1e9 : 3e10);
  return std::max(flops, 12 * bytes) / speed;
}

}  // namespace vktune

#include "generator/device_info.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::array<std::string_view, 4> kDeviceKinds = {"discrete GPU", "integrated GPU", "other", "CPU"};
constexpr std::int64_t kNvidia = 0x10de;

}  // namespace

std::string_view to_string(DeviceKind kind) {
  return kDeviceKinds.at(static_cast<std::size_t>(kind));
}

DeviceKind parse_device_kind(std::string_view name) {
  const auto* const found = std::ranges::find(kDeviceKinds, lowercase(trim(name)), lowercase);
  if (found == kDeviceKinds.end()) fail<InputError>("unknown kind of device {}", quote(name));
  return static_cast<DeviceKind>(found - kDeviceKinds.begin());
}

bool DeviceIdentity::mentions(std::string_view text) const {
  return lowercase(name + ' ' + driver).find(lowercase(text)) != std::string::npos;
}

std::string_view DeviceIdentity::mask() const {
  return std::string_view(driver).substr(std::min(driver.find(" without "), driver.size()));
}

std::string_view DeviceIdentity::chip() const {
  return device_id != 0 ? std::string_view() : trim(std::string_view(name).substr(0, name.find('(')));
}

void DeviceInfo::disable(std::string_view feature) {
  const auto* const found = std::ranges::find(kFeatures, lowercase(feature), &Feature::name);
  if (found == kFeatures.end()) {
    std::vector<std::string> names;
    for (const Feature& each : kFeatures) names.emplace_back(each.name);
    fail<InputError>("unknown feature {}; the features are {}", quote(feature), join(names, ", "));
  }
  DeviceFeatures& has = features;
  has.*found->member = false;
  has.float16_rte &= has.float16;
  has.preserve_nan64 &= has.float64;
  has.cooperative_matrix &= has.float16 && has.storage16;
  has.cooperative_matrix2 &= has.cooperative_matrix;
  has.bfloat16_matrix &= has.cooperative_matrix && has.int16;
  const auto is_gone = [&](const MatrixShape& shape) {
    return !(shape.threads > 0 ? has.cooperative_matrix2 : has.cooperative_matrix) ||
           (shape.dtype == DType::bf16 && !has.bfloat16_matrix);
  };
  std::erase_if(matrices, is_gone);
  std::erase_if(tensors, is_gone);
  if (!has.fixed_subgroups) min_subgroup_size = max_subgroup_size = subgroup_size;
}

std::string DeviceInfo::fingerprint() const {
  return fmt::format("{} {} {}\n{}\n", identity.vendor_id, identity.device_id, identity.name, identity.driver);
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
  const auto* const needed = std::ranges::find(kFeatures, row_of(dtype).feature, &Feature::name);
  return needed == kFeatures.end() || features.*needed->member ? std::nullopt : std::optional(needed->meaning);
}

Variables DeviceInfo::variables() const {
  Variables variables;
  for (const auto& [name, member, meaning] : kFeatures)
    variables.emplace_back("HAS_" + uppercase(name), features.*member);
  const auto percent = [&](double gain) { return has_slow_matrices ? 100 : std::llround(100 * gain); };
  variables.insert(variables.end(),
                   {{"is_cpu", kind == DeviceKind::cpu},
                    {"VKTUNE_IS_CPU", kind == DeviceKind::cpu},    // for shaders
                    {"is_nvidia", identity.vendor_id == kNvidia},  // for users' kernels; ours go by traits
                    {"flops_per_byte", std::llround(traits.flops_per_byte)},
                    {"f16_matrix_percent", percent(traits.f16_matrix_gain)},
                    {"bf16_matrix_percent", percent(traits.bf16_matrix_gain)},
                    {"ROUNDS_TO_BF16", traits.rounds_to_bf16},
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

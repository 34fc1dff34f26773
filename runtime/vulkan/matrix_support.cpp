// The cooperative-matrix queries of PhysicalDevice. Older Vulkan headers lack these extensions; the build then goes
// without them, and DeviceInfo::lost says so.

#include <algorithm>
#include <optional>

#include "generator/shader_compiler.hpp"
#include "runtime/vulkan/check.hpp"
#include "runtime/vulkan/instance.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

template <typename Features>
Features query_features(VkPhysicalDevice device, VkStructureType type) {
  VkPhysicalDeviceFeatures2 core{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  Features features{.sType = type};
  chain(core, features);
  vkGetPhysicalDeviceFeatures2(device, &core);
  return features;
}

#ifdef VK_KHR_cooperative_matrix
/// The input dtype of a multiply, if it is one that the templates use.
template <typename Multiply>
std::optional<DType> input_dtype(const Multiply& multiply, [[maybe_unused]] bool has_bfloat16) {
  if (multiply.AType != multiply.BType || multiply.CType != VK_COMPONENT_TYPE_FLOAT32_KHR ||
      multiply.ResultType != VK_COMPONENT_TYPE_FLOAT32_KHR) {
    return std::nullopt;
  }
  if (multiply.AType == VK_COMPONENT_TYPE_FLOAT16_KHR) return DType::f16;
#ifdef VK_KHR_shader_bfloat16
  if (multiply.AType == VK_COMPONENT_TYPE_BFLOAT16_KHR && has_bfloat16) return DType::bf16;
#endif
  return std::nullopt;
}

/// The same for bytes, whose sums must wrap.
std::optional<DType> byte_dtype(const VkCooperativeMatrixPropertiesKHR& multiply) {
  const auto has_types = [&](VkComponentTypeKHR input, VkComponentTypeKHR sum) {
    return multiply.AType == input && multiply.BType == input && multiply.CType == sum && multiply.ResultType == sum &&
           multiply.saturatingAccumulation == 0;
  };
  if (has_types(VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR)) return DType::i8;
  if (has_types(VK_COMPONENT_TYPE_UINT8_KHR, VK_COMPONENT_TYPE_UINT32_KHR)) return DType::u8;
  return std::nullopt;
}
#endif

}  // namespace

bool PhysicalDevice::can_compile(const char* device_extension, const char* glsl_extension, bool in_headers) {
  if (!offers(device_extension)) return false;
  if (in_headers && compiler_supports(glsl_extension)) return true;
  info_.lost.push_back(
      fmt::format("{}: this build's {} too old", device_extension, in_headers ? "shaderc is" : "Vulkan headers are"));
  return false;
}

void PhysicalDevice::read_matrices([[maybe_unused]] VkInstance instance) {
#ifdef VK_KHR_cooperative_matrix
  DeviceFeatures& features = info_.features;
  features.cooperative_matrix = can_compile("VK_KHR_cooperative_matrix", "GL_KHR_cooperative_matrix", true) &&
                                has_memory_model_ && features.float16 && features.storage16 &&
                                query_features<VkPhysicalDeviceCooperativeMatrixFeaturesKHR>(
                                    handle_, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR)
                                        .cooperativeMatrix != 0;
  if (!features.cooperative_matrix) return;
#ifdef VK_KHR_shader_bfloat16
  features.bfloat16_matrix = can_compile("VK_KHR_shader_bfloat16", "GL_EXT_bfloat16", true) && features.int16 &&
                             query_features<VkPhysicalDeviceShaderBfloat16FeaturesKHR>(
                                 handle_, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR)
                                     .shaderBFloat16CooperativeMatrix != 0;
#else
  can_compile("VK_KHR_shader_bfloat16", "GL_EXT_bfloat16", false);
#endif
  const auto list = instance_function<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  const auto multiplies =
      enumerate([&](std::uint32_t* count, VkCooperativeMatrixPropertiesKHR* items) { list(handle_, count, items); },
                VkCooperativeMatrixPropertiesKHR{.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
  for (const auto& multiply : multiplies) {
    auto dtype = input_dtype(multiply, features.bfloat16_matrix);
    if (!dtype && has_int8_) dtype = byte_dtype(multiply);
    if (!dtype || multiply.scope != VK_SCOPE_SUBGROUP_KHR) continue;
    const MatrixShape shape{.dtype = *dtype, .m = multiply.MSize, .n = multiply.NSize, .k = multiply.KSize};
    if (!info_.has_matrix(shape)) info_.matrices.push_back(shape);
  }
  std::ranges::stable_partition(info_.matrices, is_floating, &MatrixShape::dtype);
#else
  can_compile("VK_KHR_cooperative_matrix", "GL_KHR_cooperative_matrix", false);
#endif
}

void PhysicalDevice::read_tensors([[maybe_unused]] VkInstance instance) {
#ifdef VK_NV_cooperative_matrix2
  if (properties_.apiVersion < VK_API_VERSION_1_3) return;
  if (!can_compile("VK_NV_cooperative_matrix2", "GL_NV_cooperative_matrix2", true)) return;
  const auto offered = query_features<VkPhysicalDeviceCooperativeMatrix2FeaturesNV>(
      handle_, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV);
  info_.features.cooperative_matrix2 =
      info_.features.cooperative_matrix && offered.cooperativeMatrixWorkgroupScope != 0 &&
      offered.cooperativeMatrixFlexibleDimensions != 0 && offered.cooperativeMatrixPerElementOperations != 0 &&
      offered.cooperativeMatrixTensorAddressing != 0 && offered.cooperativeMatrixReductions != 0 &&
      offered.cooperativeMatrixConversions != 0;
  if (!info_.features.cooperative_matrix2) return;

  VkPhysicalDeviceProperties2 core{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceCooperativeMatrix2PropertiesNV limits{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_PROPERTIES_NV};
  chain(core, limits);
  vkGetPhysicalDeviceProperties2(handle_, &core);
  info_.tensor_max_size = limits.cooperativeMatrixFlexibleDimensionsMaxDimension;
  info_.tensor_shared_bytes = limits.cooperativeMatrixWorkgroupScopeReservedSharedMemory;

  using Flexible = VkCooperativeMatrixFlexibleDimensionsPropertiesNV;
  const auto list = instance_function<PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV>(
      instance, "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV");
  const auto multiplies =
      enumerate([&](std::uint32_t* count, Flexible* items) { list(handle_, count, items); },
                Flexible{.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV});
  for (const Flexible& multiply : multiplies) {
    const auto dtype = input_dtype(multiply, info_.features.bfloat16_matrix);
    if (!dtype || multiply.scope != VK_SCOPE_WORKGROUP_KHR) continue;
    info_.tensors.push_back({.dtype = *dtype,
                             .m = multiply.MGranularity,
                             .n = multiply.NGranularity,
                             .k = multiply.KGranularity,
                             .threads = multiply.workgroupInvocations});
  }
#else
  can_compile("VK_NV_cooperative_matrix2", "GL_NV_cooperative_matrix2", false);
#endif
}

}  // namespace vktune

#include "runtime/vulkan/shader_needs.hpp"

#include <spirv_cross_c.h>

#include <array>

#include "generator/spirv_usage.hpp"
#include "runtime/vulkan/check.hpp"

namespace vktune {
namespace {

// These are newer than some SPIR-V headers.
constexpr std::uint32_t kCooperativeMatrix = 6022;
constexpr std::uint32_t kBFloat16Type = 5116;

/// The Vulkan extension that a SPIR-V extension needs.
constexpr auto kExtensions = std::to_array<std::pair<const char*, const char*>>({
    {"SPV_AMD_gcn_shader", "VK_AMD_gcn_shader"},
    {"SPV_AMD_shader_ballot", "VK_AMD_shader_ballot"},
    {"SPV_AMD_shader_trinary_minmax", "VK_AMD_shader_trinary_minmax"},
    {"SPV_ARM_core_builtins", "VK_ARM_shader_core_builtins"},
    {"SPV_EXT_float8", "VK_EXT_shader_float8"},
    {"SPV_EXT_shader_atomic_float16_add", "VK_EXT_shader_atomic_float2"},
    {"SPV_EXT_shader_atomic_float_add", "VK_EXT_shader_atomic_float"},
    {"SPV_EXT_shader_atomic_float_min_max", "VK_EXT_shader_atomic_float2"},
    {"SPV_KHR_integer_dot_product", "VK_KHR_shader_integer_dot_product"},
    {"SPV_KHR_ray_query", "VK_KHR_ray_query"},
    {"SPV_KHR_shader_clock", "VK_KHR_shader_clock"},
    {"SPV_KHR_subgroup_rotate", "VK_KHR_shader_subgroup_rotate"},
    {"SPV_KHR_workgroup_memory_explicit_layout", "VK_KHR_workgroup_memory_explicit_layout"},
    {"SPV_NV_cooperative_matrix", "VK_NV_cooperative_matrix"},
    {"SPV_NV_cooperative_matrix2", "VK_NV_cooperative_matrix2"},
    {"SPV_NV_cooperative_vector", "VK_NV_cooperative_vector"},
    {"SPV_NV_shader_atomic_fp16_vector", "VK_NV_shader_atomic_float16_vector"},
    {"SPV_NV_shader_sm_builtins", "VK_NV_shader_sm_builtins"},
    {"SPV_NV_shader_subgroup_partitioned", "VK_NV_shader_subgroup_partitioned"},
    {"SPV_NV_tensor_addressing", "VK_NV_cooperative_matrix2"},
});

struct Capability {
  std::uint32_t number;
  bool is_offered;
  const char* feature;
};

std::vector<Capability> optional_capabilities(const PhysicalDevice& device) {
  VkPhysicalDeviceFeatures2 features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  chain(features, v12);
  vkGetPhysicalDeviceFeatures2(device.handle(), &features);
  VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceSubgroupProperties subgroups{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  chain(properties, subgroups);
  vkGetPhysicalDeviceProperties2(device.handle(), &properties);
  const auto can = [&](VkSubgroupFeatureFlags operation) { return (subgroups.supportedOperations & operation) != 0; };
  const DeviceFeatures& has = device.info().features;
  return {{SpvCapabilityFloat16, has.float16, "float16"},
          {SpvCapabilityFloat64, has.float64, "float64"},
          {SpvCapabilityInt8, v12.shaderInt8 != 0, "8-bit arithmetic"},
          {SpvCapabilityInt16, has.int16, "int16"},
          {SpvCapabilityInt64, has.int64, "int64"},
          {SpvCapabilityInt64Atomics, v12.shaderBufferInt64Atomics != 0, "64-bit atomics"},
          {SpvCapabilityStorageBuffer8BitAccess, has.storage8, "storage8"},
          {SpvCapabilityStorageBuffer16BitAccess, has.storage16, "storage16"},
          {SpvCapabilityDotProduct, has.integer_dot_product, "integer_dot_product"},
          {kCooperativeMatrix, has.cooperative_matrix, "cooperative_matrix"},
          {kBFloat16Type, has.bfloat16_matrix, "bfloat16_matrix"},
          {SpvCapabilityGroupNonUniformShuffle, has.subgroup_shuffle, "subgroup_shuffle"},
          {SpvCapabilityGroupNonUniformVote, can(VK_SUBGROUP_FEATURE_VOTE_BIT), "subgroup votes"},
          {SpvCapabilityGroupNonUniformArithmetic, can(VK_SUBGROUP_FEATURE_ARITHMETIC_BIT), "subgroup arithmetic"},
          {SpvCapabilityGroupNonUniformBallot, can(VK_SUBGROUP_FEATURE_BALLOT_BIT), "subgroup ballots"},
          {SpvCapabilityGroupNonUniformShuffleRelative, can(VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT),
           "relative subgroup shuffles"},
          {SpvCapabilityGroupNonUniformClustered, can(VK_SUBGROUP_FEATURE_CLUSTERED_BIT), "subgroup clusters"},
          {SpvCapabilityGroupNonUniformQuad, can(VK_SUBGROUP_FEATURE_QUAD_BIT), "subgroup quads"}};
}

}  // namespace

std::optional<std::string> find_lacking_feature(const Spirv& spirv, const PhysicalDevice& device) {
  const std::set<std::uint32_t> capabilities = capabilities_of(spirv);
  for (const auto& [number, is_offered, feature] : optional_capabilities(device)) {
    if (!is_offered && capabilities.contains(number)) return feature;
  }
  const std::set<std::string> extensions = extensions_of(spirv);
  for (const auto& [used, needed] : kExtensions) {
    if (extensions.contains(used) && !device.offers(needed)) return needed;
  }
  return std::nullopt;
}

}  // namespace vktune

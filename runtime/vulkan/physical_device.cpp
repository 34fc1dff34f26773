#include "runtime/vulkan/physical_device.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "generator/device_profile.hpp"
#include "runtime/vulkan/check.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"

namespace vktune {
namespace {

DeviceKind kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return DeviceKind::discrete;
  if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) return DeviceKind::integrated;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? DeviceKind::cpu : DeviceKind::other;
}

std::int64_t guess_cores(DeviceKind kind) {
  if (kind == DeviceKind::cpu) return core_count();
  return kind == DeviceKind::discrete ? 32 : 8;
}

}  // namespace

PhysicalDevice::PhysicalDevice(VkInstance instance, VkPhysicalDevice handle) : handle_(handle) {
  vkGetPhysicalDeviceProperties(handle_, &properties_);
  info_.identity = {
      .name = properties_.deviceName, .vendor_id = properties_.vendorID, .device_id = properties_.deviceID};
  info_.kind = kind_of(properties_.deviceType);
  if (properties_.apiVersion < VK_API_VERSION_1_2) {
    fail("{} has Vulkan 1.{}, not 1.2", info_.identity.name, VK_API_VERSION_MINOR(properties_.apiVersion));
  }
  const auto extensions = enumerate<VkExtensionProperties>([&](std::uint32_t* count, VkExtensionProperties* items) {
    vkEnumerateDeviceExtensionProperties(handle_, nullptr, count, items);
  });
  for (const VkExtensionProperties& extension : extensions) extensions_.insert(extension.extensionName);
  find_queue();
  read_features();
  read_properties();
  read_memory();
  read_matrices(instance);
  read_tensors(instance);
  work_around_faults(info_, driver_);
}

void PhysicalDevice::disable(const std::vector<std::string>& features) {
  std::vector<std::string> gone = feature_names(info_);
  for (const std::string& feature : features) info_.disable(feature);
  for (const std::string& left : feature_names(info_)) std::erase(gone, left);
  if (!gone.empty()) info_.identity.driver += fmt::format(" without {}", fmt::join(gone, ","));
}

void PhysicalDevice::find_queue() {
  const auto families = enumerate<VkQueueFamilyProperties>([&](std::uint32_t* count, VkQueueFamilyProperties* items) {
    vkGetPhysicalDeviceQueueFamilyProperties(handle_, count, items);
  });
  // The graphics queue is shared with the desktop, which would stutter behind long kernels.
  const auto family = std::ranges::max_element(families, {}, [](const VkQueueFamilyProperties& each) {
    return std::tuple((each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0, each.timestampValidBits > 0,
                      (each.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0);
  });
  if (family == families.end() || (family->queueFlags & VK_QUEUE_COMPUTE_BIT) == 0)
    fail("{} has no compute queue", info_.identity.name);
  queue_family_ = static_cast<std::uint32_t>(family - families.begin());
  timestamp_bits_ = family->timestampValidBits;
}

void PhysicalDevice::read_features() {
  VkPhysicalDeviceFeatures2 core{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures sizes{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
  VkPhysicalDeviceShaderIntegerDotProductFeatures dots{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
  chain(core, v11);
  chain(core, v12);
  if (offers(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME)) chain(core, dots);
  if (offers(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) chain(core, sizes);
  if (offers(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME)) chain(core, statistics);
  vkGetPhysicalDeviceFeatures2(handle_, &core);
  if (v12.bufferDeviceAddress == 0) fail("{} lacks bufferDeviceAddress", info_.identity.name);
  if (v12.timelineSemaphore == 0) fail("{} lacks timelineSemaphore", info_.identity.name);
  info_.features = {.storage16 = v11.storageBuffer16BitAccess != 0,
                    .float16 = v12.shaderFloat16 != 0,
                    .int16 = core.features.shaderInt16 != 0,
                    .int64 = core.features.shaderInt64 != 0,
                    .fixed_subgroups = sizes.subgroupSizeControl != 0 && sizes.computeFullSubgroups != 0,
                    .storage8 = v12.storageBuffer8BitAccess != 0,
                    .float64 = core.features.shaderFloat64 != 0,
                    .integer_dot_product = dots.shaderIntegerDotProduct != 0};
  info_.has_statistics = statistics.pipelineExecutableInfo != 0;
  has_int8_ = v12.shaderInt8 != 0;
  has_memory_model_ = v12.vulkanMemoryModel != 0;
  has_device_scope_ = v12.vulkanMemoryModelDeviceScope != 0;
}

void PhysicalDevice::read_properties() {
  VkPhysicalDeviceProperties2 core{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties v11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceMaintenance4Properties buffers{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
                                                 .maxBufferSize = VK_WHOLE_SIZE};
  VkPhysicalDeviceSubgroupSizeControlProperties sizes{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
  VkPhysicalDeviceShaderIntegerDotProductProperties dots{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES};
  chain(core, v11);
  chain(core, v12);
  if (offers(VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) chain(core, buffers);
  if (offers(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) chain(core, sizes);
  if (offers(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) chain(core, nvidia);
  if (offers(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) chain(core, amd);
  if (offers(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME)) chain(core, dots);
  vkGetPhysicalDeviceProperties2(handle_, &core);
  driver_ = {.id = v12.driverID,
             .has_mixed_dot_products = dots.integerDotProduct4x8BitPackedMixedSignednessAccelerated != 0};

  const VkPhysicalDeviceLimits& limits = properties_.limits;
  info_.identity.driver = fmt::format("{} {} [{:x}]", v12.driverName, v12.driverInfo, properties_.driverVersion);
  const std::int64_t reported_cores = std::max(nvidia.shaderSMCount, amd.activeComputeUnitCount);
  info_.cores = reported_cores > 0 ? reported_cores : guess_cores(info_.kind);
  info_.max_threads = std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
  info_.max_groups = limits.maxComputeWorkGroupCount[0];
  info_.max_shared_bytes = limits.maxComputeSharedMemorySize;
  // Past maxMemoryAllocationSize an allocation is only not promised. NVIDIA's is under 4 GiB, and larger ones work.
  const bool tries_larger = info_.kind == DeviceKind::discrete && buffers.maxBufferSize != VK_WHOLE_SIZE;
  info_.max_buffer_bytes =
      tries_larger ? buffers.maxBufferSize : std::min(v11.maxMemoryAllocationSize, buffers.maxBufferSize);
  info_.subgroup_size = info_.min_subgroup_size = info_.max_subgroup_size = v11.subgroupSize;

  DeviceFeatures& features = info_.features;
  can_require_subgroup_size_ = (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  features.fixed_subgroups &= can_require_subgroup_size_ || sizes.minSubgroupSize == sizes.maxSubgroupSize;
  if (features.fixed_subgroups) {
    info_.min_subgroup_size = sizes.minSubgroupSize;
    info_.max_subgroup_size = sizes.maxSubgroupSize;
    info_.max_subgroups =
        can_require_subgroup_size_ ? sizes.maxComputeWorkgroupSubgroups : info_.max_threads / info_.subgroup_size;
  }
  features.subgroup_shuffle = (v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0;
  // A GPU that emulates them does better with plain products. A CPU driver keeps them, for tests.
  features.integer_dot_product &=
      dots.integerDotProduct4x8BitPackedSignedAccelerated != 0 || info_.kind == DeviceKind::cpu;
  features.preserve_nan = v12.shaderSignedZeroInfNanPreserveFloat32 != 0;
  features.preserve_nan64 = features.float64 && v12.shaderSignedZeroInfNanPreserveFloat64 != 0;
  features.float16_rte = features.float16 && v12.shaderRoundingModeRTEFloat16 != 0 &&
                         v12.roundingModeIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
}

void PhysicalDevice::read_memory() {
  VkPhysicalDeviceMemoryProperties memory{};
  vkGetPhysicalDeviceMemoryProperties(handle_, &memory);
  for (std::uint32_t i = 0; i < memory.memoryHeapCount; ++i) {
    if ((memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0) continue;
    info_.memory_bytes = std::max(info_.memory_bytes, memory.memoryHeaps[i].size);
  }
  info_.max_buffer_bytes = std::min(info_.max_buffer_bytes, info_.memory_bytes);
}

std::optional<std::uint64_t> PhysicalDevice::free_memory_bytes() const {
  if (!offers(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) return std::nullopt;
  VkPhysicalDeviceMemoryProperties2 memory{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{.sType =
                                                       VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  chain(memory, budget);
  vkGetPhysicalDeviceMemoryProperties2(handle_, &memory);
  for (std::uint32_t i = 0; i < memory.memoryProperties.memoryHeapCount; ++i) {
    const VkMemoryHeap& heap = memory.memoryProperties.memoryHeaps[i];
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 && heap.size == info_.memory_bytes)
      return budget.heapBudget[i] - std::min(budget.heapUsage[i], budget.heapBudget[i]);
  }
  return std::nullopt;
}

std::string PhysicalDevice::pipeline_cache_id() const {
  return fmt::format("{:x} {:x} {} {:02x}", properties_.vendorID, properties_.deviceID, info_.identity.driver,
                     fmt::join(properties_.pipelineCacheUUID, ""));
}

VkDevice PhysicalDevice::create_device() const {
  const DeviceFeatures& wanted = info_.features;
  const auto flag = [](bool enabled) { return enabled ? VK_TRUE : VK_FALSE; };
  VkPhysicalDeviceFeatures2 core{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
      .features = {
          .shaderFloat64 = flag(wanted.float64), .shaderInt64 = flag(wanted.int64), .shaderInt16 = flag(wanted.int16)}};
  VkPhysicalDeviceVulkan11Features v11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                       .storageBuffer16BitAccess = flag(wanted.storage16)};
  VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                       .storageBuffer8BitAccess = flag(wanted.storage8),
                                       .shaderFloat16 = flag(wanted.float16),
                                       .shaderInt8 = flag(has_int8_),
                                       .timelineSemaphore = VK_TRUE,
                                       .bufferDeviceAddress = VK_TRUE,
                                       .vulkanMemoryModel = flag(has_memory_model_),
                                       .vulkanMemoryModelDeviceScope = flag(has_device_scope_)};
  chain(core, v11);
  chain(core, v12);
  std::vector<const char*> extensions;
  const auto enable = [&](bool enabled, const char* extension, auto& features) {
    if (!enabled) return;
    extensions.push_back(extension);
    chain(core, features);
  };
  VkPhysicalDeviceSubgroupSizeControlFeatures sizes{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
      .subgroupSizeControl = VK_TRUE,
      .computeFullSubgroups = VK_TRUE};
  enable(wanted.fixed_subgroups, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, sizes);
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
      .pipelineExecutableInfo = VK_TRUE};
  enable(info_.has_statistics, VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME, statistics);
  VkPhysicalDeviceShaderIntegerDotProductFeatures dots{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
      .shaderIntegerDotProduct = VK_TRUE};
  enable(wanted.integer_dot_product, VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME, dots);
  // A device that offers the last, as MoltenVK's do, must have it enabled.
  for (const char* extension :
       {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, "VK_KHR_portability_subset"}) {
    if (offers(extension)) extensions.push_back(extension);
  }
#ifdef VK_KHR_cooperative_matrix
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, .cooperativeMatrix = VK_TRUE};
  enable(wanted.cooperative_matrix, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, matrix);
#endif
#ifdef VK_NV_cooperative_matrix2
  VkPhysicalDeviceCooperativeMatrix2FeaturesNV tensor{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV,
      .cooperativeMatrixWorkgroupScope = VK_TRUE,
      .cooperativeMatrixFlexibleDimensions = VK_TRUE,
      .cooperativeMatrixReductions = VK_TRUE,
      .cooperativeMatrixConversions = VK_TRUE,
      .cooperativeMatrixPerElementOperations = VK_TRUE,
      .cooperativeMatrixTensorAddressing = VK_TRUE};
  enable(wanted.cooperative_matrix2, VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME, tensor);
  // For the LocalSizeId of SPIR-V 1.6.
  VkPhysicalDeviceMaintenance4Features local_size_id{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES,
                                                     .maintenance4 = VK_TRUE};
  if (wanted.cooperative_matrix2) chain(core, local_size_id);
#endif
#ifdef VK_KHR_shader_bfloat16
  VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR,
      .shaderBFloat16Type = VK_TRUE,
      .shaderBFloat16CooperativeMatrix = VK_TRUE};
  enable(wanted.bfloat16_matrix, VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME, bfloat16);
#endif

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family_,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &core,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(vkCreateDevice(handle_, &info, nullptr, &device), "vkCreateDevice");
  return device;
}

}  // namespace vktune

#include "runtime/vulkan/pipeline.hpp"

#include <bit>
#include <utility>

#include "generator/spirv_usage.hpp"
#include "runtime/vulkan/check.hpp"
#include "runtime/vulkan/pipeline_statistics.hpp"
#include "runtime/vulkan/shader_needs.hpp"
#include "support/clock.hpp"
#include "support/disk_cache.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

void check_limits(const std::string& name, const ShaderInterface& interface, const DeviceInfo& device) {
  const auto at_most = [&](const char* what, std::int64_t used, std::int64_t limit) {
    if (used > limit) fail<CompileError>("{} has {} {}, above the limit of {}", name, used, what, limit);
  };
  if (!interface.is_indirect) at_most("bytes of push constants", interface.argument_bytes, kMaxArgumentBytes);
  at_most("bytes of shared memory", interface.shared_bytes, device.max_shared_bytes);
  at_most("threads in a workgroup", interface.threads, device.max_threads);
}

void check_subgroup_size(const std::string& name, std::uint32_t size, const ShaderInterface& interface,
                         const DeviceInfo& device) {
  const auto require = [&](bool holds, std::string_view need) {
    if (!holds) fail<CompileError>("{} has a 'subgroup_size' of {}, which needs {}", name, size, need);
  };
  require(device.features.fixed_subgroups, "the feature fixed_subgroups");
  require(std::has_single_bit(size) && std::cmp_greater_equal(size, device.min_subgroup_size) &&
              std::cmp_less_equal(size, device.max_subgroup_size),
          fmt::format("to be a power of two from {} to {}", device.min_subgroup_size, device.max_subgroup_size));
  require(interface.threads_in_x % size == 0, "to divide local_size_x");
  require(std::cmp_less_equal(interface.threads / size, device.max_subgroups),
          "more subgroups than a workgroup may have");
}

std::string cache_data(VkDevice device, VkPipelineCache cache) {
  std::size_t size = 0;
  check(vkGetPipelineCacheData(device, cache, &size, nullptr), "vkGetPipelineCacheData");
  std::string data(size, '\0');
  check(vkGetPipelineCacheData(device, cache, &size, data.data()), "vkGetPipelineCacheData");
  data.resize(size);
  return data;
}

}  // namespace

Pipeline::Pipeline(const Context& context, const ShaderVariant& variant) : pipeline_(context.device()) {
  const Clock::time_point start = Clock::now();
  const CompiledShader shader = compile_shader(variant);
  const std::string_view code = as_bytes(shader.spirv);
  interface_ = shader.interface;
  grid_reads_ = count_grid_reads(shader.spirv);
  const std::string& name = variant.source->path();
  if (const auto descriptor = find_descriptor(shader.spirv)) fail<CompileError>("{}: {}", name, *descriptor);
  if (const auto feature = find_lacking_feature(shader.spirv, context.physical()))
    fail<CompileError>("{} needs {}, which {} lacks", name, *feature, context.info().identity.name);
  check_limits(name, interface_, context.info());
  if (variant.subgroup_size != 0) check_subgroup_size(name, variant.subgroup_size, interface_, context.info());

  VkDevice device = context.device();
  Handle<VkShaderModule, vkDestroyShaderModule> module(device);
  const VkShaderModuleCreateInfo module_info{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size(), .pCode = shader.spirv.data()};
  check(vkCreateShaderModule(device, &module_info, nullptr, module.put()), "vkCreateShaderModule");

  // A cache for each pipeline: threads and processes then share the folder with no lock and no merging.
  const DiskCache disk("pipelines");
  const std::string key = fmt::format("{} {} {} ", context.physical().pipeline_cache_id(), variant.subgroup_size,
                                      context.info().has_statistics)
                              .append(code);
  fingerprint_ = digest(key);
  const std::string stored = disk.load(key).value_or("");
  Handle<VkPipelineCache, vkDestroyPipelineCache> cache(device);
  const VkPipelineCacheCreateInfo cache_info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                             .initialDataSize = stored.size(),
                                             .pInitialData = stored.data()};
  check(vkCreatePipelineCache(device, &cache_info, nullptr, cache.put()), "vkCreatePipelineCache");

  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = module.get(),
                                             .pName = "main"},
                                   .layout = context.pipeline_layout()};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = variant.subgroup_size};
  if (variant.subgroup_size != 0) {
    if (context.physical().can_require_subgroup_size()) chain(info.stage, subgroup);
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  if (context.info().has_statistics) info.flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  const VkResult result = vkCreateComputePipelines(device, cache.get(), 1, &info, nullptr, pipeline_.put());
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
      result == VK_ERROR_DEVICE_LOST) {
    throw_vulkan_error(result, "vkCreateComputePipelines");
  }
  if (result != VK_SUCCESS) {
    fail<CompileError>("the driver refused {} with VkResult {}", name, static_cast<int>(result));
  }
  if (stored.empty()) disk.store(key, cache_data(device, cache.get()));
  if (context.info().has_statistics) statistics_ = read_statistics(device, pipeline_.get());
  compile_seconds_ = seconds_since(start);
}

}  // namespace vktune

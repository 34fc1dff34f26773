#include "runtime/vulkan/pipeline_statistics.hpp"

#include "runtime/vulkan/check.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

struct StatisticName {
  std::string_view name;  // in lower case
  std::optional<std::int64_t> Statistics::* value;
  std::int64_t divisor = 1;
};

/// Each driver has names of its own. Where it tells only the bytes of a thread's scratch memory, four count as a spill.
constexpr auto kStatisticNames = std::to_array<StatisticName>({
    {"vgprs", &Statistics::registers},
    {"numusedvgprs", &Statistics::registers},
    {"register count", &Statistics::registers},
    {"max live registers", &Statistics::registers},
    {"number of gprs", &Statistics::registers},
    {"gprs", &Statistics::registers},
    {"registers used", &Statistics::registers},
    {"spilled vgprs", &Statistics::spills},
    {"spill count", &Statistics::spills},
    {"spills to memory", &Statistics::spills},
    {"spills", &Statistics::spills},
    {"stp count", &Statistics::spills},
    {"local memory size", &Statistics::spills, 4},
    {"scratchmemusageinbytes", &Statistics::spills, 4},
    {"lds size", &Statistics::shared_bytes},
    {"ldsusagesizeinbytes", &Statistics::shared_bytes},
    {"shared memory size", &Statistics::shared_bytes},
    {"workgroup memory size", &Statistics::shared_bytes},
});

template <typename Function>
Function device_function(VkDevice device, const char* name) {
  return reinterpret_cast<Function>(vkGetDeviceProcAddr(device, name));
}

}  // namespace

Statistics read_statistics(VkDevice device, VkPipeline pipeline) {
  const VkPipelineInfoKHR whole{.sType = VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, .pipeline = pipeline};
  std::uint32_t executables = 0;
  device_function<PFN_vkGetPipelineExecutablePropertiesKHR>(device, "vkGetPipelineExecutablePropertiesKHR")(
      device, &whole, &executables, nullptr);
  const auto list =
      device_function<PFN_vkGetPipelineExecutableStatisticsKHR>(device, "vkGetPipelineExecutableStatisticsKHR");
  Statistics statistics;
  for (std::uint32_t index = 0; index < executables; ++index) {
    const VkPipelineExecutableInfoKHR part{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline, .executableIndex = index};
    const auto told = enumerate(
        [&](std::uint32_t* count, VkPipelineExecutableStatisticKHR* items) { list(device, &part, count, items); },
        VkPipelineExecutableStatisticKHR{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
    for (const VkPipelineExecutableStatisticKHR& each : told) {
      const auto* const known = std::ranges::find(kStatisticNames, lowercase(each.name), &StatisticName::name);
      if (known == kStatisticNames.end() || each.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR)
        continue;
      // NVIDIA's driver leaves other bits in the upper half.
      const std::int64_t value = static_cast<std::uint32_t>(each.value.u64) / known->divisor;
      statistics.*known->value = std::max(statistics.*known->value, std::optional(value));
    }
  }
  return statistics;
}

}  // namespace vktune

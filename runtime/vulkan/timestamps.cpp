#include "runtime/vulkan/timestamps.hpp"

#include "runtime/vulkan/check.hpp"
#include "support/fail.hpp"

namespace vktune {

Timestamps::Timestamps(const Context& context, std::uint32_t capacity)
    : context_(&context), pool_(context.device()), capacity_(capacity) {
  if (context.physical().timestamp_bits() == 0) fail("{} has no GPU timestamps", context.info().identity.name);
  const VkQueryPoolCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = capacity};
  check(vkCreateQueryPool(context.device(), &info, nullptr, pool_.put()), "vkCreateQueryPool");
}

void Timestamps::write_next(VkCommandBuffer commands) {
  if (written_ == capacity_) fail("all {} timestamps are written", capacity_);
  if (written_ == 0) vkCmdResetQueryPool(commands, pool_.get(), 0, capacity_);
  vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_.get(), written_++);
}

std::vector<double> Timestamps::intervals() const {
  std::vector<std::uint64_t> ticks(written_);
  check(vkGetQueryPoolResults(context_->device(), pool_.get(), 0, written_, ticks.size() * sizeof(std::uint64_t),
                              ticks.data(), sizeof(std::uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "vkGetQueryPoolResults");
  const PhysicalDevice& device = context_->physical();
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - device.timestamp_bits());  // the counter may wrap
  std::vector<double> intervals;
  for (std::size_t i = 1; i < ticks.size(); ++i) {
    intervals.push_back(static_cast<double>((ticks[i] - ticks[i - 1]) & mask) * device.timestamp_period_ns());
  }
  return intervals;
}

}  // namespace vktune

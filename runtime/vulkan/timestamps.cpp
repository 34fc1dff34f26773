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

std::vector<std::uint64_t> Timestamps::ticks(std::uint32_t first, std::uint32_t count) const {
  std::vector<std::uint64_t> values(count);
  check(vkGetQueryPoolResults(context_->device(), pool_.get(), first, count, count * sizeof(std::uint64_t),
                              values.data(), sizeof(std::uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "vkGetQueryPoolResults");
  return values;
}

double Timestamps::between(std::uint64_t start, std::uint64_t end) const {
  const PhysicalDevice& device = context_->physical();
  const std::uint32_t unused = 64 - device.timestamp_bits();  // the counter may wrap
  return static_cast<double>(static_cast<std::int64_t>((end - start) << unused) >> unused) *
         device.timestamp_period_ns();
}

double Timestamps::nanoseconds(const Timestamps& earlier, std::uint32_t from, std::uint32_t to) const {
  return between(earlier.ticks(from, 1).front(), ticks(to, 1).front());
}

std::vector<double> Timestamps::intervals() const {
  const std::vector<std::uint64_t> values = ticks(0, written_);
  std::vector<double> intervals;
  for (std::size_t i = 1; i < values.size(); ++i) intervals.push_back(between(values[i - 1], values[i]));
  return intervals;
}

}  // namespace vktune

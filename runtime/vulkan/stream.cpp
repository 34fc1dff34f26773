#include "runtime/vulkan/stream.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "runtime/vulkan/check.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

// After a wait the first batch is small, so that the GPU starts at once. Batches then double, which spreads the cost
// of a submit over many commands.
constexpr int kFirstBatchCommands = 8;
constexpr double kFirstBatchSeconds = 2e-3;
constexpr int kMaxGrowth = 64;
constexpr int kIdleCheckCommands = 32;

// These two bound how far the host runs ahead, and the memory that it holds meanwhile.
constexpr std::size_t kMaxBatchesInFlight = 16;
constexpr std::uint64_t kBatchStagingBytes = 16 * kMiB;

constexpr std::uint64_t kArgumentBlockBytes = 256 * kKiB;

VkAccessFlags writes_of(VkPipelineStageFlags stages) {
  const VkAccessFlags of_copies = (stages & VK_PIPELINE_STAGE_TRANSFER_BIT) == 0 ? 0 : VK_ACCESS_TRANSFER_WRITE_BIT;
  return (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) == 0 ? of_copies : of_copies | VK_ACCESS_SHADER_WRITE_BIT;
}

VkAccessFlags accesses_of(VkPipelineStageFlags stage) {
  return writes_of(stage) |
         (stage == VK_PIPELINE_STAGE_TRANSFER_BIT ? VK_ACCESS_TRANSFER_READ_BIT : VK_ACCESS_SHADER_READ_BIT);
}

void memory_barrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
                    VkAccessFlags accesses) {
  const VkMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = writes_of(from), .dstAccessMask = accesses};
  vkCmdPipelineBarrier(commands, from, to, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

Access access(Region region, std::uint64_t bytes, bool is_write) {
  return {.begin = region.address(), .end = region.address() + bytes, .is_write = is_write};
}

}  // namespace

Stream::Stream(const Context& context, StreamOptions options)
    : context_(&context), options_(options), timeline_(context.device()) {
  vkGetDeviceQueue(context.device(), context.physical().queue_family(), 0, &queue_);
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
  check(vkCreateSemaphore(context.device(), &info, nullptr, timeline_.put()), "vkCreateSemaphore");
}

Stream::~Stream() {
  vkQueueWaitIdle(queue_);
}

void Stream::dispatch(VkPipeline pipeline, std::span<const std::byte> arguments, std::uint32_t groups,
                      std::span<const Access> accesses, double seconds) {
  order(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, accesses);
  VkCommandBuffer buffer = commands();
  if (std::exchange(bound_, pipeline) != pipeline) vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  if (!arguments.empty()) {
    vkCmdPushConstants(buffer, context_->pipeline_layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                       static_cast<std::uint32_t>(arguments.size()), arguments.data());
  }
  vkCmdDispatch(buffer, groups, 1, 1);
  ++counters_.dispatches;
  count_command(seconds);
}

Region Stream::stash(std::span<const std::byte> arguments) {
  commands();
  Batch& batch = *recording_;
  if (!batch.arguments || batch.argument_bytes + arguments.size() > batch.arguments->size()) {
    auto fresh =
        std::make_shared<Allocation>(*context_, std::max(kArgumentBlockBytes, arguments.size()), MemoryUse::arguments);
    batch.retained.push_back(std::exchange(batch.arguments, std::move(fresh)));
    batch.argument_bytes = 0;
  }
  const std::uint64_t offset = batch.argument_bytes;
  batch.arguments->write(arguments.data(), arguments.size(), offset);
  batch.argument_bytes += round_up<std::uint64_t>(arguments.size(), 16);
  return {.allocation = batch.arguments.get(), .offset = offset};
}

void Stream::copy(Region target, Region source, std::uint64_t bytes) {
  order(VK_PIPELINE_STAGE_TRANSFER_BIT, std::array{access(source, bytes, false), access(target, bytes, true)});
  const VkBufferCopy range{.srcOffset = source.offset, .dstOffset = target.offset, .size = bytes};
  vkCmdCopyBuffer(commands(), source.allocation->buffer(), target.allocation->buffer(), 1, &range);
  count_command(context_->info().estimate_seconds(0, 2 * static_cast<double>(bytes)));
}

void Stream::fill(Region target, std::uint64_t bytes, std::uint32_t word) {
  order(VK_PIPELINE_STAGE_TRANSFER_BIT, std::array{access(target, bytes, true)});
  vkCmdFillBuffer(commands(), target.allocation->buffer(), target.offset, bytes, word);
  count_command(context_->info().estimate_seconds(0, static_cast<double>(bytes)));
}

void Stream::fence() {
  barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  hazards_.clear();
}

void Stream::timestamp(Timestamps& timestamps) {
  fence();
  timestamps.write_next(commands());
}

void Stream::retain(std::shared_ptr<const void> object, std::uint64_t bytes) {
  commands();
  recording_->staging_bytes += bytes;
  recording_->retained.push_back(std::move(object));
  if (recording_->staging_bytes >= kBatchStagingBytes) submit();
}

Stream::Ticket Stream::finished_ticket() const {
  Ticket finished = 0;
  check(vkGetSemaphoreCounterValue(context_->device(), timeline_.get(), &finished), "vkGetSemaphoreCounterValue");
  return finished;
}

void Stream::order(VkPipelineStageFlags stage, std::span<const Access> accesses) {
  // A barrier names only the stages on its two sides, which is the cheap kind, so a change of stage always needs one.
  const bool forced = stage != stage_ || options_.always_barrier;
  if (forced) hazards_.clear();
  if (hazards_.add(accesses) || forced) barrier(stage);
}

void Stream::barrier(VkPipelineStageFlags next_stage) {
  memory_barrier(commands(), stage_, next_stage, accesses_of(next_stage));
  stage_ = next_stage;
  ++counters_.barriers;
}

/// After a command of so many seconds.
bool Stream::should_submit(double seconds) const {
  if (batch_seconds_ >= kMaxSubmitSeconds / 2) return true;
  if (!options_.submit_early) return false;
  if (batch_commands_ >= growth_ * kFirstBatchCommands || batch_seconds_ >= growth_ * kFirstBatchSeconds) return true;
  // Where the host is the slower, the GPU must not run out of work while a long batch fills.
  return (batch_commands_ % kIdleCheckCommands == 0 || seconds >= kFirstBatchSeconds) &&
         finished_ticket() + 1 >= last_ticket_;
}

void Stream::count_command(double seconds) {
  ++batch_commands_;
  batch_seconds_ += seconds;
  if (!should_submit(seconds)) return;
  submit();
  growth_ = std::min(2 * growth_, kMaxGrowth);
}

VkCommandBuffer Stream::commands() {
  if (!recording_) begin_batch();
  return recording_->commands;
}

void Stream::retire_finished_batches() {
  if (in_flight_.size() >= kMaxBatchesInFlight) wait(in_flight_.front()->ticket);
  const Ticket finished = finished_ticket();
  for (; !in_flight_.empty() && in_flight_.front()->ticket <= finished; in_flight_.pop_front()) {
    Batch& batch = *in_flight_.front();
    check(vkResetCommandPool(context_->device(), batch.pool.get(), 0), "vkResetCommandPool");
    batch.retained.clear();
    batch.staging_bytes = 0;
    batch.argument_bytes = 0;
    spare_.push_back(std::move(in_flight_.front()));
  }
}

void Stream::begin_batch() {
  if (spare_.empty() || in_flight_.size() > 2) retire_finished_batches();
  VkDevice device = context_->device();
  if (spare_.empty()) {
    auto batch = std::make_unique<Batch>(Batch{.pool = decltype(Batch::pool)(device)});
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = context_->physical().queue_family()};
    check(vkCreateCommandPool(device, &pool, nullptr, batch->pool.put()), "vkCreateCommandPool");
    const VkCommandBufferAllocateInfo buffer{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = batch->pool.get(),
                                             .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(device, &buffer, &batch->commands), "vkAllocateCommandBuffers");
    spare_.push_back(std::move(batch));
  }
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(vkBeginCommandBuffer(spare_.back()->commands, &begin), "vkBeginCommandBuffer");
  recording_ = std::move(spare_.back());
  spare_.pop_back();
}

Stream::Ticket Stream::submit() {
  if (!recording_) return last_ticket_;
  std::unique_ptr<Batch> batch = std::move(recording_);
  bound_ = VK_NULL_HANDLE;
  batch_commands_ = 0;
  batch_seconds_ = 0;
  batch->ticket = last_ticket_ + 1;
  memory_barrier(batch->commands, VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                 VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  check(vkEndCommandBuffer(batch->commands), "vkEndCommandBuffer");
  const VkTimelineSemaphoreSubmitInfo signal{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             .signalSemaphoreValueCount = 1,
                                             .pSignalSemaphoreValues = &batch->ticket};
  VkSemaphore timeline = timeline_.get();
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &signal,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &batch->commands,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &timeline};
  check(vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
  ++counters_.submits;
  in_flight_.push_back(std::move(batch));
  return ++last_ticket_;
}

Stream::Ticket Stream::submit_to_wait() {
  growth_ = 1;
  return submit();
}

void Stream::wait(Ticket ticket) const {
  VkSemaphore timeline = timeline_.get();
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &timeline,
                                 .pValues = &ticket};
  check(vkWaitSemaphores(context_->device(), &info, std::numeric_limits<std::uint64_t>::max()), "vkWaitSemaphores");
}

}  // namespace vktune

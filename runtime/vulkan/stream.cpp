#include "runtime/vulkan/stream.hpp"

#include <algorithm>
#include <array>

#include "runtime/vulkan/check.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

// After a wait the first batch is small, so that the GPU starts at once. Batches then double, which spreads the cost
// of a submit over many commands.
constexpr int kFirstBatchCommands = 8;
constexpr double kFirstBatchSeconds = 2e-3;
constexpr int kMaxGrowth = 64;

// What a batch must hold to go early to an idle GPU. Estimates are some ten times the true seconds.
constexpr int kIdleCheckCommands = 32;
constexpr double kIdleCheckSeconds = 3e-4;
constexpr std::chrono::microseconds kLeastSubmitGap(200);  // or submits would be much of a fast host's time

// These two bound how far the host runs ahead, and the memory that it holds meanwhile.
constexpr std::size_t kMaxBatchesInFlight = 16;
constexpr std::uint64_t kBatchStagingBytes = 16 * kMiB;

Access access(Region region, std::uint64_t bytes, bool is_write) {
  return {.begin = region.address(), .end = region.address() + bytes, .is_write = is_write};
}

VkSemaphoreWaitInfo wait_info(const VkSemaphore& timeline, const Stream::Ticket& ticket) {
  return {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
          .semaphoreCount = 1,
          .pSemaphores = &timeline,
          .pValues = &ticket};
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
  // Other streams may keep the queue busy, and need it meanwhile.
  VkSemaphore timeline = timeline_.get();
  const VkSemaphoreWaitInfo info = wait_info(timeline, last_ticket_);
  if (!is_ticket_held_ && vkWaitSemaphores(context_->device(), &info, UINT64_MAX) == VK_SUCCESS) return;
  const auto turn = context_->lock_queue();
  vkQueueWaitIdle(queue_);
}

void Stream::dispatch(VkPipeline pipeline, std::span<const std::byte> arguments, std::uint32_t groups,
                      std::span<const Access> accesses, double seconds) {
  order(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, accesses);
  commands().dispatch(pipeline, arguments, groups);
  ++counters_.dispatches;
  count_command(seconds);
}

void Stream::replay(const std::shared_ptr<const Recording>& recording) {
  fence();
  for (const Recording::Piece& piece : recording->pieces()) {
    retain(recording, 0);
    commands().execute(piece.commands);
    counters_.dispatches += piece.dispatches;
    // It counts as a command for each of its dispatches, so that a batch holds no more than usual.
    batch_commands_ += static_cast<int>(piece.dispatches) - 1;
    count_command(piece.seconds);
  }
  is_fence_due_ = true;
}

void Stream::copy(Region target, Region source, std::uint64_t bytes) {
  order(VK_PIPELINE_STAGE_TRANSFER_BIT, std::array{access(source, bytes, false), access(target, bytes, true)});
  const VkBufferCopy range{.srcOffset = source.offset, .dstOffset = target.offset, .size = bytes};
  vkCmdCopyBuffer(commands().handle(), source.allocation->buffer(), target.allocation->buffer(), 1, &range);
  count_command(context_->info().estimate_seconds(0, 2 * static_cast<double>(bytes)));
}

void Stream::fill(Region target, std::uint64_t bytes, std::uint32_t word) {
  order(VK_PIPELINE_STAGE_TRANSFER_BIT, std::array{access(target, bytes, true)});
  vkCmdFillBuffer(commands().handle(), target.allocation->buffer(), target.offset, bytes, word);
  count_command(context_->info().estimate_seconds(0, static_cast<double>(bytes)));
}

void Stream::fence() {
  barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  hazards_.clear();
}

void Stream::timestamp(Timestamps& timestamps) {
  fence();
  timestamps.write_next(commands().handle());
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
  const bool forced = stage != stage_ || is_fence_due_ || options_.always_barrier;
  if (forced) hazards_.clear();
  if (hazards_.add(accesses) || forced) barrier(stage);
}

void Stream::barrier(VkPipelineStageFlags next_stage) {
  commands().barrier(stage_, next_stage);
  is_fence_due_ = false;
  stage_ = next_stage;
  ++counters_.barriers;
}

/// After a command of so many seconds.
bool Stream::should_submit(double seconds) const {
  if (batch_seconds_ >= kMaxSubmitSeconds / 2) return true;
  if (!options_.submit_early) return false;
  if (batch_commands_ >= growth_ * kFirstBatchCommands || batch_seconds_ >= growth_ * kFirstBatchSeconds) return true;
  // Where the host is the slower, the GPU must not run out of work while a long batch fills.
  // A CPU driver gains nothing from an early start, as it works on the host's cores.
  const bool is_weighty = batch_seconds_ >= kIdleCheckSeconds && context_->info().kind != DeviceKind::cpu;
  const bool has_enough = is_weighty || batch_commands_ % kIdleCheckCommands == 0;
  const bool is_due = seconds >= kFirstBatchSeconds || (has_enough && Clock::now() - submitted_at_ >= kLeastSubmitGap);
  return is_due && finished_ticket() + 1 >= last_ticket_;
}

void Stream::count_command(double seconds) {
  ++batch_commands_;
  batch_seconds_ += seconds;
  if (!should_submit(seconds)) return;
  submit();
  growth_ = std::min(2 * growth_, kMaxGrowth);
}

CommandBuffer& Stream::commands() {
  if (!recording_) begin_batch();
  return recording_->commands;
}

void Stream::retire_finished_batches() {
  const Ticket finished = finished_ticket();
  for (; !in_flight_.empty() && in_flight_.front()->ticket <= finished; in_flight_.pop_front()) {
    Batch& batch = *in_flight_.front();
    batch.commands.reset();
    batch.retained.clear();
    batch.staging_bytes = 0;
    spare_.push_back(std::move(in_flight_.front()));
  }
  find_excess();
}

void Stream::find_excess() {
  const bool is_full = !is_ticket_held_ && in_flight_.size() >= kMaxBatchesInFlight;
  excess_ticket_.store(is_full ? in_flight_[in_flight_.size() - kMaxBatchesInFlight]->ticket : 0,
                       std::memory_order_relaxed);
}

void Stream::begin_batch() {
  if (spare_.empty() || in_flight_.size() > 2) retire_finished_batches();
  if (spare_.empty())
    spare_.push_back(std::make_unique<Batch>(Batch{.commands = {*context_, VK_COMMAND_BUFFER_LEVEL_PRIMARY}}));
  spare_.back()->commands.begin();
  recording_ = std::move(spare_.back());
  spare_.pop_back();
}

Stream::Ticket Stream::submit() {
  if (!recording_) return last_ticket_;
  std::unique_ptr<Batch> batch = std::move(recording_);
  batch_commands_ = 0;
  batch_seconds_ = 0;
  batch->ticket = last_ticket_ + 1;
  batch->commands.barrier(VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                          VK_PIPELINE_STAGE_HOST_BIT);
  batch->commands.end();
  VkCommandBuffer handle = batch->commands.handle();
  const std::uint32_t signals = is_ticket_held_ ? 0 : 1;
  const VkTimelineSemaphoreSubmitInfo signal{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             .signalSemaphoreValueCount = signals,
                                             .pSignalSemaphoreValues = &batch->ticket};
  VkSemaphore timeline = timeline_.get();
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &signal,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &handle,
                          .signalSemaphoreCount = signals,
                          .pSignalSemaphores = &timeline};
  const auto turn = context_->lock_queue();
  check(vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
  ++counters_.submits;
  submitted_at_ = Clock::now();
  in_flight_.push_back(std::move(batch));
  find_excess();
  return last_ticket_ += signals;
}

void Stream::hold_ticket() {
  submit();
  is_ticket_held_ = true;
}

void Stream::release_ticket() {
  is_ticket_held_ = false;
  commands();  // even an empty batch signals
  submit();
}

Stream::Ticket Stream::submit_to_wait() {
  growth_ = 1;
  return submit();
}

void Stream::drain() {
  wait(submit_to_wait(), std::chrono::nanoseconds::max());
  retire_finished_batches();
}

bool Stream::wait(Ticket ticket, std::chrono::nanoseconds limit) const {
  VkSemaphore timeline = timeline_.get();
  const VkSemaphoreWaitInfo info = wait_info(timeline, ticket);
  const VkResult result = vkWaitSemaphores(context_->device(), &info, static_cast<std::uint64_t>(limit.count()));
  check(result, "vkWaitSemaphores");
  return result != VK_TIMEOUT;
}

}  // namespace vktune

#pragma once

#include <vulkan/vulkan.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "runtime/vulkan/commands.hpp"
#include "runtime/vulkan/recording.hpp"
#include "runtime/vulkan/timestamps.hpp"
#include "support/clock.hpp"

namespace vktune {

struct StreamOptions {
  bool always_barrier = false;  // to tell a missing barrier from other faults
  bool submit_early = true;     // off for timing, where a submit inside a sample could leave the GPU idle
};

struct StreamCounters {
  std::uint64_t dispatches = 0;
  std::uint64_t barriers = 0;
  std::uint64_t submits = 0;
};

/// Commands that take effect in order. It owns the command buffers, and is not thread-safe, but for
/// `wait`, `finished_ticket` and `excess_ticket`.
class Stream final : public DispatchSink {
 public:
  /// Names a submit.
  using Ticket = std::uint64_t;

  Stream(const Context& context, StreamOptions options);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  void dispatch(VkPipeline pipeline, std::span<const std::byte> arguments, std::uint32_t groups,
                std::span<const Access> accesses, double seconds) override;
  Region stash(std::span<const std::byte> arguments) override { return commands().stash(arguments); }

  /// After all earlier commands, and before all later ones.
  void replay(const std::shared_ptr<const Recording>& recording);

  void copy(Region target, Region source, std::uint64_t bytes);
  void fill(Region target, std::uint64_t bytes, std::uint32_t word);

  /// Holds the next dispatch until all earlier commands have finished.
  void fence();

  /// After all earlier commands, and before all later ones.
  void timestamp(Timestamps& timestamps);

  /// Keeps an object until the batch that is being recorded has run. Its bytes of staging memory count toward a limit.
  void retain(std::shared_ptr<const void> object, std::uint64_t bytes);

  /// The submit that holds, or will hold, the last command.
  Ticket current_ticket() const { return last_ticket_ + (recording_ || is_ticket_held_ ? 1 : 0); }
  Ticket finished_ticket() const;

  /// What a batch has written is visible to the host once it has finished.
  Ticket submit();

  /// As `submit`, for a caller who will wait: the GPU is about to run dry, so the next batches start small.
  Ticket submit_to_wait();

  /// All commands between these two share a ticket, whatever submits they take, so that it can name those yet to come.
  /// Nothing may wait for it in between.
  void hold_ticket();
  void release_ticket();

  /// Returns whether it has finished.
  bool wait(Ticket ticket, std::chrono::nanoseconds limit) const;

  /// What to wait for, so that the host does not run too far ahead; 0 if there is room.
  Ticket excess_ticket() const { return excess_ticket_.load(std::memory_order_relaxed); }

  /// Waits for all commands, and frees what they retained.
  void drain();

  /// Starting a batch does this when it must. A caller with time to spare can do it sooner.
  void retire_finished_batches();

  const StreamOptions& options() const { return options_; }
  const StreamCounters& counters() const { return counters_; }

 private:
  struct Batch {
    CommandBuffer commands;
    Ticket ticket = 0;
    std::vector<std::shared_ptr<const void>> retained{};
    std::uint64_t staging_bytes = 0;
  };

  CommandBuffer& commands();
  void begin_batch();
  void find_excess();
  void order(VkPipelineStageFlags stage, std::span<const Access> accesses);
  void barrier(VkPipelineStageFlags next_stage);
  bool should_submit(double seconds) const;
  void count_command(double seconds);

  const Context* context_;
  StreamOptions options_;
  VkQueue queue_ = VK_NULL_HANDLE;
  Handle<VkSemaphore, vkDestroySemaphore> timeline_;
  Ticket last_ticket_ = 0;
  bool is_ticket_held_ = false;
  std::atomic<Ticket> excess_ticket_ = 0;
  std::unique_ptr<Batch> recording_;
  std::deque<std::unique_ptr<Batch>> in_flight_;
  std::vector<std::unique_ptr<Batch>> spare_;

  HazardTracker hazards_;
  VkPipelineStageFlags stage_ = VK_PIPELINE_STAGE_TRANSFER_BIT;  // of the commands since the last barrier
  bool is_fence_due_ = false;                                    // the tracker has not seen the accesses of a replay
  int batch_commands_ = 0;
  double batch_seconds_ = 0;
  Clock::time_point submitted_at_;
  int growth_ = 1;  // the size of a batch, in multiples of the smallest
  StreamCounters counters_;
};

}  // namespace vktune

#pragma once

#include <cstdint>
#include <vector>

#include "runtime/vulkan/commands.hpp"

namespace vktune {

/// Dispatches that a stream can run any number of times, on the same addresses. Their pipelines must outlive it.
class Recording final : public DispatchSink {
 public:
  /// Short enough for one submit.
  struct Piece {
    CommandBuffer commands;
    double seconds = 0;
    std::uint64_t dispatches = 0;
  };

  Recording(const Context& context, bool always_barrier) : context_(&context), always_barrier_(always_barrier) {}

  void dispatch(VkPipeline pipeline, std::span<const std::byte> arguments, std::uint32_t groups,
                std::span<const Access> accesses, double seconds) override;
  Region stash(std::span<const std::byte> arguments) override { return open_piece().commands.stash(arguments); }

  /// Must come between the last dispatch and the first run.
  void finish();

  const std::vector<Piece>& pieces() const { return pieces_; }

 private:
  Piece& open_piece();

  const Context* context_;
  bool always_barrier_;
  bool is_open_ = false;
  HazardTracker hazards_;
  std::vector<Piece> pieces_;
};

}  // namespace vktune

#include "runtime/vulkan/recording.hpp"

namespace vktune {

Recording::Piece& Recording::open_piece() {
  if (!is_open_) {
    pieces_.push_back({.commands = CommandBuffer(*context_, VK_COMMAND_BUFFER_LEVEL_SECONDARY)});
    pieces_.back().commands.begin();
    is_open_ = true;
  }
  return pieces_.back();
}

void Recording::dispatch(VkPipeline pipeline, std::span<const std::byte> arguments, std::uint32_t groups,
                         std::span<const Access> accesses, double seconds) {
  Piece& piece = open_piece();
  if (hazards_.add(accesses) || always_barrier_)
    piece.commands.barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  piece.commands.dispatch(pipeline, arguments, groups);
  ++piece.dispatches;
  piece.seconds += seconds;
  if (piece.seconds >= kMaxSubmitSeconds / 2) finish();
}

void Recording::finish() {
  if (std::exchange(is_open_, false)) pieces_.back().commands.end();
}

}  // namespace vktune

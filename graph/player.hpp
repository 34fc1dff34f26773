#pragma once

#include <cstdint>
#include <list>
#include <variant>
#include <vector>

#include "graph/kernels.hpp"
#include "vktune/fill.hpp"

namespace vktune::graph {

using Draws = std::span<const Draw>;

/// Queues sealed kernels. The second time that a run has the same addresses, it records their commands, and from then
/// on it replays them. It is not thread-safe.
class Player {
 public:
  /// Compiles the kernels. Throws InputError.
  Player(Dispatcher& dispatcher, KernelList list, std::size_t draws);

  /// Each input's span starts at its first element.
  void run(std::span<const Span> inputs, std::span<const Span> outputs, Draws draws);

  const std::vector<Kernel>& kernels() const { return list_.kernels; }
  std::uint64_t scratch_bytes() const;
  std::uint64_t replays() const { return replays_; }

 private:
  /// Recorded commands, or a kernel that cannot be recorded: one that takes a draw, or memory of its own.
  using Piece = std::variant<std::shared_ptr<const Replay>, std::size_t>;

  struct Script {
    std::vector<std::uint64_t> addresses;
    std::vector<Piece> pieces{};  // empty until it has been recorded
  };

  void rehearse(Draws draws);
  /// Sets the spans, and returns their addresses.
  std::vector<std::uint64_t> place_buffers(std::span<const Span> inputs, std::span<const Span> outputs,
                                           const std::vector<Buffer>& slots);
  /// Gives a kernel's operation the spans and the draws of this run, and adds its launches.
  void gather(Submission& submission, std::size_t kernel, Draws draws);
  void queue(std::size_t kernel, Span workspace, Draws draws);
  std::vector<Piece> record(Span workspace, Draws draws);

  Dispatcher* dispatcher_;
  KernelList list_;
  std::vector<Description> descriptions_;  // of the kernels
  std::vector<std::uint64_t> slots_;
  std::vector<Buffer> constants_;
  std::vector<Span> spans_;  // of the buffers, in this run
  std::uint64_t workspace_bytes_ = 0;
  std::uint64_t generation_ = 0;
  std::list<Script> scripts_;  // the latest first
  std::uint64_t replays_ = 0;
};

}  // namespace vktune::graph

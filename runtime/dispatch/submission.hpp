#pragma once

#include <array>
#include <functional>
#include <memory>
#include <memory_resource>
#include <vector>

#include "generator/view.hpp"
#include "runtime/dispatch/dispatcher.hpp"
#include "vktune/fill.hpp"

namespace vktune {

inline bool overlap(Span one, Span other) {
  return std::max(one.address(), other.address()) <
         std::min(one.address() + one.size(), other.address() + other.size());
}

/// Whether each element of one is the same element of the other.
bool is_same_view(const Tensor& one, const Tensor& other);

/// Whether two tensors whose spans overlap must have an element in common. Interleaved ones need not.
bool surely_collide(const Tensor& one, const Tensor& other);

/// A scalar that follows from a draw. Each replay of a capture finds it anew.
struct DrawnScalar {
  std::size_t index = 0;
  Draw draw{};
  Scalar (*derive)(const Draw&) = nullptr;
};

/// The launches of one call. All are checked and planned before the first is queued, so an error changes nothing.
class Submission {
 public:
  struct Launch {
    std::shared_ptr<const Executable> executable;
    std::pmr::vector<Span> spans;
    std::pmr::vector<Scalar> scalars;
    std::vector<DrawnScalar> drawn{};
  };

  explicit Submission(Dispatcher& dispatcher) : dispatcher_(&dispatcher) {}

  Dispatcher& dispatcher() const { return *dispatcher_; }

  /// What the plans of the operations that are added must keep to.
  std::uint64_t most_workspace_bytes() const { return most_workspace_bytes_; }

  /// For what lives no longer than this. A usual call then takes nothing from the heap.
  std::pmr::memory_resource* memory() { return &memory_; }

  /// The bytes of a tensor that an operand covers. Throws InputError if they leave its span or it is another device's.
  Span span_of(const Tensor& tensor, const Operand& operand) const;

  /// Memory for a dense view, which lasts until the launches are queued.
  Tensor temporary(const View& view);

  /// A launch with empty spans and the default scalars, for the caller to fill.
  Launch& add(std::shared_ptr<const Executable> executable);

  /// If this workspace is too small, it takes one from the pool. A capture records the launches instead.
  void queue(Span workspace = {}) const;

  /// Calls `add` on a new submission, and queues that. If the pool has no room for the workspace, it calls `add` again,
  /// for plans that need less. Throws OutOfMemoryError if none fits, and then has queued nothing.
  static void add_and_queue(Dispatcher& dispatcher, const std::function<void(Submission&)>& add, Span workspace = {});

  /// The most that a launch needs.
  std::uint64_t workspace_bytes() const;

  /// Adds the launches to a replay instead. Returns false, and adds none, if they need memory beside the workspace, or
  /// are still being built.
  bool add_to(Replay& replay, Span workspace) const;

 private:
  bool add_with_less_workspace(const std::function<void(Submission&)>& add);
  Buffer allocate_beyond(Span workspace) const;
  void queue_on(Span workspace) const;

  Dispatcher* dispatcher_;
  std::uint64_t most_workspace_bytes_ = UINT64_MAX;
  std::array<std::byte, 4096> storage_;
  std::pmr::monotonic_buffer_resource memory_{storage_.data(), storage_.size()};
  std::pmr::vector<Launch> launches_{&memory_};
  std::vector<Buffer> temporaries_;
};

}  // namespace vktune

#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/dispatch/executable.hpp"
#include "runtime/vulkan/stream.hpp"

namespace vktune {

/// The commands from the first launch whose pipelines are still compiling. They go to the stream in order, as those
/// become ready. Only `is_full` and `has_failed` are thread-safe.
///
/// After a launch that could not be built, no other runs until the failure has been taken. They would read what it
/// never wrote, perhaps as positions.
class Backlog {
 public:
  Backlog(const Context& context, Stream& stream) : context_(&context), stream_(&stream) {}

  bool empty() const { return entries_.empty(); }
  bool is_full() const { return is_full_.load(std::memory_order_relaxed); }
  bool has_failed() const { return has_failed_.load(std::memory_order_relaxed); }

  /// Whether a launch must be added here, and not be recorded at once.
  bool must_take(const Executable& executable) const { return !empty() || executable.is_promise() || has_failed(); }

  /// As `Executable::record`. Once its turn has come, the result says why it did not run, or is empty.
  std::shared_ptr<const std::string> add(const Executable& executable, std::span<const std::uint64_t> addresses,
                                         std::span<const Scalar> scalars);

  /// Calls it now, or after all that waits. Until then, it holds so many bytes of staging memory.
  template <typename Command>
  void in_turn(Command&& command, std::uint64_t staging_bytes = 0) {
    empty() ? command() : append({.command = std::forward<Command>(command)}, staging_bytes);
  }

  /// Submits what is ready.
  void play();

  /// What the first entry waits for. There must be one.
  Executable::Future awaited() const { return entries_.front().executable->future(); }

  /// Returns whether there was one. Launches then run again.
  bool take_failure();

 private:
  /// A launch, or another command.
  struct Entry {
    std::shared_ptr<const Executable> executable{};
    std::vector<std::uint64_t> addresses{};
    std::vector<Scalar> scalars{};
    std::shared_ptr<std::string> failure{};
    std::function<void()> command{};
  };

  void append(Entry entry, std::uint64_t staging_bytes);
  bool is_ready(const Entry& entry) const;
  void launch(Entry& entry);
  std::uint64_t spare_workspace(std::uint64_t bytes);

  const Context* context_;
  Stream* stream_;
  std::deque<Entry> entries_;
  std::size_t commands_ = 0;  // these two since it was last empty, as the stream frees nothing until then
  std::uint64_t staging_bytes_ = 0;
  std::atomic<bool> is_full_ = false;
  std::atomic<bool> has_failed_ = false;
  std::string failure_;
  std::shared_ptr<const Allocation> spare_workspace_;
  Executable::Scratch scratch_;
};

}  // namespace vktune

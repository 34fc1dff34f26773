#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "generator/view.hpp"
#include "runtime/dispatch/dispatcher.hpp"

namespace vktune {

/// An operation's argument, which may be absent.
struct NamedTensor {
  const Tensor* tensor = nullptr;
  const char* name = "";  // as the caller knows it

  /// Throws InputError, with the name.
  View view(bool is_written) const;

  operator const Tensor&() const { return *tensor; }
};

inline const Tensor* given(const std::optional<Tensor>& tensor) {
  return tensor ? &*tensor : nullptr;
}

/// Packs a CallKey.
class KeyWriter {
 public:
  KeyWriter(CallKind kind, std::string_view name);

  void add(std::int64_t word) { words_.push_back(word); }
  void add(const Sizes& sizes);

  /// Its dtype and alignment.
  void add_start(const Tensor& tensor);

  /// Those, and its shape and strides.
  void add(const Tensor& tensor);
  void add(const NamedTensor& argument);

  CallKey key() const { return words_; }

 private:
  std::vector<std::int64_t> words_;
};

bool overlap(Span one, Span other);

/// Whether each element of one is the same element of the other.
bool is_same_view(const Tensor& one, const Tensor& other);

/// Whether two tensors whose spans overlap must have an element in common. Interleaved ones need not.
bool surely_collide(const Tensor& one, const Tensor& other);

/// The launches of one call. All are checked and compiled before the first is queued, so an error changes nothing.
class Submission {
 public:
  explicit Submission(Dispatcher& dispatcher) : dispatcher_(&dispatcher) {}

  Dispatcher& dispatcher() const { return *dispatcher_; }

  /// The bytes of a tensor that an operand covers. Throws InputError if they leave its span or it is another device's.
  Span span_of(const Tensor& tensor, const Operand& operand) const;

  /// The same for each argument that is there.
  std::vector<Span> spans_of(std::span<const NamedTensor> arguments, std::span<const Operand> operands) const;

  /// Memory for a dense view, which lasts until the launches are queued.
  Tensor temporary(const View& view);

  void add(std::shared_ptr<const Executable> executable, std::vector<Span> spans, std::vector<Scalar> scalars);

  /// A launch that needs more than this workspace takes one from the pool.
  void queue(Span workspace = {}) const;

  /// The most that a launch needs.
  std::uint64_t workspace_bytes() const;

  /// Adds the launches to a replay instead. Returns false, and adds none, if they need memory beside the workspace.
  bool add_to(Replay& replay, Span workspace) const;

 private:
  struct Launch {
    std::shared_ptr<const Executable> executable;
    std::vector<Span> spans;
    std::vector<Scalar> scalars;
  };

  Dispatcher* dispatcher_;
  std::vector<Launch> launches_;
  std::vector<Buffer> temporaries_;
};

}  // namespace vktune

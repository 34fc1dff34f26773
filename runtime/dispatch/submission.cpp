#include "runtime/dispatch/submission.hpp"

#include <algorithm>

#include "runtime/dispatch/tape.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune {

bool is_same_view(const Tensor& one, const Tensor& other) {
  if (first_address(one) != first_address(other) || size_of(one.dtype) != size_of(other.dtype)) return false;
  return (one.shape == other.shape && one.strides == other.strides) || View::of(one).has_layout_of(View::of(other));
}

bool surely_collide(const Tensor& one, const Tensor& other) {
  return first_address(one) == first_address(other) || (View::of(one).is_dense() && View::of(other).is_dense());
}

Span Submission::span_of(const Tensor& tensor, const Operand& operand) const {
  if (operand.bytes == 0) return {};
  const std::int64_t offset =
      checked_product({tensor.offset, static_cast<std::int64_t>(size_of(tensor.dtype))}).value_or(-1);
  if (std::cmp_less(offset, operand.origin)) {
    fail<InputError>("with the offset {}, it starts outside its span of {} bytes", tensor.offset, tensor.data.size());
  }
  const std::uint64_t first = static_cast<std::uint64_t>(offset) - operand.origin;
  dispatcher_->engine().check_span(tensor.data, first + operand.bytes, "it");
  return tensor.data.subspan(first, operand.bytes);
}

Tensor Submission::temporary(const View& view) {
  const Buffer& buffer = temporaries_.emplace_back(dispatcher_->engine().allocate(view.operand({}, true).bytes));
  return {.data = buffer, .dtype = view.dtype, .shape = view.shape, .strides = view.strides};
}

Submission::Launch& Submission::add(std::shared_ptr<const Executable> executable) {
  const std::vector<Scalar>& defaults = executable->default_scalars();
  std::pmr::vector<Span> spans(executable->operands().size(), &memory_);
  launches_.push_back({std::move(executable), std::move(spans), {defaults.begin(), defaults.end(), &memory_}});
  return launches_.back();
}

/// Empty if the workspace is large enough.
Buffer Submission::allocate_beyond(Span workspace) const {
  const std::uint64_t bytes = workspace_bytes();
  return bytes > workspace.size() ? dispatcher_->engine().allocate(bytes) : Buffer();
}

void Submission::queue_on(Span workspace) const {
  Engine& engine = dispatcher_->engine();
  Tape* const tape = engine.tape();
  for (const Launch& launch : launches_) {
    if (tape != nullptr) tape->add(launch, workspace);
    if (tape == nullptr) engine.run(*launch.executable, launch.spans, launch.scalars, workspace);
  }
}

void Submission::queue(Span workspace) const {
  const Buffer own = allocate_beyond(workspace);
  queue_on(own.size() > 0 ? own : workspace);
}

void Submission::add_and_queue(Dispatcher& dispatcher, const std::function<void(Submission&)>& add, Span workspace) {
  Submission submission(dispatcher);
  add(submission);
  Buffer own;
  while (true) {
    try {
      own = submission.allocate_beyond(workspace);
      break;
    } catch (const OutOfMemoryError&) {
      if (!submission.add_with_less_workspace(add)) throw;
    }
  }
  submission.queue_on(own.size() > 0 ? own : workspace);
}

/// The limits follow from the plans alone, so a call that is short of memory again finds its plans cached.
bool Submission::add_with_less_workspace(const std::function<void(Submission&)>& add) {
  const std::uint64_t needed = workspace_bytes();
  most_workspace_bytes_ = needed / 4 * 3;
  launches_.clear();
  temporaries_.clear();
  try {
    add(*this);
  } catch (const OutOfMemoryError&) {
    return false;
  } catch (const InputError&) {
    return false;  // from a kernel that has no other config, as all else was checked the first time
  }
  return workspace_bytes() < needed;
}

std::uint64_t Submission::workspace_bytes() const {
  std::uint64_t most = 0;
  for (const Launch& launch : launches_) most = std::max(most, launch.executable->workspace_bytes());
  return most;
}

bool Submission::add_to(Replay& replay, Span workspace) const {
  if (!temporaries_.empty() || workspace_bytes() > workspace.size()) return false;
  if (std::ranges::any_of(launches_, [](const Launch& each) { return each.executable->is_promise(); })) return false;
  for (const Launch& launch : launches_)
    dispatcher_->engine().add_to_replay(replay, launch.executable, launch.spans, launch.scalars, workspace);
  return true;
}

}  // namespace vktune

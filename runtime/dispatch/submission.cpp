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

void Submission::queue(Span workspace) const {
  Engine& engine = dispatcher_->engine();
  Tape* const tape = engine.tape();
  for (const Launch& launch : launches_) {
    const Span own = launch.executable->workspace_bytes() <= workspace.size() ? workspace : Span();
    if (tape != nullptr) tape->add(launch, own);
    if (tape == nullptr) engine.run(*launch.executable, launch.spans, launch.scalars, own);
  }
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

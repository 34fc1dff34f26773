#include "runtime/dispatch/submission.hpp"

#include <algorithm>
#include <cstring>

#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

std::uint64_t first_address(const Tensor& tensor) {
  return tensor.data.address() + (static_cast<std::uint64_t>(tensor.offset) * size_of(tensor.dtype));
}

}  // namespace

View NamedTensor::view(bool is_written) const {
  return with_context(name, [&] {
    View result = View::of(*tensor);
    if (is_written) result.require_distinct_elements();
    return result;
  });
}

KeyWriter::KeyWriter(CallKind kind, std::string_view name) {
  words_.reserve(64);
  words_ = {static_cast<std::int64_t>(kind), std::ssize(name)};
  words_.resize(3 + (name.size() / sizeof(std::int64_t)));
  std::ranges::copy(std::as_bytes(std::span(name)), std::as_writable_bytes(std::span(words_).subspan(2)).begin());
}

void KeyWriter::add(const Sizes& sizes) {
  add(std::ssize(sizes));
  words_.insert(words_.end(), sizes.begin(), sizes.end());
}

void KeyWriter::add_start(const Tensor& tensor) {
  add((16 * static_cast<std::int64_t>(tensor.dtype)) + static_cast<std::int64_t>(first_address(tensor) % 16));
}

void KeyWriter::add(const Tensor& tensor) {
  add_start(tensor);
  add(tensor.shape);
  add(tensor.strides);
}

void KeyWriter::add(const NamedTensor& argument) {
  if (argument.tensor == nullptr) add(-1);
  if (argument.tensor != nullptr) add(*argument.tensor);
}

bool overlap(Span one, Span other) {
  return std::max(one.address(), other.address()) <
         std::min(one.address() + one.size(), other.address() + other.size());
}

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

std::vector<Span> Submission::spans_of(std::span<const NamedTensor> arguments,
                                       std::span<const Operand> operands) const {
  std::vector<Span> spans(arguments.size());
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (arguments[i].tensor != nullptr)
      spans[i] = with_context(arguments[i].name, [&] { return span_of(arguments[i], operands[i]); });
  }
  return spans;
}

Tensor Submission::temporary(const View& view) {
  const Buffer& buffer = temporaries_.emplace_back(dispatcher_->engine().allocate(view.operand({}, true).bytes));
  return {.data = buffer, .dtype = view.dtype, .shape = view.shape, .strides = view.strides};
}

void Submission::add(std::shared_ptr<const Executable> executable, std::vector<Span> spans,
                     std::vector<Scalar> scalars) {
  launches_.push_back({.executable = std::move(executable), .spans = std::move(spans), .scalars = std::move(scalars)});
}

void Submission::queue(Span workspace) const {
  for (const auto& [executable, spans, scalars] : launches_) {
    dispatcher_->engine().run(*executable, spans, scalars,
                              executable->workspace_bytes() <= workspace.size() ? workspace : Span());
  }
}

std::uint64_t Submission::workspace_bytes() const {
  std::uint64_t most = 0;
  for (const Launch& launch : launches_) most = std::max(most, launch.executable->workspace_bytes());
  return most;
}

bool Submission::add_to(Replay& replay, Span workspace) const {
  if (!temporaries_.empty() || workspace_bytes() > workspace.size()) return false;
  for (const auto& [executable, spans, scalars] : launches_)
    dispatcher_->engine().add_to_replay(replay, executable, spans, scalars, workspace);
  return true;
}

}  // namespace vktune

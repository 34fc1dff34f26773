#include "ops/reduce/reduce.hpp"

#include <algorithm>

#include "ops/pointwise/pointwise.hpp"
#include "ops/reduce/reduce_problem.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

Call call_of(const ReduceLayout& layout) {
  return reduce_call(layout, reduce_problem(layout));
}

KeyWriter key_of(const ReduceRequest& request) {
  KeyWriter key(CallKind::reduce, request.kind);
  key.add((2 * static_cast<std::int64_t>(request.form)) + (request.is_backward ? 1 : 0));
  key.add(request.axes);
  key.add(request.groups);
  for (const NamedTensor& argument : request.arguments) key.add(argument);
  return key;
}

/// The inputs that an output would overwrite before they are read. Writing y over x or dy, element for element, is
/// safe, unless a later pass reads them for the gradients of weight and bias.
std::bitset<kSlots> find_clobbered(const ReduceRequest& request, const std::vector<Span>& spans) {
  const bool reads_again = request.is_backward && (request.arguments[kFirst].tensor != nullptr ||
                                                   request.arguments[kSecond].tensor != nullptr);
  std::bitset<kSlots> clobbered;
  for (std::size_t output = kY; output < kSlots; ++output) {
    for (std::size_t other = 0; other < output; ++other) {
      if (!overlap(spans[output], spans[other])) continue;
      const auto& [written, written_name] = request.arguments.at(output);
      const auto& [tensor, name] = request.arguments.at(other);
      if (other >= kY && surely_collide(*written, *tensor)) fail<InputError>("{} overlaps {}", written_name, name);
      const bool is_in_place = !reads_again && output == kY && other <= kDy && is_same_view(*written, *tensor);
      if (other < kY && !is_in_place) clobbered.set(other);
    }
  }
  return clobbered;
}

/// Runs it on copies of the tensors that do not lie as the kernels need, or that would be overwritten too early.
void add_staged(Submission& submission, const ReduceRequest& request, const CheckedRequest& checked,
                std::bitset<kSlots> clobbered) {
  ReduceRequest staged = request;
  std::array<Tensor, kSlots> copies;
  for (std::size_t i = 0; i < kSlots; ++i) {
    if (!checked.needed.at(i) && !clobbered[i]) continue;
    const View& given = *checked.given.at(i);
    copies.at(i) = submission.temporary(
        checked.needed.at(i).value_or(given.is_dense() ? given : View::dense(given.dtype, given.shape)));
    staged.arguments.at(i).tensor = &copies.at(i);
    if (i < kY || i >= kRunningMean) add_copy(submission, copies.at(i), request.arguments.at(i));
  }
  add_launches(submission, staged);
  for (std::size_t i = kY; i < kSlots; ++i) {
    if (checked.needed.at(i)) add_copy(submission, request.arguments.at(i), copies.at(i));
  }
}

}  // namespace

Call call_of(const ReduceRequest& request) {
  return call_of(check_request(request).layout);
}

void add_launches(Submission& submission, const ReduceRequest& request) {
  const KeyWriter key = key_of(request);
  // Only a call whose tensors lie as the kernels need is ever cached.
  auto executable = submission.dispatcher().cached(key.key());
  if (!executable) {
    const CheckedRequest checked = check_request(request);
    if (std::ranges::any_of(checked.needed, &std::optional<View>::has_value)) {
      std::vector<Operand> operands;
      for (const auto& view : checked.given) operands.push_back(view ? view->operand({}, false) : Operand());
      add_staged(submission, request, checked,
                 find_clobbered(request, submission.spans_of(request.arguments, operands)));
      return;
    }
    executable = submission.dispatcher().executable(key.key(), [&] { return call_of(checked.layout); });
  }
  std::vector<Span> spans = submission.spans_of(request.arguments, executable->operands());
  if (const auto clobbered = find_clobbered(request, spans); clobbered.any()) {
    add_staged(submission, request, check_request(request), clobbered);
    return;
  }
  submission.add(std::move(executable), std::move(spans), {request.parameter, request.momentum});
}

}  // namespace vktune

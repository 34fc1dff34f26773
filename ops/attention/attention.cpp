#include "ops/attention/attention.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <limits>

#include "ops/attention/attention_call.hpp"
#include "ops/pointwise/pointwise.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

using enum AttentionLayout::Slot;
using SlotSet = std::bitset<slots>;

/// A call of either pass. It points into the caller's operation.
struct Request {
  const Attention* options = nullptr;
  std::array<NamedTensor, slots> tensors{};

  bool has(std::size_t slot) const { return tensors.at(slot).tensor != nullptr; }
  const Tensor& at(std::size_t slot) const { return tensors.at(slot); }
  bool is_backward() const { return has(dq); }
  std::size_t first_written() const { return is_backward() ? dq : output; }
};

struct Checked {
  AttentionLayout layout;  // as the kernels will see it
  SlotSet misplaced;       // the tensors that lie otherwise
};

Request request_for(const Attention& operation) {
  return {.options = &operation,
          .tensors = {{{&operation.query, "query"},
                       {&operation.key, "key"},
                       {&operation.value, "value"},
                       {given(operation.mask), "mask"},
                       {&operation.output, "output"},
                       {given(operation.logsumexp), "logsumexp"}}}};
}

Request request_for(const AttentionBackward& operation) {
  if (!operation.forward.logsumexp) fail<InputError>("it needs the logsumexp of the forward pass");
  Request request = request_for(operation.forward);
  request.tensors[grad_output] = {&operation.grad_output, "grad_output"};
  request.tensors[dq] = {&operation.grad_query, "grad_query"};
  request.tensors[dk] = {&operation.grad_key, "grad_key"};
  request.tensors[dv] = {&operation.grad_value, "grad_value"};
  return request;
}

AttentionShape shape_of(const Request& request) {
  const auto sizes = [&](std::size_t slot) -> const Sizes& {
    const Sizes& shape = request.at(slot).shape;
    if (shape.size() != 4 || std::ranges::min(shape) < 0) {
      fail<InputError>("{}: the shape {} is not [batch, heads, length, head size]", request.tensors.at(slot).name,
                       describe(shape));
    }
    return shape;
  };
  const AttentionShape shape{.batch = sizes(query)[0],
                             .heads = sizes(query)[1],
                             .kv_heads = sizes(key)[1],
                             .q_len = sizes(query)[2],
                             .kv_len = sizes(key)[2],
                             .head_dim = sizes(query)[3],
                             .value_dim = sizes(value)[3],
                             .causal = request.options->causal,
                             .is_backward = request.is_backward(),
                             .dtype = request.at(query).dtype};
  shape.check();
  return shape;
}

View broadcast_mask(const View& given, const Sizes& scores) {
  if (!computes_in_f32(given.dtype) && given.dtype != DType::boolean)
    fail<InputError>("it must be bool, f32, f16 or bf16, not {}", to_string(given.dtype));
  View view{.dtype = given.dtype, .shape = scores, .strides = Sizes(scores.size(), 0), .address = given.address};
  for (std::size_t back = 1; back <= given.shape.size(); ++back) {
    const std::size_t axis = given.shape.size() - back;
    if (back > scores.size() || (given.shape[axis] != 1 && given.shape[axis] != scores[scores.size() - back]))
      fail<InputError>("the shape {} does not broadcast to the scores' {}", describe(given.shape), describe(scores));
    if (given.shape[axis] > 1) view.strides[scores.size() - back] = given.strides[axis];
  }
  return view;
}

/// The slot holds its dense view, which stays if the kernels cannot take the given one.
void place(Checked& checked, std::size_t slot, const View& given) {
  std::optional<View>& view = checked.layout.views.at(slot);
  if (slot == mask) {
    view = broadcast_mask(given, checked.layout.shape_of(mask));
    return;
  }
  if (given.shape != view->shape) {
    fail<InputError>("the shape is {}, but with the query's {} and the key's length of {} it must be {}",
                     describe(given.shape), describe(checked.layout.shape_of(query)), checked.layout.shape.kv_len,
                     describe(view->shape));
  }
  if (given.dtype != view->dtype)
    fail<InputError>("the dtype is {}, but must be {}", to_string(given.dtype), to_string(view->dtype));
  if (checked.layout.writes(slot)) given.require_distinct_elements();
  checked.misplaced[slot] = slot == logsumexp ? !given.is_row_major() : given.strides.back() != 1;
  if (!checked.misplaced[slot]) view = given;
}

Checked check(const Request& request) {
  Checked checked{.layout = AttentionLayout::dense(shape_of(request)), .misplaced = {}};
  checked.layout.has_dropout = request.options->dropout.probability > 0;
  for (std::size_t slot = 0; slot < slots; ++slot) {
    if (request.has(slot)) {
      with_context(request.tensors.at(slot).name, [&] { place(checked, slot, View::of(request.at(slot))); });
    } else {
      checked.layout.views.at(slot).reset();
    }
  }
  return checked;
}

KeyWriter key_of(const Request& request) {
  KeyWriter writer(CallKind::attention, {});
  writer.add((request.options->causal ? 1 : 0) + (request.options->dropout.probability > 0 ? 2 : 0));
  for (const NamedTensor& tensor : request.tensors) writer.add(tensor);
  return writer;
}

/// For a call that has no plan yet.
std::vector<Operand> extents_of(const Request& request) {
  std::vector<Operand> operands(slots);
  for (std::size_t slot = 0; slot < slots; ++slot) {
    if (request.has(slot)) operands[slot] = request.tensors.at(slot).view(false).operand({}, false);
  }
  return operands;
}

/// The outputs that may lie over an input.
SlotSet find_aliases(const Request& request, const std::vector<Span>& spans) {
  SlotSet aliases;
  for (std::size_t written = request.first_written(); written < slots; ++written) {
    for (std::size_t other = 0; other < written; ++other) {
      if (!overlap(spans[written], spans[other])) continue;
      if (other < request.first_written()) {
        aliases.set(written);
      } else if (surely_collide(request.at(written), request.at(other))) {
        fail<InputError>("{} overlaps {}", request.tensors.at(written).name, request.tensors.at(other).name);
      }
    }
  }
  return aliases;
}

/// With no scores at all, every query is as if fully masked.
void add_empty(Submission& submission, const Request& request) {
  for (std::size_t slot = request.first_written(); slot < slots; ++slot) {
    if (!request.has(slot)) continue;
    const double filler = slot == logsumexp ? -std::numeric_limits<double>::infinity() : 0;
    add_launches(submission, {.formula = "fill", .outputs = {request.at(slot)}, .scalars = {filler}});
  }
}

void add_request(Submission& submission, const Request& request);

/// Runs it with dense temporaries in place of some tensors.
void add_staged(Submission& submission, const Request& request, SlotSet replaced) {
  Request staged = request;
  std::array<Tensor, slots> copies;
  for (std::size_t slot = 0; slot < slots; ++slot) {
    if (!replaced[slot]) continue;
    const Tensor& given = request.at(slot);
    copies.at(slot) = submission.temporary(View::dense(given.dtype, given.shape));
    staged.tensors.at(slot).tensor = &copies.at(slot);
    if (slot < request.first_written()) add_copy(submission, copies.at(slot), given);
  }
  add_request(submission, staged);
  for (std::size_t slot = request.first_written(); slot < slots; ++slot) {
    if (replaced[slot]) add_copy(submission, request.at(slot), copies.at(slot));
  }
}

void add_request(Submission& submission, const Request& request) {
  const KeyWriter writer = key_of(request);
  // Only a call that the kernels take as it is gets cached.
  auto executable = submission.dispatcher().cached(writer.key());
  const std::optional<Checked> checked = executable ? std::nullopt : std::optional(check(request));
  const double usual_scale = AttentionShape{.head_dim = request.at(query).shape.back()}.usual_scale();
  auto scalars = attention_scalars(request.options->scale.value_or(usual_scale), request.options->dropout);
  std::vector<Span> spans = executable ? submission.spans_of(request.tensors, executable->operands())
                                       : submission.spans_of(request.tensors, extents_of(request));
  const SlotSet replaced = find_aliases(request, spans) | (checked ? checked->misplaced : SlotSet());
  if (spans[query].size() == 0 || spans[key].size() == 0) {
    add_empty(submission, request);
  } else if (replaced.any()) {
    add_staged(submission, request, replaced);
  } else {
    if (checked)
      executable = submission.dispatcher().executable(writer.key(), [&] { return attention_call(checked->layout); });
    submission.add(std::move(executable), std::move(spans), std::move(scalars));
  }
}

}  // namespace

Call call_of(const Attention& operation) {
  return attention_call(check(request_for(operation)).layout);
}

Call call_of(const AttentionBackward& operation) {
  return attention_call(check(request_for(operation)).layout);
}

void add_launches(Submission& submission, const Attention& operation) {
  add_request(submission, request_for(operation));
}

void add_launches(Submission& submission, const AttentionBackward& operation) {
  add_request(submission, request_for(operation));
}

}  // namespace vktune

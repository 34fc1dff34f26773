#include "ops/attention/attention_operation.hpp"

#include <algorithm>
#include <limits>

#include "ops/pointwise/pointwise.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

using enum AttentionLayout::Slot;

AttentionShape shape_of(Placement& placement, bool causal) {
  const auto sizes = [&](const char* operand) -> const Sizes& {
    const Placed& tensor = placement.at(operand);
    if (tensor.view.shape.size() != 4) {
      fail<InputError>("{}: the shape {} is not [batch, heads, length, head size]", tensor.slot.name,
                       describe(tensor.view.shape));
    }
    return tensor.view.shape;
  };
  const AttentionShape shape{.batch = sizes("q")[0],
                             .heads = sizes("q")[1],
                             .kv_heads = sizes("k")[1],
                             .q_len = sizes("q")[2],
                             .kv_len = sizes("k")[2],
                             .head_dim = sizes("q")[3],
                             .value_dim = sizes("v")[3],
                             .causal = causal,
                             .is_backward = placement.find("dq") != nullptr,
                             .dtype = placement.at("q").view.dtype};
  shape.check();
  return shape;
}

/// `layout` still has the dense view of that slot.
View place(const AttentionLayout& layout, std::size_t slot, Placed& given) {
  if (slot == mask) {
    if (!computes_in_f32(given.view.dtype) && given.view.dtype != DType::boolean)
      fail<InputError>("it must be bool, f32, f16 or bf16, not {}", to_string(given.view.dtype));
    return broadcast_to_scores(given.view, layout.shape_of(mask));
  }
  const View& dense = *layout.views.at(slot);
  if (given.view.shape != dense.shape) {
    fail<InputError>("the shape is {}, but with the query's {} and the key's length of {} it must be {}",
                     describe(given.view.shape), describe(layout.shape_of(query)), layout.shape.kv_len,
                     describe(dense.shape));
  }
  if (given.view.dtype != dense.dtype)
    fail<InputError>("the dtype is {}, but must be {}", to_string(given.view.dtype), to_string(dense.dtype));
  return slot == logsumexp || given.view.strides.back() != 1 ? given.require_row_major() : given.view;
}

}  // namespace

AttentionLayout place_attention(Placement& placement, bool causal) {
  AttentionLayout layout = AttentionLayout::dense(shape_of(placement, causal));
  if (layout.shape.is_backward && placement.find("lse") == nullptr)
    fail<InputError>("it needs the logsumexp of the forward pass");
  for (std::size_t slot = 0; slot < slots; ++slot) {
    Placed* const given = placement.find(AttentionLayout::kOperands.at(slot));
    if (given == nullptr) layout.views.at(slot).reset();
    if (given != nullptr)
      layout.views.at(slot) = with_context(given->slot.name, [&] { return place(layout, slot, *given); });
  }
  return layout;
}

View broadcast_to_scores(const View& given, const Sizes& scores) {
  View view{.dtype = given.dtype, .shape = scores, .strides = Sizes(scores.size(), 0), .address = given.address};
  for (std::size_t back = 1; back <= given.shape.size(); ++back) {
    const std::size_t axis = given.shape.size() - back;
    if (back > scores.size() || (given.shape[axis] != 1 && given.shape[axis] != scores[scores.size() - back]))
      fail<InputError>("the shape {} does not broadcast to the scores' {}", describe(given.shape), describe(scores));
    if (given.shape[axis] > 1) view.strides[scores.size() - back] = given.strides[axis];
  }
  return view;
}

void add_attention(Submission& submission, const Operation& operation, const Tensor& queries, const Tensor& keys) {
  if (std::ranges::count(queries.shape, 0) + std::ranges::count(keys.shape, 0) == 0) {
    operation.add_call_to(submission);
    return;
  }
  call_of(operation, submission.dispatcher().engine().info());
  const Description description(operation);
  for (const TensorSlot& slot : description.slots()) {
    if (!slot.is_written() || slot.tensor == nullptr) continue;
    const double filler = std::string_view(slot.operand) == "lse" ? -std::numeric_limits<double>::infinity() : 0;
    Described<Pointwise>({.formula = "fill", .outputs = {*slot.tensor}, .scalars = {filler}}).add_to(submission);
  }
}

}  // namespace vktune

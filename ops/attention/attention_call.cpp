#include "ops/attention/attention_call.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/gemm/gemm_problem.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

using enum AttentionLayout::Slot;

/// A bijection in which each bit of the result depends on all of the argument's.
std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

template <unsigned kShift>
Scalar salt_of(const Draw& draw) {
  const std::uint64_t salt = scramble(scramble(draw.seed + 0x9e3779b97f4a7c15U) + draw.offset);
  return static_cast<std::int64_t>((salt >> kShift) & 0xffffffffU);
}

/// The bytes, up to 16, that every row of every tensor starts on a multiple of.
std::int64_t row_alignment(const AttentionLayout& layout) {
  Sizes offsets;
  for (std::size_t slot = 0; slot < slots; ++slot) {
    const std::optional<View>& view = layout.views.at(slot);
    if (!view || slot == mask || slot == logsumexp) continue;
    offsets.push_back(static_cast<std::int64_t>(view->address % 16));
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (view->shape[axis] > 1)
        offsets.push_back(std::abs(view->strides[axis]) * static_cast<std::int64_t>(size_of(view->dtype)));
    }
  }
  return common_alignment(offsets);
}

/// A step that is never taken is 0, which fits any argument.
Sizes strides_of(const View& view) {
  Sizes strides = view.strides;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (view.shape[axis] <= 1 || view.elements() == 0) strides[axis] = 0;
  }
  return strides;
}

/// Whether all of a row's logits may be huge; see templates/attention/backward.glsl.
bool corrects_rows(const AttentionLayout& layout) {
  const std::optional<View>& given_mask = layout.views[mask];
  return (given_mask && given_mask->dtype != DType::boolean) || (layout.flex && layout.flex->score_mod);
}

/// For each query; see templates/attention/statistics.comp.
std::int64_t statistics_bytes(const AttentionLayout& layout) {
  if (!layout.shape.is_backward) return 0;
  return corrects_rows(layout) ? 16 : 8;
}

/// The call once more, for the rows that came out as NaN; see templates/attention/repair.glsl.
std::shared_ptr<const Call> repair_of(Call call, const AttentionLayout& layout) {
  std::ranges::find(call.variables, "REPAIRS", &Variables::value_type::first)->second = 1;
  const std::int64_t bytes = statistics_bytes(layout) * layout.shape.batch * layout.shape.heads * layout.shape.q_len;
  call.operands.push_back({.name = "given_statistics", .bytes = static_cast<std::uint64_t>(bytes), .is_output = true});
  return std::make_shared<const Call>(std::move(call));
}

}  // namespace

AttentionLayout AttentionLayout::dense(const AttentionShape& shape) {
  AttentionLayout layout{.shape = shape};
  for (std::size_t slot = 0; slot < (shape.is_backward ? slots : grad_output); ++slot) {
    if (slot != mask)
      layout.views.at(slot) = View::dense(slot == logsumexp ? DType::f32 : shape.dtype, layout.shape_of(slot));
  }
  return layout;
}

Sizes AttentionLayout::shape_of(std::size_t slot) const {
  if (slot == logsumexp) return {shape.batch, shape.heads, shape.q_len};
  if (slot == mask) return {shape.batch, shape.heads, shape.q_len, shape.kv_len};
  if (slot == query || slot == dq) return {shape.batch, shape.heads, shape.q_len, shape.head_dim};
  if (slot == output || slot == grad_output) return {shape.batch, shape.heads, shape.q_len, shape.value_dim};
  return {shape.batch, shape.kv_heads, shape.kv_len, slot == key || slot == dk ? shape.head_dim : shape.value_dim};
}

Call attention_call(const AttentionLayout& layout) {
  const AttentionShape& shape = layout.shape;
  const std::optional<View>& given_mask = layout.views[mask];
  Call call{.problem = attention_problem(shape),
            .variables = {{"batch", shape.batch},
                          {"heads", shape.heads},
                          {"kv_heads", shape.kv_heads},
                          {"q_len", shape.q_len},
                          {"kv_len", shape.kv_len},
                          {"GROUP", shape.group()},
                          {"HEAD_DIM", shape.head_dim},
                          {"VALUE_DIM", shape.value_dim},
                          {"CAUSAL", shape.causal},
                          {"BACKWARD", shape.is_backward},
                          {"DTYPE", static_cast<std::int64_t>(shape.dtype)},
                          {"ALIGN", row_alignment(layout)},
                          {"HAS_MASK", given_mask.has_value()},
                          {"MASK_DTYPE", static_cast<std::int64_t>(given_mask ? given_mask->dtype : DType::f32)},
                          {"ADDS_MASK", given_mask && given_mask->dtype != DType::boolean},
                          {"CORRECTS_ROWS", corrects_rows(layout)},
                          {"HAS_LSE", layout.views[logsumexp].has_value()},
                          {"DROPOUT", layout.has_dropout},
                          {"STATISTICS_BYTES", statistics_bytes(layout)},
                          {"REPAIRS", 0}},
            .operands = {},
            .scalars = {}};
  for (std::size_t slot = 0; slot < slots; ++slot) {
    const std::string name = AttentionLayout::kOperands.at(slot);
    const std::optional<View>& view = layout.views.at(slot);
    call.operands.push_back(view ? view->operand(name, layout.writes(slot)) : Operand{.name = name});
    if (view) call.arrays[name + "_strides"] = strides_of(*view);
  }
  declare_flex(call, shape, layout.flex);
  const auto is_wide = [](const Operand& each) {
    return std::cmp_greater(each.elements(), std::numeric_limits<std::int32_t>::max());
  };
  call.variables.emplace_back("WIDE", std::ranges::any_of(call.operands, is_wide));
  declare_types(call, DType::f32);
  declare_choice(call, "precision", Precision::highest, kPrecisionNames);
  Scalars usual{};
  add_attention_scalars(usual, shape.usual_scale(), {});
  call.scalars.assign(usual.named.begin(), usual.named.end());
  if (shape.dtype == DType::f32) call.parts["repair"] = repair_of(call, layout);
  return call;
}

void add_attention_scalars(Scalars& scalars, double scale, const Dropout& dropout) {
  const double probability = dropout.probability;
  if (std::isnan(probability) || probability < 0 || probability > 1)
    fail<InputError>("the dropout probability is {}, but must be from 0 to 1", probability);
  scalars.add("scale", scale);
  const auto add_salt = [&](const char* name, Scalar (*salt)(const Draw&)) {
    if (probability > 0) scalars.add(name, {.seed = dropout.seed, .offset = dropout.offset}, salt);
    if (probability == 0) scalars.add(name, std::int64_t{0});
  };
  add_salt("query_salt", salt_of<0>);
  add_salt("key_salt", salt_of<32>);
  scalars.add("drop_below", static_cast<std::int64_t>(std::min(probability * 0x1p32, 0x1p32 - 1)));
  scalars.add("keep_scale", probability == 1 ? 0.0 : 1 / (1 - probability));
}

}  // namespace vktune

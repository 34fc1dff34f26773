#include "vktune/flex_attention.hpp"

#include <algorithm>

#include "ops/attention/attention_operation.hpp"
#include "ops/registry.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kMostBlockSize = std::int64_t{1} << 30;

void describe_mod(Description& description, const char* name, const AttentionMod& mod, const ModOperands& operands) {
  description.depends_on(mod.formula, mod.inputs.size());
  for (std::size_t i = 0; i < std::min(mod.inputs.size(), operands.size()); ++i)
    description.reads({.name = name, .operand = operands.at(i), .number = static_cast<int>(i)}, mod.inputs[i]);
}

void describe_block_mask(Description& description, const std::optional<BlockMask>& mask) {
  description.depends_on(mask.has_value());
  if (!mask) return;
  description.depends_on(mask->query_block, mask->key_block, mask->full.has_value());
  description.reads({"the counts of partial blocks", "partial_counts"}, mask->partial.counts);
  description.reads({"the indices of partial blocks", "partial_indices"}, mask->partial.indices);
  if (!mask->full) return;
  description.reads({"the counts of full blocks", "full_counts"}, mask->full->counts);
  description.reads({"the indices of full blocks", "full_indices"}, mask->full->indices);
}

std::optional<ModLayout> place_mod(Placement& placement, const AttentionMod& mod, const ModOperands& operands,
                                   const Sizes& scores) {
  if (mod.formula.empty() && mod.inputs.empty()) return std::nullopt;
  if (mod.formula.empty()) fail<InputError>("it has inputs, but no formula");
  if (mod.inputs.size() > operands.size())
    fail<InputError>("it has {} inputs, and the limit is {}", mod.inputs.size(), operands.size());
  ModLayout layout{.formula = Formula(mod.formula), .inputs = {}};
  for (std::size_t i = 0; i < mod.inputs.size(); ++i) {
    const View& view = placement.at(operands.at(i)).view;
    if (view.dtype == DType::f64) fail<InputError>("input {} is f64, but a mod computes on floats in f32", i);
    layout.inputs.push_back(
        with_context(fmt::format("input {}", i), [&] { return broadcast_to_scores(view, scores); }));
  }
  return layout;
}

BlockListLayout place_list(Placement& placement, const std::string& name, Sizes shape) {
  Placed& counts = placement.at(name + "_counts");
  Placed& indices = placement.at(name + "_indices");
  counts.expect(shape, DType::i32);
  shape.push_back(indices.view.shape.empty() ? 1 : indices.view.shape.back());
  indices.expect(shape, DType::i32);
  return {.counts = counts.require_row_major(), .indices = indices.require_row_major()};
}

BlockMaskLayout place_block_mask(Placement& placement, const BlockMask& mask, const AttentionShape& shape) {
  for (const std::int64_t size : {mask.query_block, mask.key_block}) {
    if (size < 1 || size > kMostBlockSize)
      fail<InputError>("the size of a block is {}, but must be from 1 to {}", size, kMostBlockSize);
  }
  Sizes rows = {shape.batch, shape.heads, ceil_div(shape.q_len, mask.query_block)};
  const Sizes& given = mask.partial.counts.shape;
  for (std::size_t axis = 0; axis < 2 && axis < given.size(); ++axis) {
    if (given[axis] == 1) rows[axis] = 1;
  }
  return {.query_block = mask.query_block,
          .key_block = mask.key_block,
          .partial = place_list(placement, "partial", rows),
          .full = mask.full ? std::optional(place_list(placement, "full", rows)) : std::nullopt};
}

}  // namespace

/// What the two passes share.
template <typename Fields>
class FlexPass : public OperationOn<Fields> {  // NOLINT(misc-use-internal-linkage): a base of Described
 public:
  using OperationOn<Fields>::OperationOn;

  Call call(Placement& placement) const override {
    AttentionLayout layout = place_attention(placement, false);
    const Sizes scores = layout.shape_of(AttentionLayout::mask);
    FlexLayout& flex = layout.flex.emplace();
    flex.score_mod =
        with_context("score_mod", [&] { return place_mod(placement, forward().score_mod, kScoreOperands, scores); });
    flex.mask_mod =
        with_context("mask_mod", [&] { return place_mod(placement, forward().mask_mod, kMaskOperands, scores); });
    if (const auto& mask = forward().block_mask) flex.block_mask = place_block_mask(placement, *mask, layout.shape);
    if (Placed* const gradient = placement.find("grad_lse")) {
      gradient->expect(layout.shape_of(AttentionLayout::logsumexp), DType::f32);
      flex.grad_logsumexp = gradient->require_row_major();
    }
    Call call = attention_call(layout);
    const Variables::value_type needs_int64("MODS_NEED_INT64", 1);
    if (!placement.device().features.int64 && std::ranges::count(call.variables, needs_int64) > 0)
      fail<InputError>("the integers of a mod may outgrow 32 bits, and the device lacks int64");
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    scalars.add("scale",
                forward().scale.value_or(AttentionShape{.head_dim = forward().query.shape.back()}.usual_scale()));
  }

  void add_to(Submission& submission) const override {
    add_attention(submission, *this, forward().query, forward().key);
  }

 protected:
  virtual const FlexAttention& forward() const = 0;

  void describe_inputs(Description& description) const {
    description.reads({"query", "q"}, forward().query);
    description.reads({"key", "k"}, forward().key);
    description.reads({"value", "v"}, forward().value);
    describe_mod(description, "score_mod's input", forward().score_mod, kScoreOperands);
    describe_mod(description, "mask_mod's input", forward().mask_mod, kMaskOperands);
    describe_block_mask(description, forward().block_mask);
  }
};

template <>
struct Described<FlexAttention> final : FlexPass<FlexAttention> {
  static constexpr const char* kName = "flex_attention";
  using FlexPass::FlexPass;

  void describe(Description& description) const override {
    describe_inputs(description);
    description.writes({"output", "o"}, op().output);
    description.writes({"logsumexp", "lse"}, op().logsumexp);
  }

 protected:
  const FlexAttention& forward() const override { return op(); }
};

template <>
struct Described<FlexAttentionBackward> final : FlexPass<FlexAttentionBackward> {
  static constexpr const char* kName = "flex_attention_backward";
  using FlexPass::FlexPass;

  void describe(Description& description) const override {
    describe_inputs(description);
    description.reads({"output", "o"}, forward().output);
    description.reads({"logsumexp", "lse"}, forward().logsumexp);
    description.reads({"grad_output", "grad_o"}, op().grad_output);
    description.reads({"grad_logsumexp", "grad_lse"}, op().grad_logsumexp);
    description.writes({"grad_query", "dq"}, op().grad_query);
    description.writes({"grad_key", "dk"}, op().grad_key);
    description.writes({"grad_value", "dv"}, op().grad_value);
  }

 protected:
  const FlexAttention& forward() const override { return op().forward; }
};

template struct detail::Entry<FlexAttention>;
template struct detail::Entry<FlexAttentionBackward>;

}  // namespace vktune

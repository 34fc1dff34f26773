#include <algorithm>
#include <limits>

#include "ops/attention/attention_call.hpp"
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

/// `layout` still has the dense view of that slot.
View place(const AttentionLayout& layout, std::size_t slot, Placed& given) {
  if (slot == mask) return broadcast_mask(given.view, layout.shape_of(mask));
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

/// What the two passes share.
template <typename Fields>
class AttentionPass : public OperationOn<Fields> {  // NOLINT(misc-use-internal-linkage): a base of Described
 public:
  using OperationOn<Fields>::OperationOn;

  Call call(Placement& placement) const override {
    AttentionLayout layout = AttentionLayout::dense(shape_of(placement, forward().causal));
    if (layout.shape.is_backward && !forward().logsumexp)
      fail<InputError>("it needs the logsumexp of the forward pass");
    layout.has_dropout = forward().dropout.probability > 0;
    for (std::size_t slot = 0; slot < slots; ++slot) {
      Placed* const given = placement.find(AttentionLayout::kOperands.at(slot));
      if (given == nullptr) layout.views.at(slot).reset();
      if (given != nullptr)
        layout.views.at(slot) = with_context(given->slot.name, [&] { return place(layout, slot, *given); });
    }
    return attention_call(layout);
  }

  void set_scalars(Scalars& scalars) const override {
    const double usual_scale = AttentionShape{.head_dim = forward().query.shape.back()}.usual_scale();
    add_attention_scalars(scalars, forward().scale.value_or(usual_scale), forward().dropout);
  }

  /// With no scores at all, every query is as if fully masked.
  void add_to(Submission& submission) const override {
    if (std::ranges::count(forward().query.shape, 0) + std::ranges::count(forward().key.shape, 0) == 0) {
      this->add_call_to(submission);
      return;
    }
    call_of(*this, submission.dispatcher().engine().info());
    const Description description(*this);
    for (const TensorSlot& slot : description.slots()) {
      if (!slot.is_written() || slot.tensor == nullptr) continue;
      const double filler = slot.holder == &forward().logsumexp ? -std::numeric_limits<double>::infinity() : 0;
      Described<Pointwise>({.formula = "fill", .outputs = {*slot.tensor}, .scalars = {filler}}).add_to(submission);
    }
  }

 protected:
  virtual const Attention& forward() const = 0;

  void describe_inputs(Description& description) const {
    const Dropout& dropout = forward().dropout;
    description.option("causal", forward().causal);
    description.argument("scale", forward().scale);
    description.argument("dropout", dropout.probability);
    description.depends_on(dropout.probability > 0);
    description.draws({.seed = &dropout.seed, .offset = &dropout.offset, .is_needed = dropout.probability > 0});
    description.reads({"query", "q"}, forward().query);
    description.reads({"key", "k"}, forward().key);
    description.reads({"value", "v"}, forward().value);
    description.reads({"mask"}, forward().mask);
  }
};

template <>
struct Described<Attention> final : AttentionPass<Attention> {
  static constexpr const char* kName = "attention";
  using AttentionPass::AttentionPass;

  void describe(Description& description) const override {
    describe_inputs(description);
    description.writes({.name = "output", .operand = "o", .is_movable = true}, op().output);
    description.writes({"logsumexp", "lse"}, op().logsumexp);
  }

 protected:
  const Attention& forward() const override { return op(); }
};

template <>
struct Described<AttentionBackward> final : AttentionPass<AttentionBackward> {
  static constexpr const char* kName = "attention_backward";
  using AttentionPass::AttentionPass;

  void describe(Description& description) const override {
    describe_inputs(description);
    description.reads({"output", "o"}, forward().output);
    description.reads({.name = "logsumexp", .operand = "lse", .is_required = true}, forward().logsumexp);
    description.reads({"grad_output", "grad_o"}, op().grad_output);
    description.writes({.name = "grad_query", .operand = "dq", .is_movable = true}, op().grad_query);
    description.writes({.name = "grad_key", .operand = "dk", .is_movable = true}, op().grad_key);
    description.writes({.name = "grad_value", .operand = "dv", .is_movable = true}, op().grad_value);
  }

 protected:
  const Attention& forward() const override { return op().forward; }
};

template struct detail::Entry<Attention>;
template struct detail::Entry<AttentionBackward>;

void register_attention(Registry& registry) {
  registry.families.push_back(attention_family());
  registry.nodes.insert(registry.nodes.end(), {node_of<Attention>(), node_of<AttentionBackward>()});
}

}  // namespace vktune

#include "ops/attention/attention_operation.hpp"
#include "ops/registry.hpp"

namespace vktune {

/// What the two passes share.
template <typename Fields>
class AttentionPass : public OperationOn<Fields> {  // NOLINT(misc-use-internal-linkage): a base of Described
 public:
  using OperationOn<Fields>::OperationOn;

  Call call(Placement& placement) const override {
    AttentionLayout layout = place_attention(placement, forward().causal);
    layout.has_dropout = forward().dropout.probability > 0;
    return attention_call(layout);
  }

  void set_scalars(Scalars& scalars) const override {
    const double usual_scale = AttentionShape{.head_dim = forward().query.shape.back()}.usual_scale();
    add_attention_scalars(scalars, forward().scale.value_or(usual_scale), forward().dropout);
  }

  void add_to(Submission& submission) const override {
    add_attention(submission, *this, forward().query, forward().key);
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

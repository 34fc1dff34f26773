// From a formula to the call that runs it, alone or inside another kernel.

#include "graph/kernels.hpp"

#include "generator/fusion/formula_call.hpp"
#include "generator/fusion/fused_problem.hpp"

namespace vktune::graph {
namespace {

/// A kernel's formula, around the kernel's operation if it has one.
class WithFormula final : public Operation {
 public:
  /// Binds the formula's tensors after the operation's.
  WithFormula(Kernel& kernel, const Terms& terms)
      : inner_(kernel.called.operation),
        formula_(terms.formula()),
        joint_(View::dense(terms.compute(), common_shape(terms.layouts()).value_or(Sizes()))),
        is_copy_(terms.is_copy()) {
    for (const Place& leaf : terms.leaves()) {
      if (leaf.buffer != kJoint) inputs_.push_back(kernel.bind(leaf, joint_.shape, /*is_written=*/false));
    }
    for (const auto& [term, place] : terms.outputs) {
      if (place.buffer != kJoint) outputs_.push_back(kernel.bind(place, joint_.shape, /*is_written=*/true));
    }
  }

  void describe(Description& description) const override {
    if (inner_) description.include(*inner_);
    description.depends_on(formula_.text(), joint_.dtype, joint_.shape);
    for (const Tensor& input : inputs_) description.reads({.name = "an input", .operand = input_operand()}, input);
    for (const Tensor& output : outputs_)
      description.writes({.name = "an output", .operand = output_operand()}, output);
    description.trust_overlaps();
  }

  Call call(Placement& placement) const override {
    const std::vector<View> outputs = placement.views(output_operand());
    Fusion fusion{
        .formula = formula_, .compute = joint_.dtype, .joint = joint_, .inputs = placement.views(input_operand())};
    for (const View& output : outputs) fusion.outputs.push_back(output.dtype);
    if (inner_) {
      Call call = with_fusion(inner_->call(placement), fusion);
      call.problem = fused_problem(call.problem, fusion);
      return call;
    }
    Call call = formula_call(formula_, {.inputs = fusion.inputs, .outputs = outputs, .compute = joint_.dtype});
    fusion.joint = outputs.front();
    // Copies and fills are tuned as the operators that they are.
    if (!is_copy_ && !inputs_.empty()) call.problem = fused_problem(call.problem, fusion);
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    if (inner_) inner_->set_scalars(scalars);
  }

 private:
  const char* input_operand() const { return inner_ ? "fusion_inputs" : "inputs"; }
  const char* output_operand() const { return inner_ ? "fusion_outputs" : "outputs"; }

  std::shared_ptr<const Operation> inner_;
  Formula formula_;
  View joint_;  // in the dtype that the formula computes in
  bool is_copy_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

}  // namespace

bool fuses_without_loss(const Kernel& kernel, const Dispatcher& dispatcher) {
  const DeviceInfo& device = dispatcher.engine().info();
  Placement placement(Description(*kernel.called.operation), device);
  const Call plain = kernel.called.operation->call(placement);
  if (placement.has_copies() || !plain.joint) return false;
  if (!kernel.bindings[kernel.joint].is_written) return true;
  Kernel trial = kernel;
  const Selection fused = dispatcher.explain(call_of(WithFormula(trial, *kernel.formula), device));
  return fused.source == Source::exact || fused.config == dispatcher.explain(plain).config;
}

void seal(KernelList& list) {
  for (Kernel& kernel : list.kernels) {
    if (!kernel.formula) continue;
    const char* const alone = kernel.formula->is_copy() ? "copy" : "formula";
    kernel.called.name += kernel.called.operation ? " with a formula" : alone;
    kernel.called.operation = std::make_shared<WithFormula>(kernel, *kernel.formula);
  }
}

}  // namespace vktune::graph

// From a formula to the call that runs it, alone or inside another kernel.

#include "graph/sealing.hpp"

#include <algorithm>

#include "generator/fusion/fused_problem.hpp"
#include "ops/pointwise/pointwise_call.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune::graph {
namespace {

/// A formula's tensors follow those of its routine: first the ones that it reads.
struct Sealed {
  std::string text;
  DType compute = DType::f32;
  Sizes shape;
  std::size_t first = 0;
  std::size_t first_output = 0;

  Fusion fusion(Tensors tensors) const {
    Fusion result{.formula = text, .compute = compute, .own = View::dense(compute, shape)};
    for (std::size_t i = first; i < tensors.size(); ++i) {
      if (i < first_output) result.inputs.push_back(View::of(tensor_at(tensors, i)));
      if (i >= first_output) result.outputs.push_back(tensor_at(tensors, i).dtype);
    }
    return result;
  }
};

Sealed add_formula_tensors(Kernel& kernel, const Terms& terms) {
  Sealed sealed{.text = terms.text(),
                .compute = terms.compute(),
                .shape = common_shape(terms.layouts()).value_or(Sizes()),
                .first = kernel.tensors.size()};
  for (const Place& leaf : terms.leaves()) {
    if (leaf.buffer != kOwn) kernel.add_tensor(leaf, sealed.shape);
  }
  sealed.first_output = kernel.tensors.size();
  for (const Terms::Output& output : terms.outputs) {
    if (output.place.buffer != kOwn) kernel.add_tensor(output.place, sealed.shape);
  }
  return sealed;
}

/// Copies and fills are tuned as the operators that they are.
Call formula_call(const Sealed& sealed, Tensors tensors, bool is_copy) {
  Fusion fusion = sealed.fusion(tensors);
  PointwiseLayout layout{.inputs = fusion.inputs, .compute = sealed.compute};
  for (std::size_t i = sealed.first_output; i < tensors.size(); ++i)
    layout.outputs.push_back(View::of(tensor_at(tensors, i)));
  Call call = pointwise_call(Formula(sealed.text), layout);
  fusion.own = layout.outputs.front();
  if (!is_copy && !fusion.inputs.empty()) call.problem = fused_problem(call.problem, fusion);
  return call;
}

Call fused_call(Call call, const Fusion& fusion) {
  const ProblemPtr problem = fused_problem(call.problem, fusion);
  call = with_fusion(std::move(call), fusion);
  call.problem = problem;
  return call;
}

void seal_kernel(Kernel& kernel, const Terms& terms) {
  const std::optional<Host> host = kernel.routine ? kernel.routine->host : std::nullopt;
  const Sealed sealed = add_formula_tensors(kernel, terms);
  std::vector<std::size_t> operands = host ? host->operands : std::vector<std::size_t>(terms.leaves().empty() ? 1 : 0);
  for (std::size_t i = sealed.first; i < kernel.tensors.size(); ++i) operands.push_back(i);
  const std::string signature =
      digest(fmt::format("{} {} {}", host ? host->signature : "", to_string(sealed.compute), sealed.text));
  const auto add = [=, is_copy = terms.is_copy()](Submission& submission, Tensors tensors, Draws /*draws*/) {
    const auto describe = [&] {
      if (!host) return formula_call(sealed, tensors, is_copy);
      std::optional<Call> plain = host->describe(tensors);
      if (!plain) fail("a kernel of the graph no longer takes its formula");
      return fused_call(*std::move(plain), sealed.fusion(tensors));
    };
    add_call(submission, signature, tensors, operands, describe, host ? host->scalars : std::vector<Scalar>());
  };
  const std::string alone = terms.is_copy() ? "copy" : "formula";
  kernel.routine =
      std::make_shared<Routine>(Routine{.name = host ? kernel.routine->name + " with a formula" : alone, .add = add});
}

}  // namespace

bool fuses_without_loss(const Kernel& kernel, const Dispatcher& dispatcher) {
  if (!kernel.formula || !kernel.routine->host) return false;
  Kernel trial = kernel;
  const Fusion fusion = add_formula_tensors(trial, *kernel.formula).fusion(trial.tensors);
  const std::optional<Call> plain =
      with_context(kernel.origin, [&] { return kernel.routine->host->describe(trial.tensors); });
  if (!plain || !own_operand(*plain)) return false;
  if (kernel.routine->host->own < kernel.first_written) return true;
  const Selection fused = dispatcher.explain(fused_call(*plain, fusion));
  return fused.source == Source::exact || fused.config == dispatcher.explain(*plain).config;
}

void seal(KernelList& list) {
  for (Kernel& kernel : list.kernels) {
    if (kernel.formula) seal_kernel(kernel, *kernel.formula);
  }
}

}  // namespace vktune::graph

#include "ops/pointwise/pointwise.hpp"

#include "ops/pointwise/pointwise_call.hpp"

namespace vktune {

void describe_tensors(Description& description, const Pointwise& operation) {
  for (int i = 0; const Tensor& input : operation.inputs)
    description.reads({.name = "input", .operand = "inputs", .number = i++}, input);
  for (int i = 0; const Tensor& output : operation.outputs)
    description.writes({.name = "output", .operand = "outputs", .number = i++}, output);
}

void Described<Pointwise>::describe(Description& description) const {
  description.depends_on(op().formula, op().scalars.size());
  for (const Scalar& scalar : op().scalars) description.depends_on(scalar.index());
  description.depends_on(op().inputs.size());
  describe_tensors(description, op());
}

Call Described<Pointwise>::call(Placement& placement) const {
  return formula_call(
      formula_ != nullptr ? *formula_ : Formula(op().formula),
      {.inputs = placement.views("inputs"), .outputs = placement.views("outputs"), .scalars = op().scalars});
}

void Described<Pointwise>::set_scalars(Scalars& scalars) const {
  for (std::size_t i = 0; i < scalars.defaults.size(); ++i)
    scalars.add("scalars", i < op().scalars.size() ? op().scalars[i] : scalars.defaults[i]);
}

bool Described<Pointwise>::may_overlap(const TensorSlot& written, const TensorSlot& read) const {
  return is_same_view(*written.tensor, *read.tensor);
}

template struct detail::Entry<Pointwise>;

std::size_t detail::count_inputs(std::string_view formula) {
  return Formula(formula).inputs();
}

void register_pointwise(Registry& registry) {
  registry.families.push_back(pointwise_family());
  registry.after_merging.emplace_back(share_launches);
}

}  // namespace vktune

#include "generator/formula/formula_steps.hpp"

#include <bit>

namespace vktune {

StepId FormulaSteps::add(FormulaStep step) {
  const auto bits = std::visit([](auto value) { return std::bit_cast<std::uint64_t>(value); }, step.literal);
  const Key key(step.kind, step.number + step.literal.index(), bits, step.primitive, step.operands);
  const auto [known, is_new] = ids_.try_emplace(key, steps_.size());
  if (is_new && step.primitive != nullptr) cost_ += step.primitive->cost;
  if (is_new) steps_.push_back(std::move(step));
  return known->second;
}

}  // namespace vktune

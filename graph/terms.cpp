#include "graph/terms.hpp"

#include <algorithm>
#include <cmath>

#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune::graph {
namespace {

const Primitive* rounding_to(DType dtype) {
  if (dtype != DType::f16 && dtype != DType::bf16) return nullptr;
  return find_primitive(dtype == DType::f16 ? "round_f16" : "round_bf16");
}

/// Of a literal whose reciprocal is exact, and far from the ends of f32's range.
std::optional<double> exact_reciprocal(const FormulaStep& step) {
  int exponent = 0;
  const double value = to_double(step.literal);  // 0 for any other step
  const bool is_power = std::abs(std::frexp(value, &exponent)) == 0.5 && std::abs(exponent) < 100;
  return is_power ? std::optional(1 / value) : std::nullopt;
}

}  // namespace

Tensor Place::tensor(const Sizes& shape) const {
  std::optional<Sizes> strides = layout.strides_on(shape);
  if (!strides) fail("a tensor of the graph has no strides on the shape {}", describe(shape));
  return {.dtype = dtype, .shape = shape, .strides = *std::move(strides), .offset = layout.offset};
}

Terms::Id Terms::leaf(const Place& place) {
  const auto index = static_cast<std::size_t>(std::ranges::find(leaves_, place) - leaves_.begin());
  if (index == leaves_.size()) leaves_.push_back(place);
  return steps_.input(index);
}

Terms::Id Terms::literal(Scalar value) {
  return steps_.literal(is_floating(compute_) ? to_double(value) : value);
}

Terms::Id Terms::apply(const Primitive* primitive, std::vector<Id> operands) {
  if (primitive->name == "div") {
    if (const auto factor = exact_reciprocal(steps_[operands[1]]))
      return apply(find_primitive("mul"), {operands[0], literal(*factor)});
  }
  for (std::size_t i = 0; i < 2 && primitive->name == "mul"; ++i) {
    if (exact_reciprocal(steps_[operands[i]]) == 1) return operands[1 - i];
  }
  return steps_.apply(primitive, std::move(operands));
}

Terms::Id Terms::rounded(Id term, DType dtype) {
  const Primitive* const last = steps_[term].primitive;
  if (steps_[term].kind == FormulaStep::Kind::input && leaves_[steps_[term].number].dtype == dtype) return term;
  if (dtype == DType::boolean)
    return last != nullptr && last->is_predicate ? term : apply(find_primitive("ne"), {term, literal(std::int64_t{0})});
  const Primitive* const rounding = rounding_to(dtype);
  return rounding == nullptr || rounding == last ? term : apply(rounding, {term});
}

Terms::Id Terms::import(const Terms& other, Id id, std::map<Id, Id>& copies) {
  if (const auto known = copies.find(id); known != copies.end()) return known->second;
  FormulaStep step = other.steps_[id];
  for (Id& operand : step.operands) operand = import(other, operand, copies);
  return copies[id] =
             step.kind == FormulaStep::Kind::input ? leaf(other.leaves_[step.number]) : steps_.add(std::move(step));
}

void Terms::append(const Terms& later) {
  std::map<Id, Id> copies;
  for (const Output& output : outputs) {
    for (Id id = 0; id < later.steps_.size(); ++id) {
      const FormulaStep& step = later.steps_[id];
      if (step.kind == FormulaStep::Kind::input && later.leaves_[step.number].buffer == output.place.buffer)
        copies[id] = output.term;
    }
  }
  for (const Output& output : later.outputs) outputs.push_back({import(later, output.term, copies), output.place});
}

Terms Terms::with_outputs(const std::function<bool(const Output&)>& is_kept) const {
  Terms result(compute_, count_);
  if (const auto joint = std::ranges::find(leaves_, kJoint, &Place::buffer); joint != leaves_.end())
    result.leaf(*joint);
  std::map<Id, Id> copies;
  for (const Output& output : outputs) {
    if (is_kept(output)) result.outputs.push_back({result.import(*this, output.term, copies), output.place});
  }
  return result;
}

std::vector<Layout> Terms::layouts() const {
  std::vector<Layout> all;
  for (const Place& place : leaves_) all.push_back(place.layout);
  for (const Output& output : outputs) all.push_back(output.place.layout);
  return all;
}

Formula Terms::formula() const {
  std::vector<Id> results;
  for (const auto& [term, place] : outputs) {
    // A store rounds by itself.
    const Primitive* const last = steps_[term].primitive;
    const bool is_rounding = last != nullptr && last == rounding_to(place.dtype) && place.buffer != kJoint;
    results.push_back(is_rounding ? steps_[term].operands[0] : term);
  }
  return {steps_, leaves_.size(), results};
}

}  // namespace vktune::graph

#include "graph/inliner.hpp"

#include <ranges>

namespace vktune::graph {

std::pair<ValueId, Layout> look_through_views(const NodeList& graph, ValueId value, Layout positions) {
  while (const auto* viewed = graph.producer(value).as<Viewed>()) {
    std::optional<Layout> beneath = viewed->layout.after(positions);
    if (!beneath) break;
    value = graph.producer(value).inputs[0];
    positions = *std::move(beneath);
  }
  return {value, std::move(positions)};
}

bool Inliner::may_inline(ValueId value, const Layout& positions) const {
  const Node& node = lowering_->graph().producer(value);
  const Facts& facts = lowering_->facts(value);
  const auto* computed = node.as<Computed>();
  if (computed == nullptr || !facts.is_inlinable) return false;
  if (computed->compute != terms_->compute() && computed->compute != DType::boolean) return false;
  if (!holds(terms_->compute(), lowering_->graph().values[value].dtype)) return false;
  // Under a broadcast it would be computed many times over.
  const bool is_trivial = node.inputs.size() <= 1 && computed->formula.flops() <= 1;
  if (positions.repeats() && !facts.is_expansive && !is_trivial) return false;
  return nodes_ < limits_.nodes && terms_->leaves().size() + open_operands_ + node.inputs.size() <= limits_.leaves &&
         terms_->cost() + open_cost_ + computed->formula.flops() <= limits_.cost;
}

Terms::Id Inliner::read(ValueId value, const Layout& positions) {
  has_spilled_ = has_spilled_ || lowering_->facts(value).is_expansive;
  const View& view = lowering_->graph().values[value];
  Place place = lowering_->place_of(value);
  const std::optional<Layout> layout = place.layout.after(positions);
  if (!layout) place = lowering_->copy_of(value, dense_strides(view.shape));
  place.layout = layouts_.emplace_back(layout.value_or(positions));
  if (common_shape(layouts_)) return terms_->leaf(place);
  layouts_.pop_back();
  has_spilled_ = true;
  return terms_->leaf(lowering_->gathered(place));
}

Terms::Id Inliner::express(ValueId value, const Layout& positions) {
  const std::pair<ValueId, Layout> base = look_through_views(lowering_->graph(), value, positions);
  if (const auto known = known_.find(base); known != known_.end()) return known->second;
  const Terms::Id term =
      may_inline(base.first, base.second) ? expand(base.first, base.second) : read(base.first, base.second);
  return known_[base] = term;
}

Terms::Id Inliner::expand(ValueId value, const Layout& positions) {
  const Node& node = lowering_->graph().producer(value);
  if (const auto* viewed = node.as<Viewed>()) return express(node.inputs[0], viewed->layout);
  const Formula& formula = node.as<Computed>()->formula;
  ++nodes_;
  open_operands_ += node.inputs.size();
  open_cost_ += formula.flops();
  std::vector<Terms::Id> terms;
  for (const ValueId input : node.inputs) {
    --open_operands_;
    terms.push_back(express(input, positions));
  }
  open_cost_ -= formula.flops();
  for (const FormulaStep& step : formula.steps() | std::views::drop(terms.size())) {
    std::vector<Terms::Id> operands;
    for (const std::size_t operand : step.operands) operands.push_back(terms[operand]);
    terms.push_back(step.primitive == nullptr ? terms_->literal(step.literal)
                                              : terms_->apply(step.primitive, operands));
  }
  const DType dtype = lowering_->graph().values[value].dtype;
  const Terms::Id result = terms[formula.output_step(0)];
  return holds(terms_->compute(), dtype) ? terms_->rounded(result, dtype) : result;
}

}  // namespace vktune::graph

#include "graph/facts.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "support/number.hpp"

namespace vktune::graph {
namespace {

// A value is expansive from so many times the elements of its sources, and from so many elements.
constexpr double kExpansion = 8;
constexpr double kFewestExpansive = 1024;

void count_uses(const NodeList& graph, std::vector<Facts>& facts) {
  for (const ValueId output : graph.outputs) {
    facts[output].is_output = true;
    ++facts[output].uses;
  }
  for (const Node& node : graph.nodes | std::views::reverse) {
    std::int64_t uses = 0;
    for (const ValueId output : node.outputs) uses += output == kNone ? 0 : facts[output].uses;
    std::set<ValueId> inputs(node.inputs.begin(), node.inputs.end());
    inputs.erase(kNone);
    for (const ValueId input : inputs)
      facts[input].uses += node.as<Viewed>() != nullptr ? uses : std::min<std::int64_t>(uses, 1);
  }
}

void derive(const NodeList& graph, const Node& node, std::vector<Facts>& facts) {
  Facts& own = facts[node.outputs[0]];
  std::optional<double> source;
  for (const ValueId input : node.inputs) {
    if (input != kNone) source = std::max(source.value_or(1), facts[input].source);
  }
  const bool is_view = node.as<Viewed>() != nullptr;
  const auto elements = static_cast<double>(graph.values[node.outputs[0]].elements());
  static_cast<Growth&>(own) = grow(is_view ? Making::view : Making::formula, elements, source, own.is_output);
  if (is_view) own.compute = facts[node.inputs[0]].compute;
  if (const auto* computed = node.as<Computed>()) {
    if (computed->compute != DType::boolean) own.compute = computed->compute;
    if (computed->compute == DType::boolean && !node.inputs.empty()) own.compute = facts[node.inputs[0]].compute;
    own.is_inlinable = node.inputs.empty() || own.is_expansive || (own.uses == 1 && !own.is_output);
  }
}

}  // namespace

Growth grow(Making making, double elements, std::optional<double> source, bool is_output) {
  const Growth free{.source = source.value_or(1),
                    .is_expansive = elements >= std::max(kExpansion * source.value_or(1), kFewestExpansive)};
  if (making == Making::view || (making == Making::formula && free.is_expansive && !is_output)) return free;
  return {.source = making == Making::formula && !source ? 1 : elements};
}

bool holds(DType compute, DType dtype) {
  return dtype == compute || dtype == DType::boolean || (compute == DType::f32 && computes_in_f32(dtype));
}

std::vector<Facts> find_facts(const NodeList& graph, const std::function<bool(const Node&)>& will_be_formula) {
  std::vector<Facts> facts;
  for (const View& view : graph.values) {
    Facts& each = facts.emplace_back();
    each.source = static_cast<double>(view.elements());
    each.compute = view.dtype == DType::boolean ? DType::f32 : arithmetic_type(view.dtype);
  }
  count_uses(graph, facts);
  for (const Node& node : graph.nodes) {
    if (node.as<Computed>() != nullptr || node.as<Viewed>() != nullptr || (will_be_formula && will_be_formula(node)))
      derive(graph, node, facts);
  }
  return facts;
}

}  // namespace vktune::graph

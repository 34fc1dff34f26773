#include "graph/facts.hpp"

#include <algorithm>
#include <ranges>

#include "ops/pairwise/pairwise_call.hpp"
#include "support/number.hpp"

namespace vktune::graph {
namespace {

void count_uses(const NodeList& graph, std::vector<Facts>& facts) {
  for (const ValueId output : graph.outputs) {
    facts[output].is_output = true;
    ++facts[output].uses;
  }
  for (const Node& node : graph.nodes | std::views::reverse) {
    std::int64_t uses = 0;
    for (const ValueId output : node.outputs) uses += output == kNone ? 0 : facts[output].uses;
    std::vector<ValueId> inputs = node.inputs;
    std::ranges::sort(inputs);
    inputs.erase(std::ranges::unique(inputs).begin(), inputs.end());
    std::erase(inputs, kNone);
    for (const ValueId input : inputs)
      facts[input].uses += node.as<Viewed>() != nullptr ? uses : std::min<std::int64_t>(uses, 1);
  }
}

void derive(const NodeList& graph, const Node& node, std::vector<Facts>& facts) {
  const View& view = graph.values[node.outputs[0]];
  Facts& own = facts[node.outputs[0]];
  own.source = 1;
  for (const ValueId input : node.inputs) own.source = std::max(own.source, input == kNone ? 0 : facts[input].source);
  own.is_expansive = view.elements() >= std::max(kExpansion * own.source, kFewestExpansive);
  if (node.as<Viewed>() != nullptr) {
    own.compute = facts[node.inputs[0]].compute;
    return;
  }
  own.is_expansive = own.is_expansive && !own.is_output;
  if (!own.is_expansive && !node.inputs.empty()) own.source = view.elements();
  if (const auto* computed = node.as<Computed>()) {
    if (computed->compute != DType::boolean) own.compute = computed->compute;
    if (computed->compute == DType::boolean && !node.inputs.empty()) own.compute = facts[node.inputs[0]].compute;
    own.is_inlinable = node.inputs.empty() || own.is_expansive || (own.uses == 1 && !own.is_output);
  }
}

}  // namespace

std::int64_t thin_limit(std::int64_t pairs, DType dtype) {
  return dtype == DType::f32 && pairs >= kCrowdingPairs ? kMostPairwiseResults : kThin;
}

bool is_unrollable(const NodeList& graph, const Node& node) {
  if (node.as<Multiplied>() != nullptr) {
    const View& output = graph.values[node.outputs[0]];
    return graph.values[node.inputs[0]].shape.back() <= thin_limit(output.elements(), output.dtype);
  }
  const auto* reduced = node.as<Reduced>();
  if (reduced == nullptr) return false;
  constexpr auto kKinds = std::to_array<std::string_view>({"sum", "mean", "prod", "min", "max"});
  const View& input = graph.values[node.inputs[0]];
  return std::ranges::count(kKinds, reduced->kind) > 0 && (is_floating(input.dtype) || input.dtype == DType::boolean) &&
         input.elements() / graph.values[node.outputs[0]].elements() <= kMostPairwiseResults;
}

bool holds(DType compute, DType dtype) {
  return dtype == compute || dtype == DType::boolean || (compute == DType::f32 && computes_in_f32(dtype));
}

std::vector<Facts> find_facts(const NodeList& graph, Unrolling unrolling) {
  std::vector<Facts> facts;
  for (const View& view : graph.values) {
    facts.push_back({.source = view.elements(),
                     .compute = view.dtype == DType::boolean ? DType::f32 : arithmetic_type(view.dtype)});
  }
  count_uses(graph, facts);
  for (const Node& node : graph.nodes) {
    if (node.as<Computed>() != nullptr || node.as<Viewed>() != nullptr ||
        (unrolling == Unrolling::ahead && is_unrollable(graph, node)))
      derive(graph, node, facts);
  }
  return facts;
}

}  // namespace vktune::graph

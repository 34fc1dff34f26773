#pragma once

// A graph as it is given: values, each made by one node from earlier ones.

#include <cstddef>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "generator/formula/formula_steps.hpp"
#include "graph/layout.hpp"
#include "graph/routine.hpp"
#include "vktune/precision.hpp"

namespace vktune::graph {

using ValueId = std::size_t;

struct Given {};

struct Constant {
  std::vector<std::byte> bytes;
};

/// Of inputs that have the output's number of elements.
struct Computed {
  std::shared_ptr<const FormulaSteps> formula;
  DType compute = DType::f32;  // boolean means that any will do
};

/// Like all layouts here, it maps row-major positions, whatever the strides.
struct Viewed {
  Layout layout;
};

/// Each input is written to its place in the output, in order.
struct Assembled {
  std::vector<Layout> places;
  bool overlaps = false;
};

/// The outputs are the runtime's `output` and `second`. The kinds smallest and largest have those of argmin.
struct Reduced {
  std::string kind;
  Sizes axes;  // ascending
  double correction = 1;
};

/// The inputs are a, b and perhaps a bias.
struct Multiplied {
  Precision precision = Precision::highest;
};

struct Masked {
  double probability = 0;
  std::size_t draw = 0;
};

struct Node {
  std::variant<Given, Constant, Computed, Viewed, Assembled, Reduced, Multiplied, Masked, RoutinePtr> what;
  std::vector<ValueId> inputs{};  // kNone for an optional one that is absent, and likewise for outputs
  std::vector<ValueId> outputs{};
  std::string origin{};  // for messages

  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&what);
  }
};

struct NodeList {
  std::vector<View> values;            // each as it would be stored
  std::vector<std::size_t> producers;  // of each value
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::size_t draws = 0;

  const Node& producer(ValueId value) const { return nodes[producers[value]]; }

  void add(Node node) {
    producers.resize(values.size(), kNone);
    for (const ValueId output : node.outputs) {
      if (output != kNone) producers[output] = nodes.size();
    }
    nodes.push_back(std::move(node));
  }
};

/// Checks all that the passes rely on; the runtime checks the rest. Throws InputError.
NodeList read_graph(std::string_view json);

/// Rewrites small sums and products as formulas, and thin products as sums, where that makes a reduction pairwise.
NodeList unroll_for_pairwise(NodeList graph);

}  // namespace vktune::graph

#pragma once

// A graph as it is given: values, each made by one node from earlier ones.

#include <cstddef>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "generator/formula/formula.hpp"
#include "graph/layout.hpp"
#include "runtime/dispatch/operation.hpp"

namespace vktune::graph {

/// In place of the number of a value, a buffer, a tensor or a draw.
constexpr std::size_t kNone = SIZE_MAX;

using ValueId = std::size_t;

struct Given {};

struct Constant {
  std::vector<std::byte> bytes;
};

/// Of inputs that have the output's number of elements.
struct Computed {
  Formula formula;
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

/// An operation of ops/. The node's inputs and outputs are those of its description, in their order.
struct Called {
  std::shared_ptr<const Operation> operation;  // no other node's, because lowering sets its tensors
  std::string name;                            // of its step, in a report
  std::vector<std::size_t> draws{};            // for each that it describes
};

struct Node {
  std::variant<Given, Constant, Computed, Viewed, Assembled, Called> what;
  std::vector<ValueId> inputs{};  // kNone for an optional one that is absent, and likewise for outputs
  std::vector<ValueId> outputs{};
  std::string origin{};  // for messages

  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&what);
  }

  /// Null unless it calls an operation of that class.
  template <typename Class>
  const Class* calls() const {
    return as<Called>() == nullptr ? nullptr : dynamic_cast<const Class*>(as<Called>()->operation.get());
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

/// A description points to constant fields, but a graph owns its operations, and fills them in.
template <typename Field>
Field& fillable(const Field* field) {
  return *const_cast<Field*>(field);
}

}  // namespace vktune::graph

#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "generator/field_reader.hpp"
#include "graph/nodes.hpp"

namespace vktune::graph {

/// Reads one node of a graph's JSON, and gathers its inputs and outputs in the order in which they are asked for.
/// Everything throws InputError.
class NodeReader : public FieldReader {
 public:
  NodeReader(const Json& object, NodeList& graph) : FieldReader(object), graph_(&graph) {}

  const View& input(const std::string& key) { return add_input(key, integer(key, 0)); }
  const View& output(const std::string& key);
  std::vector<View> input_list(const std::string& key);

  /// Empty if the key is absent.
  Sizes optional_integers(const std::string& key, std::int64_t least) const;

  /// Fills in all that an operation describes. Its tensors get the shapes and strides of their values.
  /// Those with a null key take their values from `listed`, in turn.
  Called fill(std::shared_ptr<const Operation> operation, std::string name, const Sizes& listed = {});

  Node node{};

 private:
  const View& add_input(const std::string& key, std::int64_t number);

  void fill_setting(const Setting& setting) const;
  const View* read_slot(const TensorSlot& slot);
  std::size_t draw();

  NodeList* graph_;
};

constexpr std::int64_t kAnyInteger = -std::numeric_limits<std::int64_t>::max();

/// An `op` of a graph.
struct NodeKind {
  std::string name;
  std::vector<std::string> keys;
  std::function<decltype(Node::what)(NodeReader&)> read;
};

/// Those that the passes look into: formulas, views and their like.
std::vector<NodeKind> primitive_nodes();

/// The keys that a node of this operation may have.
std::vector<std::string> keys_of(const Operation& operation);

/// The node of the operations that `make` gives. `finish` may check one that has been read, and rename its step.
template <typename Make, typename Finish>
NodeKind described_node(const std::string& name, const Make& make, const Finish& finish) {
  const auto read = [=](NodeReader& reader) {
    const auto operation = make();
    Called called = reader.fill(operation, name);
    finish(*operation, called.name);
    return called;
  };
  return {name, keys_of(*make()), read};
}

template <typename Make>
NodeKind described_node(const std::string& name, const Make& make) {
  return described_node(name, make, [](const Operation& /*operation*/, std::string& /*step*/) {});
}

/// A number, or "inf", "-inf" or "nan".
Scalar read_scalar(const Json& item, std::string_view name);

void require_same_dtype(DType input, DType output);
void require_row_major(const View& view, std::string_view name);

}  // namespace vktune::graph

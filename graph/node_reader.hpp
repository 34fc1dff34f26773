#pragma once

#include <functional>
#include <span>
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

  const View& input(const std::string& key);
  const View& output(const std::string& key);

  /// Null if the key is absent.
  const View* optional_input(const std::string& key);
  const View* optional_output(const std::string& key);

  const View& input_from(const FieldReader& fields, const std::string& key);
  std::vector<View> input_list(const std::string& key);

  /// Empty if the key is absent.
  Sizes optional_integers(const std::string& key, std::int64_t least) const;

  /// The number in the key `draw`.
  std::size_t draw();

  Node node{};

 private:
  const View& add_input(const std::string& key, std::int64_t number);

  NodeList* graph_;
};

/// An `op` of a graph.
struct Operation {
  std::string name;
  std::vector<std::string> keys;
  std::function<decltype(Node::what)(NodeReader&)> read;
};

/// Those that the passes look into, and those that are one call of the runtime.
std::vector<Operation> open_operations();
std::vector<Operation> called_operations();

/// A number, or "inf", "-inf" or "nan".
Scalar read_scalar(const Json& item, std::string_view name);

void require_row_major(const View& view, std::string_view name);

}  // namespace vktune::graph

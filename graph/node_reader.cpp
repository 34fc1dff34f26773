#include "graph/node_reader.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune::graph {
namespace {

constexpr std::int64_t kMostDraws = std::int64_t{1} << 20;

ValueId value_of(const NodeList& graph, const std::string& key, std::int64_t number) {
  if (number >= std::ssize(graph.values))
    fail<InputError>("{} names value {}, but there are {} values", quote(key), number, graph.values.size());
  return static_cast<ValueId>(number);
}

ValueId made_value(const NodeList& graph, const std::string& key, std::int64_t number) {
  const ValueId value = value_of(graph, key, number);
  if (graph.producers[value] == kNone)
    fail<InputError>("{} names value {}, which is no input, and which no earlier node makes", quote(key), number);
  return value;
}

ValueId new_value(const NodeList& graph, const std::string& key, std::int64_t number) {
  const ValueId value = value_of(graph, key, number);
  if (graph.producers[value] != kNone) fail<InputError>("{} names value {}, which is already made", quote(key), number);
  return value;
}

View read_value(const Json& object) {
  const FieldReader fields(object);
  fields.allow_only({"dtype", "shape", "strides"});
  Tensor tensor{.dtype = parse_dtype(fields.text("dtype", "f32")), .shape = fields.integers("shape", 1)};
  if (fields.find("strides") != nullptr) tensor.strides = fields.integers("strides", 0);
  return View::of(tensor);
}

Node read_node(const Json& object, NodeList& graph, std::span<const Operation> operations) {
  NodeReader reader(object, graph);
  std::vector<std::string> names;
  for (const Operation& operation : operations) names.push_back(operation.name);
  const Operation& operation = operations[reader.choice("op", names)];
  std::vector<std::string> keys = operation.keys;
  keys.emplace_back("op");
  reader.allow_only(keys);
  reader.node.what = with_context(operation.name, [&] { return operation.read(reader); });
  return std::move(reader.node);
}

}  // namespace

const View& NodeReader::add_input(const std::string& key, std::int64_t number) {
  return graph_->values[node.inputs.emplace_back(made_value(*graph_, key, number))];
}

const View& NodeReader::input_from(const FieldReader& fields, const std::string& key) {
  return add_input(key, fields.integer(key, 0));
}

const View& NodeReader::input(const std::string& key) {
  return input_from(*this, key);
}

std::vector<View> NodeReader::input_list(const std::string& key) {
  std::vector<View> views;
  for (const std::int64_t number : optional_integers(key, 0)) views.push_back(add_input(key, number));
  return views;
}

const View& NodeReader::output(const std::string& key) {
  const ValueId value = new_value(*graph_, key, integer(key, 0));
  if (std::ranges::count(node.outputs, value) > 0) fail<InputError>("value {} is two of its outputs", value);
  const View& view = graph_->values[node.outputs.emplace_back(value)];
  if (!view.is_dense())
    fail<InputError>("{} has the strides {}, but only the graph's inputs may have gaps or overlaps", quote(key),
                     describe(view.strides));
  return view;
}

const View* NodeReader::optional_input(const std::string& key) {
  if (find(key) != nullptr) return &input(key);
  node.inputs.push_back(kNone);
  return nullptr;
}

const View* NodeReader::optional_output(const std::string& key) {
  if (find(key) != nullptr) return &output(key);
  node.outputs.push_back(kNone);
  return nullptr;
}

Sizes NodeReader::optional_integers(const std::string& key, std::int64_t least) const {
  return find(key) == nullptr ? Sizes() : integers(key, least);
}

std::size_t NodeReader::draw() {
  const std::int64_t number = integer("draw", 0);
  if (number >= kMostDraws) fail<InputError>("'draw' is {}, but must be under {}", number, kMostDraws);
  graph_->draws = std::max(graph_->draws, static_cast<std::size_t>(number) + 1);
  return static_cast<std::size_t>(number);
}

Scalar read_scalar(const Json& item, std::string_view name) {
  if (item.is_boolean()) return std::int64_t{item.get<bool>() ? 1 : 0};
  if (item.is_number_integer()) return item.get<std::int64_t>();
  if (item.is_number()) return item.get<double>();
  if (item == "inf" || item == "-inf") return (item == "inf" ? 1 : -1) * std::numeric_limits<double>::infinity();
  if (item == "nan") return std::numeric_limits<double>::quiet_NaN();
  fail<InputError>(R"({} must be a number, "inf", "-inf" or "nan", not {})", name, quote(item.dump()));
}

void require_row_major(const View& view, std::string_view name) {
  if (!view.is_row_major())
    fail<InputError>("'{}' must be row-major, but has the strides {}", name, describe(view.strides));
}

NodeList read_graph(std::string_view json) {
  const Json document = parse_json(json);
  const FieldReader top(document);
  top.allow_only({"values", "inputs", "nodes", "outputs"});
  NodeList graph;
  for (const Json& each : top.list("values")) {
    graph.values.push_back(
        with_context(fmt::format("value {}", graph.values.size()), [&] { return read_value(each); }));
  }
  graph.producers.resize(graph.values.size(), kNone);
  for (const std::int64_t number : top.integers("inputs", 0))
    graph.add({.what = Given(), .outputs = {graph.inputs.emplace_back(new_value(graph, "inputs", number))}});

  std::vector<Operation> operations = open_operations();
  std::ranges::copy(called_operations(), std::back_inserter(operations));
  for (const Json& each : top.list("nodes")) {
    std::string origin = fmt::format("node {}", graph.nodes.size() - graph.inputs.size());
    Node node = with_context(origin, [&] { return read_node(each, graph, operations); });
    node.origin = std::move(origin);
    graph.add(std::move(node));
  }
  for (const std::int64_t number : top.integers("outputs", 0)) {
    if (!graph.values[graph.outputs.emplace_back(made_value(graph, "outputs", number))].is_dense())
      fail<InputError>("value {} is an output, and so its strides must leave no gaps and no overlaps", number);
  }
  return graph;
}

}  // namespace vktune::graph

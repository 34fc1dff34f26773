#include "graph/node_reader.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "graph/extensions.hpp"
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

Node read_node(const Json& object, NodeList& graph, std::span<const NodeKind> kinds) {
  NodeReader reader(object, graph);
  std::vector<std::string> names;
  for (const NodeKind& kind : kinds) names.push_back(kind.name);
  const NodeKind& kind = kinds[reader.choice("op", names)];
  std::vector<std::string> keys = kind.keys;
  keys.emplace_back("op");
  reader.allow_only(keys);
  reader.node.what = with_context(kind.name, [&] { return kind.read(reader); });
  return std::move(reader.node);
}

template <typename Number>
void read_pair(const NodeReader& reader, const char* key, std::array<Number, 2>& pair) {
  const Json& given = *reader.find(key);
  if (given.is_array() && given.size() != 2) fail<InputError>("{} must be one number or two", quote(key));
  for (std::size_t i = 0; i < 2; ++i) {
    const Json field = {{key, given.is_array() ? given[i] : given}};
    if constexpr (std::is_integral_v<Number>) pair.at(i) = FieldReader(field).integer(key, kAnyInteger);
    if constexpr (!std::is_integral_v<Number>) pair.at(i) = FieldReader(field).number(key);
  }
}

// NOLINTBEGIN(misc-multiple-inheritance)
template <typename... Functions>
struct Overloads : Functions... {
  using Functions::operator()...;
};
// NOLINTEND(misc-multiple-inheritance)
template <typename... Functions>
Overloads(Functions...) -> Overloads<Functions...>;

}  // namespace

const View& NodeReader::add_input(const std::string& key, std::int64_t number) {
  return graph_->values[node.inputs.emplace_back(made_value(*graph_, key, number))];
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

void NodeReader::fill_setting(const Setting& setting) const {
  const char* const key = setting.name;
  const auto fill_choice = [&](ChoiceField field) {
    fillable(field.value) = static_cast<std::uint8_t>(choice(key, {field.names.begin(), field.names.end()}));
  };
  std::visit(Overloads{[&](const bool* field) { fillable(field) = flag(key, false); },
                       [&](const std::optional<bool>* field) { fillable(field) = flag(key, false); },
                       [&](const std::int64_t* field) { fillable(field) = integer(key, kAnyInteger); },
                       [&](const double* field) { fillable(field) = number(key); },
                       [&](const std::optional<double>* field) { fillable(field) = number(key); },
                       [&](const Scalar* field) { fillable(field) = read_scalar(*find(key), quote(key)); },
                       [&](const std::string* field) { fillable(field) = printable(text(key)); },
                       [&](const Sizes* field) { fillable(field) = integers(key, kAnyInteger); },
                       [&](const auto* pair) { read_pair(*this, key, fillable(pair)); }, fill_choice},
             setting.field);
}

/// An updated tensor starts as a copy of its input. With none, one that cannot be absent starts as it happens to be.
const View* NodeReader::read_slot(const TensorSlot& slot) {
  const bool is_optional = slot.holder != nullptr && !slot.is_required;
  const View* view = nullptr;
  if (slot.use != Use::written) {
    const char* const key = slot.use == Use::read ? slot.key : slot.name;
    const bool is_needed = slot.use == Use::read ? !is_optional : is_optional && find(slot.key) != nullptr;
    view = is_needed || find(key) != nullptr ? &input(key) : nullptr;
    if (view == nullptr) node.inputs.push_back(kNone);
  }
  if (!slot.is_written()) return view;
  if (view == nullptr && is_optional && find(slot.key) == nullptr) {
    node.outputs.push_back(kNone);
    return nullptr;
  }
  const View& made = output(slot.key);
  if (view != nullptr && (view->shape != made.shape || view->dtype != made.dtype))
    fail<InputError>("{} must have the shape and the dtype of {}", quote(slot.key), quote(slot.name));
  return &made;
}

Called NodeReader::fill(std::shared_ptr<const Operation> operation, std::string name, const Sizes& listed) {
  const Description blank(*operation);
  for (const Setting& setting : blank.settings()) {
    if (find(setting.name) != nullptr) fill_setting(setting);
  }
  const Description description(*operation);  // the settings may decide what is read and what is written
  auto next = listed.begin();
  for (const TensorSlot& slot : description.slots()) {
    const View* view = slot.key == nullptr ? &add_input(slot.name, *next++) : read_slot(slot);
    if (view == nullptr) continue;
    Tensor& tensor = slot.holder != nullptr ? fillable(slot.holder).emplace() : fillable(slot.tensor);
    tensor = {.dtype = view->dtype, .shape = view->shape, .strides = view->strides};
  }
  std::ranges::replace(name, '_', ' ');
  Called called{.operation = std::move(operation), .name = std::move(name)};
  for (const DrawSlot& slot : description.draws()) called.draws.push_back(slot.is_needed ? draw() : kNone);
  return called;
}

std::vector<std::string> keys_of(const Operation& operation) {
  const Description description(operation);
  std::vector<std::string> keys;
  for (const Setting& setting : description.settings()) keys.emplace_back(setting.name);
  for (const TensorSlot& slot : description.slots()) {
    if (slot.use == Use::updated) keys.emplace_back(slot.name);
    keys.emplace_back(slot.key);
  }
  if (!description.draws().empty()) keys.emplace_back("draw");
  return keys;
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

void require_same_dtype(DType input, DType output) {
  if (input != output) fail<InputError>("an input is {}, but the output is {}", to_string(input), to_string(output));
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

  std::vector<NodeKind> kinds = primitive_nodes();
  std::ranges::copy(extensions().nodes, std::back_inserter(kinds));
  for (const Json& each : top.list("nodes")) {
    std::string origin = fmt::format("node {}", graph.nodes.size() - graph.inputs.size());
    Node node = with_context(origin, [&] { return read_node(each, graph, kinds); });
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

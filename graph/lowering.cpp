#include "graph/lowering.hpp"

#include <algorithm>

#include "graph/extensions.hpp"
#include "graph/inliner.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune::graph {

namespace {

using Home = Storage::Home;

/// Row-major, or column-major if the source runs down the columns, so that the copy does not transpose.
Sizes strides_of_copy(const Sizes& shape, const Layout& source) {
  Sizes strides = dense_strides(shape);
  std::int64_t weight = 1;
  for (const Layout::Mode& mode : source.modes) {
    const std::size_t rank = shape.size();
    if (mode.stride == 1 && rank >= 2 && weight == shape[rank - 1] && shape[rank - 2] > 1)
      std::tie(strides[rank - 2], strides[rank - 1]) = std::pair(1, shape[rank - 2]);
    weight *= mode.size;
  }
  return strides;
}

}  // namespace

Lowering::Lowering(const NodeList& graph, const DeviceInfo& device)
    : graph_(&graph),
      device_(&device),
      facts_(find_facts(graph)),
      places_(graph.values.size()),
      is_ordered_(graph.nodes.size()) {}

Place Lowering::new_place(const View& view, Home home, std::size_t index) {
  list_.buffers.push_back({.home = home, .index = index, .bytes = view.operand({}, false).bytes});
  return {.buffer = list_.buffers.size() - 1, .dtype = view.dtype, .layout = Layout::of(view)};
}

Place Lowering::place_of(ValueId value) {
  const std::size_t node = graph_->producers[value];
  if (!is_ordered_[node]) orders_.push_back({.node = node, .fill = [this, node] { lower_node(graph_->nodes[node]); }});
  is_ordered_[node] = true;
  const View& view = graph_->values[value];
  std::optional<Place>& place = places_[value];
  // In row-major order, any view can be followed at least one step.
  if (!place) place = scratch(graph_->nodes[node].as<Viewed>() != nullptr ? View::dense(view.dtype, view.shape) : view);
  return *place;
}

Place Lowering::copy_of(ValueId value, const Sizes& strides) {
  const View view{.dtype = graph_->values[value].dtype, .shape = graph_->values[value].shape, .strides = strides};
  // Two views of a value share a copy if it would have the same bytes, as those of a matrix and its transpose may.
  const std::optional<Layout> order = Layout::of(view).inverse();
  if (!order) fail("a copy in the graph has the strides {}, which are not dense", describe(strides));
  const auto [known, is_new] = copies_.try_emplace(look_through_views(*graph_, value, *order));
  if (is_new) {
    const Place target = scratch(view);
    known->second = target.buffer;
    orders_.push_back({.node = node_, .fill = [this, value, target] { add_formula(value, target, false); }});
  }
  return {.buffer = known->second, .dtype = view.dtype, .layout = Layout::of(view)};
}

Place Lowering::gathered(const Place& place) {
  Place target = scratch(View::dense(place.dtype, {place.layout.count()}));
  Terms terms(arithmetic_type(place.dtype), place.layout.count());
  terms.outputs.push_back({.term = terms.leaf(place), .place = target});
  add({.formula = std::move(terms)});
  return target;
}

DType Lowering::compute_for(ValueId value) const {
  const DType dtype = graph_->values[value].dtype;
  return holds(facts_[value].compute, dtype) ? facts_[value].compute : arithmetic_type(dtype);
}

void Lowering::add(Kernel kernel) {
  kernel.position = node_;
  kernel.origin = graph_->nodes[node_].origin;
  list_.kernels.push_back(std::move(kernel));
}

void Lowering::add_formula(ValueId value, const Place& target, bool computes) {
  // A formula counts through its output's memory where it can, which is how formulas are matched up later.
  const std::int64_t count = target.layout.count();
  const std::optional<Layout> inverse = target.layout.inverse();
  const Layout positions = inverse.value_or(Layout::identity(count));
  const Place output{
      .buffer = target.buffer, .dtype = target.dtype, .layout = inverse ? Layout::identity(count) : target.layout};
  const bool is_formula = computes && graph_->producer(value).as<Computed>() != nullptr;
  Terms terms(is_formula ? facts_[value].compute : compute_for(value), count);
  Inliner inliner(*this, terms, {output.layout}, {.leaves = kMostLeaves, .cost = kMostCost, .nodes = 256});
  terms.outputs.push_back(
      {.term = computes ? inliner.expand(value, positions) : inliner.express(value, positions), .place = output});
  add({.formula = terms.with_outputs([](const Terms::Output& /*output*/) { return true; })});
}

Lowering::Sight Lowering::sight_of(ValueId value) const {
  const View& view = graph_->values[value];
  const auto [base, positions] = look_through_views(*graph_, value, Layout::identity(view.elements()));
  const bool is_view = graph_->producer(base).as<Viewed>() != nullptr;
  const bool is_part = facts_[base].is_inlinable && view.elements() < graph_->values[base].elements();
  const std::optional<Layout> layout = Layout::of(graph_->values[base]).after(positions);
  if (layout && !is_view && !is_part && layout->strides_on(view.shape))
    return {.place = {.dtype = view.dtype, .layout = *layout}, .base = base};
  const Sizes strides = layout ? strides_of_copy(view.shape, *layout) : dense_strides(view.shape);
  return {.place = {.dtype = view.dtype, .layout = Layout::of(view.shape, strides)}, .base = std::nullopt};
}

void Lowering::add_called(const Node& node, const Called& called) {
  const Description description(*called.operation);
  Kernel kernel{.called = called};
  std::map<std::size_t, ValueId> reads;  // by slot
  auto input = node.inputs.begin();
  auto output = node.outputs.begin();
  for (const TensorSlot& slot : description.slots()) {
    const ValueId read = slot.use == Use::written ? kNone : *input++;
    const ValueId value = slot.is_written() ? *output++ : read;
    if (slot.fuses) kernel.joint = kernel.bindings.size();
    if (value == kNone) {
      kernel.bindings.emplace_back();
      continue;
    }
    if (slot.use == Use::read) reads[kernel.bindings.size()] = value;
    const Place place = slot.is_written() ? place_of(value) : sight_of(value).place;
    fillable(slot.tensor) = kernel.bind(place, graph_->values[value].shape, slot.is_written());
    if (slot.is_written() && read != kNone) {
      list_.buffers[place.buffer].is_layered = true;
      add_formula(read, place, false);
    }
  }
  // An input that the operation would copy in each run is stored as it needs it, by whatever computes it.
  with_context(node.origin, [&] {
    Placement placement(description, *device_);
    called.operation->call(placement);
    for (const auto& [index, value] : reads) {
      const Placed& placed = placement.tensors()[index];
      const auto [seen, base] = sight_of(value);
      Place place = base && !placed.is_copied ? seen : copy_of(value, placed.view.strides);
      if (place.buffer == kNone) place.buffer = place_of(*base).buffer;
      fillable(placed.slot.tensor) = place.tensor(placed.view.shape);
      kernel.bindings[index].buffer = place.buffer;
    }
  });
  add(std::move(kernel));
}

void Lowering::lower_node(const Node& node) {
  if (node.as<Computed>() != nullptr || node.as<Viewed>() != nullptr) {
    add_formula(node.outputs[0], place_of(node.outputs[0]), true);
  } else if (const auto* assembled = node.as<Assembled>()) {
    const Place whole = place_of(node.outputs[0]);
    list_.buffers[whole.buffer].is_layered = assembled->overlaps;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const std::optional<Layout> part = whole.layout.after(assembled->places[i]);
      if (!part) fail<InputError>("{}: with these steps, its output must be row-major", node.origin);
      add_formula(node.inputs[i], {.buffer = whole.buffer, .dtype = whole.dtype, .layout = *part}, false);
    }
  } else if (const auto* called = node.as<Called>()) {
    if (std::ranges::none_of(extensions().lowerings, [&](const auto& takes) { return takes(*this, node); }))
      add_called(node, *called);
  }
}

/// A node writes straight to an output where it can. Any other output is a copy.
void Lowering::bind_outputs() {
  for (std::size_t i = 0; i < graph_->outputs.size(); ++i) {
    const ValueId value = graph_->outputs[i];
    const Place target = new_place(graph_->values[value], Home::output, i);
    if (places_[value] || graph_->producer(value).as<Viewed>() != nullptr) {
      orders_.push_back({.node = graph_->producers[value], .fill = [=, this] { add_formula(value, target, false); }});
    } else {
      places_[value] = target;
      place_of(value);
    }
  }
}

KernelList Lowering::finish() {
  for (std::size_t i = 0; i < graph_->inputs.size(); ++i)
    places_[graph_->inputs[i]] = new_place(graph_->values[graph_->inputs[i]], Home::input, i);
  for (const Node& node : graph_->nodes) {
    if (const auto* constant = node.as<Constant>()) {
      places_[node.outputs[0]] = new_place(graph_->values[node.outputs[0]], Home::constant, list_.constants.size());
      list_.constants.push_back(constant->bytes);
    }
  }
  bind_outputs();
  for (; !orders_.empty(); orders_.pop_front()) {
    node_ = orders_.front().node;
    orders_.front().fill();
  }
  put_in_order(list_);
  return std::move(list_);
}

KernelList lower(const NodeList& graph, const DeviceInfo& device) {
  return Lowering(graph, device).finish();
}

}  // namespace vktune::graph

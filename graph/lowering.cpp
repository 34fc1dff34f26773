#include "graph/lowering.hpp"

#include <algorithm>

#include "graph/inliner.hpp"
#include "graph/routines.hpp"
#include "ops/fill/fill.hpp"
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

Lowering::Lowering(const NodeList& graph)
    : graph_(&graph),
      facts_(find_facts(graph, Unrolling::done)),
      places_(graph.values.size()),
      is_ordered_(graph.nodes.size()) {}

Place Lowering::new_place(const View& view, Home home, std::size_t index) {
  list_.buffers.push_back({.home = home, .index = index, .bytes = view.operand({}, false).bytes});
  return {.buffer = list_.buffers.size() - 1, .dtype = view.dtype, .layout = Layout::of(view)};
}

Place Lowering::scratch(const View& view) {
  return new_place(view, Home::scratch, 0);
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

Place Lowering::operand(ValueId value, const Routine& routine, std::size_t input) {
  const View& view = graph_->values[value];
  const auto [base, positions] = look_through_views(*graph_, value, Layout::identity(view.elements()));
  const bool is_view = graph_->producer(base).as<Viewed>() != nullptr;
  const bool is_part = facts_[base].is_inlinable && view.elements() < graph_->values[base].elements();
  const std::optional<Layout> layout = Layout::of(graph_->values[base]).after(positions);
  const std::optional<Sizes> strides = layout && !is_view && !is_part ? layout->strides_on(view.shape) : std::nullopt;
  const Sizes copied = layout && routine.relayout ? strides_of_copy(view.shape, *layout) : dense_strides(view.shape);
  const View seen{.dtype = view.dtype, .shape = view.shape, .strides = strides.value_or(copied)};
  const std::optional<Sizes> wanted = routine.relayout ? routine.relayout(input, seen) : std::nullopt;
  if (!layout || !strides || wanted) return copy_of(value, wanted.value_or(seen.strides));
  return {.buffer = place_of(base).buffer, .dtype = view.dtype, .layout = *layout};
}

void Lowering::add_routine(const Node& node, const RoutinePtr& routine) {
  std::vector<ValueId> values = node.inputs;
  for (const auto& [input, output] : routine->updates) {
    const ValueId first = std::exchange(values[input], kNone);
    const ValueId updated = node.outputs[output];
    if (first == kNone && updated == kNone) continue;
    if (first == kNone || updated == kNone || graph_->values[first].shape != graph_->values[updated].shape ||
        graph_->values[first].dtype != graph_->values[updated].dtype)
      fail<InputError>("{}: a tensor that it updates needs an output of the same shape and dtype", node.origin);
    list_.buffers[place_of(updated).buffer].is_layered = true;
    add_formula(first, place_of(updated), false);
  }
  Kernel kernel{.routine = routine, .first_written = values.size()};
  values.insert(values.end(), node.outputs.begin(), node.outputs.end());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == kNone) {
      kernel.tensors.emplace_back();
      kernel.buffers.push_back(kNone);
    } else {
      kernel.add_tensor(i < kernel.first_written ? operand(values[i], *routine, i) : place_of(values[i]),
                        graph_->values[values[i]].shape);
    }
  }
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
  } else if (const auto* reduced = node.as<Reduced>()) {
    if (!add_pairwise(*this, node, *reduced)) add_routine(node, reduction_routine(*reduced));
  } else if (const auto* multiplied = node.as<Multiplied>()) {
    add_routine(node, product_routine(*multiplied));
  } else if (const auto* routine = node.as<RoutinePtr>()) {
    add_routine(node, *routine);
  } else if (node.as<Masked>() != nullptr) {
    masks_.push_back(node.outputs[0]);
  }
}

/// Masks need no input, and so many can share a launch.
void Lowering::add_masks() {
  std::ranges::sort(masks_, {}, [&](ValueId value) { return graph_->producers[value]; });
  for (std::size_t first = 0; first < masks_.size(); first += kMostMasks) {
    Kernel kernel;
    std::vector<Masked> options;
    for (const ValueId mask : std::span(masks_).subspan(first, std::min(kMostMasks, masks_.size() - first))) {
      kernel.add_tensor(place_of(mask), graph_->values[mask].shape);
      options.push_back(*graph_->producer(mask).as<Masked>());
    }
    kernel.routine = masks_routine(std::move(options));
    node_ = graph_->producers[masks_[first]];
    add(std::move(kernel));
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
  add_masks();
  put_in_order(list_);
  return std::move(list_);
}

KernelList lower(const NodeList& graph) {
  return Lowering(graph).finish();
}

}  // namespace vktune::graph

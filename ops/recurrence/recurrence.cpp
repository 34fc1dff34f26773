// Recurrent layers over whole sequences, and their gradients through time.

#include "ops/recurrence/recurrence_problem.hpp"
#include "ops/registry.hpp"

namespace vktune {
namespace {

using Part = RecurrenceOperand;

const Sizes& shape_with_rank(const Placed& placed, std::size_t rank) {
  if (placed.view.shape.size() != rank)
    fail<InputError>("{} has the shape {}, but must have {} axes", placed.slot.label(), describe(placed.view.shape),
                     rank);
  return placed.view.shape;
}

void check_presence(const RecurrenceShape& shape, const std::vector<Part>& parts) {
  const bool is_lstm = shape.cell == Cell::lstm;
  if (parts[Part::last_cell].is_present != is_lstm || (parts[Part::first_cell].is_present && !is_lstm))
    fail<InputError>(
        "an LSTM must have a tensor for the cell state that it ends with, and other cells have no such state");
  if (parts[Part::reverse_bias].is_present != (parts[Part::bias].is_present && shape.directions == 2))
    fail<InputError>("each direction must have a bias, or none");
}

Call layer_call(Placement& placement, Cell cell, bool is_backward) {
  const Placed& gates = placement.at(is_backward ? "target" : "source");
  const std::int64_t rows = shape_with_rank(gates, 3)[1];
  const Sizes state = shape_with_rank(placement.at("last_hidden"), 3);
  const Placed* const starts = placement.find("starts");
  const RecurrenceShape shape{
      .cell = cell,
      .is_backward = is_backward,
      .steps = starts != nullptr ? shape_with_rank(*starts, 1)[0] - 1 : rows / std::max<std::int64_t>(state[1], 1),
      .batch = state[1],
      .hidden = state[2],
      .directions = placement.find("reverse_weights") != nullptr ? 2 : 1,
      .saves = !is_backward && placement.find("saved") != nullptr,
      .dtype = gates.view.dtype};
  shape.check();
  if (starts == nullptr ? rows % shape.batch != 0 : rows < shape.steps)
    fail<InputError>("{} rows do not make {} steps of {} sequences", rows, shape.steps, shape.batch);
  if (shape.directions * rows > INT32_MAX) fail<InputError>("a recurrence must have fewer than 2^31 rows");

  std::vector<Part> parts = shape.operands(rows, shape.dtype);
  for (Part& part : parts) {
    Placed* const placed = placement.find(part.name);
    part.is_present = placed != nullptr;
    if (placed == nullptr) continue;
    placed->expect(part.shape, part.dtype);
    placed->require_row_major();
  }
  check_presence(shape, parts);
  return recurrence_call(shape, parts);
}

}  // namespace

template <>
struct Described<Recurrence> final : OperationOn<Recurrence> {
  static constexpr const char* kName = "recurrence";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("cell", op().cell, kCellNames);
    description.reads({.name = "gates", .operand = "source", .key = "gates"}, op().gates);
    description.reads({"weights"}, op().weights);
    description.reads({"reverse_weights"}, op().reverse_weights);
    description.reads({"bias"}, op().bias);
    description.reads({"reverse_bias"}, op().reverse_bias);
    description.reads({.name = "initial_hidden", .operand = "first_hidden", .key = "initial_hidden"},
                      op().initial_hidden);
    description.reads({.name = "initial_cell", .operand = "first_cell", .key = "initial_cell"}, op().initial_cell);
    description.reads({"starts"}, op().starts);
    description.writes({.name = "output", .operand = "target", .key = "output"}, op().output);
    description.writes({.name = "final_hidden", .operand = "last_hidden", .key = "final_hidden"}, op().final_hidden);
    description.writes({.name = "final_cell", .operand = "last_cell", .key = "final_cell"}, op().final_cell);
    description.writes({"saved"}, op().saved);
    description.writes({.name = "previous", .operand = "extra", .key = "previous"}, op().previous);
  }

  Call call(Placement& placement) const override { return layer_call(placement, op().cell, /*is_backward=*/false); }
};

template <>
struct Described<RecurrenceBackward> final : OperationOn<RecurrenceBackward> {
  static constexpr const char* kName = "recurrence_backward";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("cell", op().cell, kCellNames);
    description.reads({"weights"}, op().weights);
    description.reads({"reverse_weights"}, op().reverse_weights);
    description.reads({"starts"}, op().starts);
    description.reads({"saved"}, op().saved);
    description.reads({.name = "grad_output", .operand = "source", .key = "grad_output"}, op().grad_output);
    description.reads({.name = "grad_final_hidden", .operand = "first_hidden", .key = "grad_final_hidden"},
                      op().grad_final_hidden);
    description.reads({.name = "grad_final_cell", .operand = "first_cell", .key = "grad_final_cell"},
                      op().grad_final_cell);
    description.writes({.name = "grad_gates", .operand = "target", .key = "grad_gates"}, op().grad_gates);
    description.writes({.name = "grad_recurrent", .operand = "extra", .key = "grad_recurrent"}, op().grad_recurrent);
    description.writes({.name = "grad_initial_hidden", .operand = "last_hidden", .key = "grad_initial_hidden"},
                       op().grad_initial_hidden);
    description.writes({.name = "grad_initial_cell", .operand = "last_cell", .key = "grad_initial_cell"},
                       op().grad_initial_cell);
  }

  Call call(Placement& placement) const override { return layer_call(placement, op().cell, /*is_backward=*/true); }
};

template struct detail::Entry<Recurrence>;
template struct detail::Entry<RecurrenceBackward>;

void register_recurrence(Registry& registry) {
  registry.families.push_back(recurrence_family());
  registry.nodes.insert(registry.nodes.end(), {node_of<Recurrence>(), node_of<RecurrenceBackward>()});
}

}  // namespace vktune

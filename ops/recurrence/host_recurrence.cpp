// One direction of one sequence in float64, which the reference kernel is checked against.

#include <cmath>
#include <map>

#include "ops/recurrence/recurrence_problem.hpp"

namespace vktune {
namespace {

using Part = RecurrenceOperand;

double logistic(double x) {
  return 1 / (1 + std::exp(-x));
}

class HostSequence {
 public:
  HostSequence(const RecurrenceShape& shape, const InputReader& input, std::int64_t direction, std::int64_t sequence)
      : shape_(shape), input_(&input), direction_(direction), sequence_(sequence) {
    const std::int64_t first_state = ((direction * shape.batch) + sequence) * shape.hidden;
    for (std::int64_t unit = 0; unit < shape.hidden; ++unit) {
      units_.push_back({.hidden = read(Part::first_hidden, first_state + unit),
                        .cell = shape.cell == Cell::lstm ? read(Part::first_cell, first_state + unit) : 0});
    }
    const bool is_reversed = (direction == 1) != shape.is_backward;
    for (std::int64_t step = 0; step < shape.steps; ++step) {
      row_ = ((is_reversed ? shape.steps - 1 - step : step) * shape.batch) + sequence_;
      shape.is_backward ? step_backward() : step_forward();
    }
    for (std::int64_t unit = 0; unit < shape.hidden; ++unit) {
      results_[{Part::last_hidden, first_state + unit}] = at(unit).hidden;
      results_[{Part::last_cell, first_state + unit}] = at(unit).cell;
    }
  }

  double result(std::size_t operand, std::int64_t element) const { return results_.at({operand, element}); }

 private:
  using Gates = std::array<double, 5>;

  struct Unit {
    double hidden = 0;
    double cell = 0;
    Gates recurrent{};  // the hidden state's share of the gates, or its gradient
  };

  Unit& at(std::int64_t unit) { return units_[static_cast<std::size_t>(unit)]; }
  double read(Part::Index operand, std::int64_t element) const {
    return (*input_)(operand, static_cast<std::uint64_t>(element));
  }
  double weight(std::int64_t gate, std::int64_t unit, std::int64_t other) const {
    return read(direction_ == 0 ? Part::weights : Part::reverse_weights,
                (((gate * shape_.hidden) + unit) * shape_.hidden) + other);
  }
  std::int64_t in_output(std::int64_t unit) const {
    return (((row_ * shape_.directions) + direction_) * shape_.hidden) + unit;
  }
  std::int64_t in_gates(std::int64_t unit, std::int64_t gate, std::int64_t count) const {
    return (((((direction_ * shape_.steps * shape_.batch) + row_) * count) + gate) * shape_.hidden) + unit;
  }
  Gates read_gates(Part::Index operand, std::int64_t unit, std::int64_t count) const {
    Gates gates{};
    for (std::int64_t i = 0; i < count; ++i)
      gates.at(static_cast<std::size_t>(i)) = read(operand, in_gates(unit, i, count));
    return gates;
  }
  void write_gates(Part::Index operand, std::int64_t unit, std::int64_t count, const Gates& gates) {
    for (std::int64_t i = 0; i < count; ++i)
      results_[{operand, in_gates(unit, i, count)}] = gates.at(static_cast<std::size_t>(i));
  }

  void step_forward() {
    for (std::int64_t unit = 0; unit < shape_.hidden; ++unit) {
      for (std::int64_t gate = 0; gate < shape_.gates(); ++gate) {
        double sum = read(direction_ == 0 ? Part::bias : Part::reverse_bias, (gate * shape_.hidden) + unit);
        for (std::int64_t other = 0; other < shape_.hidden; ++other)
          sum += weight(gate, unit, other) * at(other).hidden;
        at(unit).recurrent.at(static_cast<std::size_t>(gate)) = sum;
      }
    }
    for (std::int64_t unit = 0; unit < shape_.hidden; ++unit) {
      write_gates(Part::extra, unit, 1, {at(unit).hidden});
      const Gates saved = advance(at(unit), read_gates(Part::source, unit, shape_.gates()));
      write_gates(Part::saved, unit, saved_per_unit(shape_.cell), saved);
      results_[{Part::target, in_output(unit)}] = at(unit).hidden;
    }
  }

  /// Returns what is saved.
  Gates advance(Unit& unit, const Gates& given) const {
    const auto total = [&](std::size_t gate) { return given.at(gate) + unit.recurrent.at(gate); };
    Gates saved = {logistic(total(0)), logistic(total(1)), std::tanh(total(2)), logistic(total(3)), unit.cell};
    if (shape_.cell == Cell::lstm) {
      unit.cell = (saved[1] * unit.cell) + (saved[0] * saved[2]);
      unit.hidden = saved[3] * std::tanh(unit.cell);
    } else if (shape_.cell == Cell::gru) {
      saved = {saved[0], saved[1], std::tanh(given[2] + (saved[0] * unit.recurrent[2])), unit.recurrent[2],
               unit.hidden};
      unit.hidden = ((1 - saved[1]) * saved[2]) + (saved[1] * unit.hidden);
    } else {
      saved[0] = unit.hidden = shape_.cell == Cell::tanh ? std::tanh(total(0)) : std::max(total(0), 0.0);
    }
    return saved;
  }

  void step_backward() {
    for (std::int64_t unit = 0; unit < shape_.hidden; ++unit) {
      at(unit).hidden += read(Part::source, in_output(unit));
      const Gates of_gates = retreat(at(unit), read_gates(Part::saved, unit, saved_per_unit(shape_.cell)));
      write_gates(Part::target, unit, shape_.gates(), of_gates);
      write_gates(Part::extra, unit, shape_.gates(), at(unit).recurrent);
    }
    for (std::int64_t unit = 0; unit < shape_.hidden; ++unit) {
      for (std::int64_t gate = 0; gate < shape_.gates(); ++gate) {
        for (std::int64_t other = 0; other < shape_.hidden; ++other)
          at(other).hidden += weight(gate, unit, other) * at(unit).recurrent.at(static_cast<std::size_t>(gate));
      }
    }
  }

  /// Returns the gates' gradients.
  Gates retreat(Unit& unit, const Gates& saved) const {
    const auto slope = [](double sigmoid) { return sigmoid * (1 - sigmoid); };
    const double grad = std::exchange(unit.hidden, 0);
    if (shape_.cell == Cell::gru) {
      const auto [reset, update, fresh, recalled, before] = saved;
      const double of_fresh = grad * (1 - update) * (1 - (fresh * fresh));
      unit.hidden = grad * update;
      unit.recurrent = {of_fresh * recalled * slope(reset), grad * (before - fresh) * slope(update), of_fresh * reset};
      return {unit.recurrent[0], unit.recurrent[1], of_fresh};
    }
    if (shape_.cell == Cell::lstm) {
      const auto [in, forget, fresh, out, before] = saved;
      const double squashed = std::tanh((forget * before) + (in * fresh));
      const double of_cell = unit.cell + (grad * out * (1 - (squashed * squashed)));
      unit.cell = of_cell * forget;
      unit.recurrent = {of_cell * fresh * slope(in), of_cell * before * slope(forget),
                        of_cell * in * (1 - (fresh * fresh)), grad * squashed * slope(out)};
    } else if (shape_.cell == Cell::tanh) {
      unit.recurrent = {grad * (1 - (saved[0] * saved[0]))};
    } else {
      unit.recurrent = {saved[0] > 0 ? grad : 0};
    }
    return unit.recurrent;
  }

  RecurrenceShape shape_;
  const InputReader* input_;
  std::int64_t direction_;
  std::int64_t sequence_;
  std::int64_t row_ = 0;
  std::vector<Unit> units_;
  std::map<std::pair<std::size_t, std::int64_t>, double> results_;
};

}  // namespace

double recurrence_on_host(const RecurrenceShape& shape, std::size_t operand, std::uint64_t element,
                          const InputReader& input) {
  const Sizes sizes = shape.operands(shape.steps * shape.batch, shape.dtype).at(operand).shape;
  const auto index = static_cast<std::int64_t>(element);
  const std::int64_t line = index / sizes.back();
  const std::int64_t direction = sizes.size() == 2 ? index / shape.hidden % shape.directions : line / sizes[1];
  return HostSequence(shape, input, direction, line % shape.batch).result(operand, index);
}

}  // namespace vktune

#include "ops/recurrence/recurrence_problem.hpp"

#include <algorithm>
#include <cmath>

#include "generator/shader_types.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

using Part = RecurrenceOperand;

class RecurrenceProblem final : public Problem {
 public:
  explicit RecurrenceProblem(const RecurrenceShape& shape) : shape_(shape) {}

  std::string_view family() const override { return "recurrence"; }
  DType dtype() const override { return shape_.dtype; }
  std::vector<Field> fields() const override {
    return {choice_field("cell", shape_.cell, kCellNames),
            {"pass", shape_.is_backward ? "backward" : "forward", !shape_.is_backward},
            {"steps", shape_.steps},
            {"batch", shape_.batch},
            {"hidden", shape_.hidden},
            {"directions", shape_.directions, shape_.directions == 1},
            {"saves", std::int64_t{shape_.saves ? 1 : 0}, !shape_.saves}};
  }

  double flops() const override { return host_flops(0) * static_cast<double>(shape_.directions * shape_.batch); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const RecurrenceProblem*>(&other);
    if (theirs == nullptr || !is_as_wide_as(other) || theirs->shape_.is_backward != shape_.is_backward)
      return std::nullopt;
    const RecurrenceShape& that = theirs->shape_;
    // A step takes the same time however many there are.
    return (2 * doublings(shape_.hidden, that.hidden)) + doublings(shape_.gates(), that.gates()) +
           doublings(shape_.batch, that.batch) + doublings(shape_.directions, that.directions) +
           (doublings(shape_.steps, that.steps) / 8) + dtype_distance(other);
  }

  Call dense_call() const override { return call(shape_.operands(shape_.steps * shape_.batch, dtype())); }
  Call reference_call() const override { return call(shape_.operands(shape_.steps * shape_.batch, DType::f32)); }

  Call call(const std::vector<Part>& parts) const {
    Call call{.problem = shared_from_this()};
    for (const Part& part : parts) {
      call.operands.push_back(
          View::dense(part.dtype, part.is_present ? part.shape : Sizes{0}).operand(part.name, part.is_output));
    }
    for (const Part::Index each :
         {Part::source, Part::bias, Part::starts, Part::first_hidden, Part::first_cell, Part::saved, Part::extra})
      call.variables.emplace_back("HAS_" + uppercase(parts[each].name), parts[each].is_present);
    // Weights so small that errors fade from step to step, and saved gates that a sigmoid could give.
    const float radius = std::exp2(-std::ceil(std::log2(static_cast<float>(shape_.hidden)) / 2));
    call.operands[Part::weights].distribution = call.operands[Part::reverse_weights].distribution = {.radius = radius};
    if (shape_.gates() > 1) call.operands[Part::saved].distribution = uniform_between(0, 1);
    call.variables.insert(call.variables.end(), {{"DTYPE", static_cast<std::int64_t>(dtype())},
                                                 {"RESULT_DTYPE", static_cast<std::int64_t>(parts[Part::target].dtype)},
                                                 {"BACKWARD", shape_.is_backward},
                                                 {"GATES", shape_.gates()},
                                                 {"HIDDEN", shape_.hidden},
                                                 {"DIRECTIONS", shape_.directions},
                                                 {"steps", shape_.steps},
                                                 {"batch", shape_.batch},
                                                 {"rows", parts[Part::saved].shape[1]}});
    declare_choice(call, "CELL", shape_.cell, kCellNames);
    return call;
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    return recurrence_on_host(shape_, operand, element, input);
  }
  double host_flops(std::size_t /*operand*/) const override {
    return 2 * static_cast<double>(shape_.steps) * static_cast<double>(shape_.gates() * shape_.hidden * shape_.hidden);
  }

  ProblemPtr miniature() const override {
    RecurrenceShape small = shape_;
    small.steps = std::min<std::int64_t>(small.steps, 3);
    small.hidden = std::min<std::int64_t>(small.hidden, 7);
    if (small.steps == shape_.steps && small.hidden == shape_.hidden) return nullptr;
    small.batch = std::min<std::int64_t>(small.batch, 2);
    return std::make_shared<RecurrenceProblem>(small);
  }

  /// The matrix units take each step's vectors in the problem's dtype, so those roundings reach every result.
  Tolerance tolerance(std::size_t /*operand*/, DType /*stored*/) const override {
    const double error = 2e-5 + (4 * storage_roundoff(dtype()));
    return {.absolute = error, .relative = error};
  }

 private:
  RecurrenceShape shape_;
};

ProblemPtr parse_recurrence(const FieldReader& fields, DType dtype) {
  const bool is_backward = fields.choice("pass", {"forward", "backward"}, "forward") == 1;
  const RecurrenceShape shape{
      .cell = static_cast<Cell>(fields.choice("cell", {kCellNames.begin(), kCellNames.end()}, "lstm")),
      .is_backward = is_backward,
      .steps = fields.integer("steps", 1),
      .batch = fields.integer("batch", 1),
      .hidden = fields.integer("hidden", 1),
      .directions = fields.integer("directions", 1, 1),
      .saves = fields.flag("saves", false) && !is_backward,
      .dtype = dtype};
  shape.check();
  if (count_elements({shape.directions, shape.steps, shape.batch}) > INT32_MAX)
    fail<InputError>("a recurrence must have fewer than 2^31 rows");
  return std::make_shared<RecurrenceProblem>(shape);
}

}  // namespace

void RecurrenceShape::check() const {
  if (!computes_in_f32(dtype)) fail<InputError>("a recurrence takes f32, f16 or bf16, not {}", to_string(dtype));
  if (directions > 2) fail<InputError>("a recurrence has 1 or 2 directions, not {}", directions);
  if (std::min({steps, batch, hidden}) < 1)
    fail<InputError>("{} steps, {} sequences and {} units leave nothing to compute", steps, batch, hidden);
  if (hidden > kMostHiddenUnits) fail<InputError>("{} units are above the limit of {}", hidden, kMostHiddenUnits);
  if (count_elements({directions, batch, hidden}) > kMostStateElements)
    fail<InputError>("the state has more than {} elements", kMostStateElements);
}

std::vector<Part> RecurrenceShape::operands(std::int64_t rows, DType results) const {
  const Sizes of_gates = {directions, rows, gates() * hidden};
  const Sizes of_output = {rows, directions * hidden};
  const Sizes state = {directions, batch, hidden};
  const Sizes matrix = {gates() * hidden, hidden};
  const bool has_cell = cell == Cell::lstm;
  return {{"source", is_backward ? of_output : of_gates, dtype},
          {"weights", matrix, dtype},
          {"reverse_weights", matrix, dtype, false, directions == 2},
          {"bias", {matrix[0]}, dtype, false, !is_backward},
          {"reverse_bias", {matrix[0]}, dtype, false, !is_backward && directions == 2},
          {"starts", {steps + 1}, DType::i32, false, false},
          {"first_hidden", state, dtype},
          {"first_cell", state, dtype, false, has_cell},
          {"target", is_backward ? of_gates : of_output, results, true},
          {"saved", {directions, rows, saved_per_unit(cell) * hidden}, DType::f32, !is_backward, is_backward || saves},
          {"extra", is_backward ? of_gates : Sizes{directions, rows, hidden}, results, true,
           is_backward ? cell == Cell::gru : saves},
          {"last_hidden", state, results, true},
          {"last_cell", state, results, true, has_cell}};
}

Call recurrence_call(const RecurrenceShape& shape, const std::vector<Part>& operands) {
  return std::make_shared<RecurrenceProblem>(shape)->call(operands);
}

Family recurrence_family() {
  return {.name = "recurrence",
          .keys = {"cell", "pass", "steps", "batch", "hidden", "directions", "saves"},
          .parse = parse_recurrence};
}

}  // namespace vktune

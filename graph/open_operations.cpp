// Reads the primitives that the passes look into, and so checks their shapes in full.

#include <algorithm>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>

#include "generator/formula/operators.hpp"
#include "graph/node_reader.hpp"
#include "ops/gemm/gemm_problem.hpp"
#include "ops/reduce/reduce_call.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune::graph {
namespace {

constexpr std::int64_t kAnyInteger = -std::numeric_limits<std::int64_t>::max();

void require_same_dtype(const View& input, const View& output) {
  if (input.dtype != output.dtype)
    fail<InputError>("an input is {}, but the output is {}", to_string(input.dtype), to_string(output.dtype));
}

std::size_t read_axis(const NodeReader& reader, const View& view) {
  const AxisSet set = axis_set({reader.integer("axis", kAnyInteger, -1)}, view.shape.size());
  return static_cast<std::size_t>(std::countr_zero(set.to_ullong()));
}

/// The layout of `part` in a row-major `whole`.
Layout read_window(const NodeReader& reader, const View& part, const View& whole) {
  require_same_dtype(part, whole);
  const Sizes steps = reader.optional_integers("steps", kAnyInteger);
  const View window = View::of({.shape = part.shape, .strides = steps});
  const Operand reach = window.operand({}, false);
  const std::int64_t offset = reader.integer("offset", 0, 0);
  const std::int64_t first = offset - static_cast<std::int64_t>(reach.origin / size_of(window.dtype));
  if (first < 0 || first > whole.elements() - static_cast<std::int64_t>(reach.elements())) {
    fail<InputError>("the shape {} with the steps {} from {} leaves the {} elements of the whole", describe(part.shape),
                     describe(window.strides), offset, whole.elements());
  }
  return Layout::of(window.shape, window.strides, offset);
}

Constant read_constant(NodeReader& reader) {
  const View& output = reader.output("output");
  require_row_major(output, "output");
  const Json& items = reader.list("elements");
  if (std::ssize(items) != output.elements())
    fail<InputError>("there are {} elements for the shape {}", items.size(), describe(output.shape));
  const std::size_t size = size_of(output.dtype);
  Constant constant{.bytes = std::vector<std::byte>(items.size() * size)};
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::uint64_t bits = to_bits(output.dtype, read_scalar(items[i], "an element"));
    std::memcpy(&constant.bytes[i * size], &bits, size);
  }
  return constant;
}

Computed read_pointwise(NodeReader& reader) {
  const std::vector<View> inputs = reader.input_list("inputs");
  const View& output = reader.output("output");
  const std::string text = reader.text("formula");
  const Formula formula(text);
  if (formula.inputs() != inputs.size() || formula.outputs() != 1 || !formula.scalars().empty())
    fail<InputError>("the formula {} must have {} inputs, one output and no scalars", quote(text), inputs.size());
  std::vector<DType> dtypes = {output.dtype};
  for (const View& input : inputs) {
    if (input.shape != output.shape)
      fail<InputError>("an input has the shape {}, but the output {}", describe(input.shape), describe(output.shape));
    dtypes.push_back(input.dtype);
  }
  const auto steps = formula.steps();
  const DType compute = formula.compute_type(dtypes, {}, {});
  const bool is_bitwise = std::ranges::any_of(steps->steps, [](const FormulaStep& step) {
    return step.primitive != nullptr && step.primitive->real == nullptr;
  });
  if (compute == DType::boolean && is_bitwise) fail<InputError>("booleans take the logical operators, not the bitwise");
  return {.formula = steps, .compute = compute};
}

Viewed read_view(NodeReader& reader) {
  const View& input = reader.input("input");
  return {.layout = read_window(reader, reader.output("output"), input)};
}

Assembled read_overlay(NodeReader& reader) {
  const View& base = reader.input("base");
  const View& part = reader.input("part");
  const View& output = reader.output("output");
  require_same_dtype(base, output);
  if (base.shape != output.shape)
    fail<InputError>("the base has the shape {}, but the output {}", describe(base.shape), describe(output.shape));
  const Layout window = read_window(reader, part, output);
  View::of({.shape = part.shape, .strides = reader.optional_integers("steps", kAnyInteger)})
      .require_distinct_elements();
  return {.places = {Layout::identity(output.elements()), window}, .overlaps = true};
}

Assembled read_concatenation(NodeReader& reader) {
  const std::vector<View> inputs = reader.input_list("inputs");
  const View& output = reader.output("output");
  const std::size_t axis = read_axis(reader, output);
  const Sizes steps = dense_strides(output.shape);
  Assembled assembled;
  std::int64_t length = 0;
  for (const View& input : inputs) {
    require_same_dtype(input, output);
    Sizes fitting = output.shape;
    if (input.shape.size() == fitting.size()) fitting[axis] = std::min(input.shape[axis], fitting[axis] - length);
    if (input.shape != fitting)
      fail<InputError>("an input of the shape {} does not fit into {}", describe(input.shape), describe(output.shape));
    assembled.places.push_back(
        Layout::of(input.shape, steps, std::exchange(length, length + fitting[axis]) * steps[axis]));
  }
  if (length != output.shape[axis])
    fail<InputError>("the inputs have the length {}, but the output {}", length, output.shape[axis]);
  return assembled;
}

void require_results(const View* view, const char* name, std::int64_t count) {
  if (view == nullptr) return;
  require_row_major(*view, name);
  if (view->elements() != count)
    fail<InputError>("'{}' needs {} elements, but its shape is {}", name, count, describe(view->shape));
}

Reduced read_reduction(NodeReader& reader) {
  const View& input = reader.input("input");
  const Kind& kind = find_kind(reader.text("kind"), /*is_backward=*/false, std::array{Form::reduce});
  if (kind.name == "norm") fail<InputError>("the kind norm has no p here; use norm2, or a formula and a sum");
  const AxisSet set = axis_set(reader.integers("axes", kAnyInteger), input.shape.size());
  if (set.none()) fail<InputError>("'axes' is empty");
  Reduced reduced{.kind = std::string(kind.name), .axes = {}, .correction = reader.number("correction", 1)};
  std::int64_t rows = 1;
  for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
    if (set[axis]) reduced.axes.push_back(static_cast<std::int64_t>(axis));
    rows *= set[axis] ? 1 : input.shape[axis];
  }
  require_results(&reader.output("output"), "output", rows);
  if (kind.second.empty() && reader.find("second") != nullptr) fail<InputError>("{} has no second", kind.name);
  require_results(reader.optional_output("second"), "second", rows);
  return reduced;
}

Reduced read_top(NodeReader& reader) {
  const View& input = reader.input("input");
  const View& indices = reader.output("indices");
  const View& output = reader.output("output");
  const std::size_t axis = read_axis(reader, input);
  Sizes shape = input.shape;
  if (output.shape.size() == shape.size()) shape[axis] = std::min(shape[axis], output.shape[axis]);
  if (output.shape != shape || indices.shape != shape)
    fail<InputError>("the output and the indices must have the shape {}, but may be shorter on the axis",
                     describe(input.shape));
  require_same_dtype(input, output);
  require_row_major(indices, "indices");
  require_row_major(output, "output");
  std::string kind = reader.flag("largest", false) ? "largest" : "smallest";
  if (reader.flag("total", false)) kind += "_total";
  if (kind == "smallest_total") fail<InputError>("only the largest can be taken in the total order");
  return {.kind = kind, .axes = {static_cast<std::int64_t>(axis)}};
}

Multiplied read_gemm(NodeReader& reader) {
  const View& a = reader.input("a");
  const View& b = reader.input("b");
  const View* bias = reader.optional_input("bias");
  const View& output = reader.output("output");
  const Sizes& shape = output.shape;
  const auto with_ends = [&](std::int64_t rows, std::int64_t columns) {
    return shape.size() == 3 ? Sizes{shape[0], rows, columns} : Sizes{rows, columns};
  };
  if (shape.size() < 2 || shape.size() > 3 || a.shape.empty() ||
      a.shape != with_ends(shape[shape.size() - 2], a.shape.back()) ||
      b.shape != with_ends(a.shape.back(), shape.back()) || (bias != nullptr && bias->shape != Sizes{shape.back()})) {
    fail<InputError>("the shapes {}, {} and {} are not [m, k], [k, n] and [m, n], all with or without a batch{}",
                     describe(a.shape), describe(b.shape), describe(shape),
                     bias == nullptr ? "" : ", or the bias is not [n]");
  }
  for (const View* input : {&a, &b, bias == nullptr ? &a : bias}) require_same_dtype(*input, output);
  if (!is_floating(output.dtype) || output.dtype == DType::f64)
    fail<InputError>("it takes f32, f16 and bf16, not {}", to_string(output.dtype));
  require_row_major(output, "output");
  return {.precision = static_cast<Precision>(reader.choice("precision", precision_names(), "highest"))};
}

Masked read_mask(NodeReader& reader) {
  if (reader.output("output").dtype != DType::boolean) fail<InputError>("its output must be boolean");
  return {.probability = reader.number("probability"), .draw = reader.draw()};
}

}  // namespace

std::vector<Operation> open_operations() {
  return {{"constant", {"elements", "output"}, read_constant},
          {"pointwise", {"formula", "inputs", "output"}, read_pointwise},
          {"view", {"input", "steps", "offset", "output"}, read_view},
          {"overlay", {"base", "part", "steps", "offset", "output"}, read_overlay},
          {"concatenate", {"inputs", "axis", "output"}, read_concatenation},
          {"reduce", {"kind", "input", "axes", "correction", "output", "second"}, read_reduction},
          {"top", {"input", "axis", "largest", "total", "output", "indices"}, read_top},
          {"gemm", {"a", "b", "bias", "precision", "output"}, read_gemm},
          {"keep", {"probability", "draw", "output"}, read_mask}};
}

}  // namespace vktune::graph

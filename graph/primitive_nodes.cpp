// Reads the primitives that the passes look into, and so checks their shapes in full.

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "graph/node_reader.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune::graph {
namespace {

/// The layout of `part` in a row-major `whole`.
Layout read_window(const NodeReader& reader, const View& part, const View& whole) {
  require_same_dtype(part.dtype, whole.dtype);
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
  const DType compute = formula.compute_type(dtypes, {}, {});
  const bool is_bitwise = std::ranges::any_of(formula.steps(), [](const FormulaStep& step) {
    return step.primitive != nullptr && step.primitive->real == nullptr;
  });
  if (compute == DType::boolean && is_bitwise) fail<InputError>("booleans take the logical operators, not the bitwise");
  return {.formula = formula, .compute = compute};
}

Viewed read_view(NodeReader& reader) {
  const View& input = reader.input("input");
  return {.layout = read_window(reader, reader.output("output"), input)};
}

Assembled read_overlay(NodeReader& reader) {
  const View& base = reader.input("base");
  const View& part = reader.input("part");
  const View& output = reader.output("output");
  require_same_dtype(base.dtype, output.dtype);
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
  const std::size_t axis = axis_index(reader.integer("axis", kAnyInteger, -1), output.shape.size());
  const Sizes steps = dense_strides(output.shape);
  Assembled assembled;
  std::int64_t length = 0;
  for (const View& input : inputs) {
    require_same_dtype(input.dtype, output.dtype);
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

}  // namespace

std::vector<NodeKind> primitive_nodes() {
  return {{"constant", {"elements", "output"}, read_constant},
          {"pointwise", {"formula", "inputs", "output"}, read_pointwise},
          {"view", {"input", "steps", "offset", "output"}, read_view},
          {"overlay", {"base", "part", "steps", "offset", "output"}, read_overlay},
          {"concatenate", {"inputs", "axis", "output"}, read_concatenation}};
}

}  // namespace vktune::graph

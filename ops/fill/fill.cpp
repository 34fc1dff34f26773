#include <algorithm>
#include <cmath>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/fill/draws.hpp"
#include "support/arithmetic.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr auto kLawNames = std::to_array<std::string_view>({"uniform", "normal", "integers"});

template <std::uint64_t Draw::* kField, unsigned kShift>
Scalar word_of(const Draw& draw) {
  return static_cast<std::int64_t>((draw.*kField >> kShift) & 0xffffffffU);
}

/// For the kernels of fill/philox.glsl.
Call call_by_fours(Placement& placement, std::string kernel, DType real) {
  Call call = placement.untuned_call(std::move(kernel));
  const std::int64_t elements = placement.at("target").view.elements();
  call.variables.insert(
      call.variables.end(),
      {{"elements", elements}, {"count", ceil_div<std::int64_t>(elements, 4)}, {"WIDE", needs_wide_offsets(call)}});
  for (const Placed& each : placement.tensors()) {
    call.macros.emplace_back("ALIGN_" + uppercase(each.slot.operand),
                             std::to_string(common_alignment({static_cast<std::int64_t>(each.view.address)})));
  }
  declare_types(call, real);
  return call;
}

void check_law(const RandomFill& operation) {
  const double first = to_double(operation.first);
  const double second = to_double(operation.second);
  if (operation.law != Law::integers && !is_floating(operation.output.dtype))
    fail<InputError>("this law needs a floating output, not {}", to_string(operation.output.dtype));
  if (operation.law == Law::normal ? second < 0 : second < first)
    fail<InputError>("the parameters {} and {} leave nothing to draw", first, second);
  if (operation.law != Law::uniform) return;
  const DType dtype = operation.output.dtype;
  const auto holds = [](DType type, double value) { return std::isfinite(to_double(cast(type, value))); };
  if (!holds(dtype, first) || !holds(dtype, second) || !holds(arithmetic_type(dtype), second - first))
    fail<InputError>("the range from {} to {} is out of bounds for {}", first, second, to_string(dtype));
}

/// The next float of the dtype upwards, from one that it holds.
double float_above(DType dtype, double value) {
  if (value == 0) return to_double(from_bits(dtype, 1));
  const std::uint64_t bits = to_bits(dtype, value);
  return to_double(from_bits(dtype, value > 0 ? bits + 1 : bits - 1));
}

/// The least and the largest float that a uniform draw may give. They are in its range whether they are compared with
/// its ends as given, or as rounded to the dtype. A range that has no such float gives its rounded start.
std::pair<double, double> floats_within(const RandomFill& operation) {
  const DType dtype = operation.output.dtype;
  const double start = to_double(cast(dtype, to_double(operation.first)));
  const double end = to_double(cast(dtype, to_double(operation.second)));
  const double least = start < to_double(operation.first) ? float_above(dtype, start) : start;
  const double most = -float_above(dtype, -end);
  return least <= most ? std::pair(least, most) : std::pair(start, start);
}

}  // namespace

void add_draws(Scalars& scalars, std::span<const Draw> draws) {
  const auto add = [&](const char* name, Scalar (*word)(const Draw&)) {
    for (const Draw& draw : draws) scalars.add(name, draw, word);
  };
  add("seed_low", word_of<&Draw::seed, 0>);
  add("seed_high", word_of<&Draw::seed, 32>);
  add("offset_low", word_of<&Draw::offset, 0>);
  add("offset_high", word_of<&Draw::offset, 32>);
}

Scalar drop_threshold(double probability) {
  if (std::isnan(probability) || probability < 0 || probability > 1)
    fail<InputError>("the probability is {}, but must be from 0 to 1", probability);
  return std::round(0x1p31 * probability);
}

template <>
struct Described<Sequence> final : OperationOn<Sequence> {
  static constexpr const char* kName = "sequence";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.argument("start", op().start);
    description.argument("step", op().step);
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    const View& view = placement.at("target").require_row_major();
    Call call = placement.untuned_call("fill/sequence");
    call.variables.insert(call.variables.end(), {{"count", view.elements()}, {"WIDE", needs_wide_offsets(call)}});
    const bool counts_in_f64 = is_floating(view.dtype) && placement.device().features.float64;
    declare_types(call, counts_in_f64 ? DType::f64 : arithmetic_type(view.dtype));
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    scalars.add("start", op().start);
    scalars.add("increment", op().step);
  }
};

template <>
struct Described<RandomFill> final : OperationOn<RandomFill> {
  static constexpr const char* kName = "random_fill";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("law", op().law, kLawNames);
    description.argument("first", op().first);
    description.argument("second", op().second);
    description.draws({.seed = &op().draw.seed, .offset = &op().draw.offset});
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    if (Placed& output = placement.at("target"); !output.view.is_dense()) output.require_row_major();
    Call call = call_by_fours(placement, "fill/random",
                              op().law == Law::integers ? DType::i64 : arithmetic_type(op().output.dtype));
    declare_choice(call, "LAW", op().law, kLawNames);
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    check_law(op());
    scalars.add("first", op().first);
    scalars.add("second", op().second);
    if (op().law == Law::uniform) {
      const auto [least, most] = floats_within(op());
      scalars.add("least", least);
      scalars.add("most", most);
    }
    add_draws(scalars, {&op().draw, 1});
  }
};

template <>
struct Described<RandomDrop> final : OperationOn<RandomDrop> {
  static constexpr const char* kName = "random_drop";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.reads({"input", "source"}, op().input);
    description.writes({"output", "target"}, op().output);
    description.writes({"kept"}, op().kept);
  }

  Call call(Placement& placement) const override {
    const View view = placement.at("source").view;
    if (!is_floating(view.dtype)) fail<InputError>("input must have a floating dtype, not {}", to_string(view.dtype));
    placement.at("target").expect(view.shape, view.dtype);
    placement.at("kept").expect(view.shape, DType::boolean);
    const auto lies_alike = [&](const Placed& each) { return each.view.has_layout_of(view); };
    if (!view.is_dense() || !std::ranges::all_of(placement.tensors(), lies_alike))
      std::ranges::for_each(placement.tensors(), &Placed::require_row_major);
    return call_by_fours(placement, "fill/drop", arithmetic_type(view.dtype));
  }

  void set_scalars(Scalars& scalars) const override {
    scalars.add("drop_below", drop_threshold(op().probability));
    scalars.add("scale", op().probability < 1 ? 1 / (1 - op().probability) : 0);
    add_draws(scalars, {&op().draw, 1});
  }
};

template struct detail::Entry<Sequence>;
template struct detail::Entry<RandomFill>;
template struct detail::Entry<RandomDrop>;

void register_fill(Registry& registry) {
  registry.nodes.insert(registry.nodes.end(), {node_of<Sequence>(), node_of<RandomFill>("random")});
  register_masks(registry);
  register_fill_tests(registry);
}

}  // namespace vktune

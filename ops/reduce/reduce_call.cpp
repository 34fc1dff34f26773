#include "ops/reduce/reduce_call.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

/// A position's offsets: in x and the tensors like it, among the rows' results, and in weight and bias.
enum StrideSet : std::uint8_t { kData, kResults, kSide, kStrideSets };

/// What has a weight of its own, where a backward pass can sum its gradients; see templates/reduce/gradients.glsl.
enum class Fusable : std::uint8_t { no, per_element, per_segment };

struct Geometry {
  Axes kept;
  Axes reduced;
};

Geometry find_geometry(const ReduceLayout& layout) {
  const Sizes rows = layout.strides_over(~layout.reduced);
  const bool has_side = layout.operands[kWeight] || layout.operands[kBias] || layout.kind->is_backward;
  const Sizes sides = layout.strides_over(has_side ? layout.parameters : AxisSet());
  Axes kept;
  Axes reduced;
  for (std::size_t i = layout.shape.size(); i-- > 0;) {
    (layout.reduced[i] ? reduced : kept)
        .push_back({.size = layout.shape[i], .strides = {layout.strides[i], rows[i], sides[i]}});
  }
  sort_axes(kept);
  // Positions in a row count in the order of the shape, whatever that of memory.
  if (!layout.kind->is_indexed()) sort_axes(reduced);
  return {.kept = collapse(kept, kStrideSets), .reduced = collapse(reduced, kStrideSets)};
}

DType compute_type(const ReduceLayout& layout) {
  const Integers integers = layout.kind->integers;
  const DType input = layout.operands[kX]->dtype;
  if (integers == Integers::keep || integers == Integers::test) return arithmetic_type(input);
  if (integers == Integers::bits) return DType::i64;
  const Slot of_row = layout.operands[kFirst] ? kFirst : kSecond;
  const DType output = layout.operands[layout.operands[kY] ? kY : of_row]->dtype;
  if (input == DType::f64 || output == DType::f64) return DType::f64;
  if (integers == Integers::convert || is_floating(input) || is_floating(output)) return DType::f32;
  return input == DType::i64 || output == DType::i64 ? DType::i64 : DType::i32;
}

void declare_operands(Call& call, const ReduceLayout& layout) {
  for (std::size_t i = 0; i < kSlots; ++i) {
    const auto& start = layout.operands.at(i);
    const Extent extent = extent_of(*layout.kind, static_cast<Slot>(i));
    View view{.dtype = start ? start->dtype : DType::f32, .shape = layout.shape, .strides = layout.strides};
    if (!start || extent != Extent::element) view = View::dense(view.dtype, {start ? layout.count(extent) : 0});
    declare_operand(call, call.operands.emplace_back(view.operand(kSlotNames.at(i), i >= kY)));
  }
  if (layout.kind->integers == Integers::bits && is_floating(layout.operands[kX]->dtype)) {
    auto& [name, read] = *std::ranges::find(call.macros, "FROM_X", &decltype(call.macros)::value_type::first);
    name += "(chunk, i)";
    read = fmt::format("packUint2x32(unpackDouble2x32(double({}(chunk, i))))", read);
  }
  Operand side = call.operands[layout.operands[kWeight] ? kWeight : kBias];
  side.name = "side";
  declare_operand(call, side);
  const DType compute = compute_type(layout);
  declare_types(call, compute);
  if (layout.kind->form != Form::scan && !layout.operands[kDy] && compute == DType::f32) call.joint = kX;
}

bool mentions(std::string_view glsl, std::string_view name) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz_.";
  const std::string padded = fmt::format(" {} ", glsl);
  for (std::size_t at = padded.find(name); at != std::string::npos; at = padded.find(name, at + 1)) {
    if (kLetters.find(padded[at - 1]) == std::string::npos &&
        kLetters.find(padded[at + name.size()]) == std::string::npos)
      return true;
  }
  return false;
}

void declare_kind(Call& call, const Kind& kind) {
  const auto& [state, identity, map, combine, shortcut] = kind.accumulator;
  for (const auto& [name, glsl] : {std::pair("IDENTITY", identity),
                                   {"MAP", map},
                                   {"COMBINE", combine},
                                   {"CONSTANTS", kind.constants},
                                   {"APPLY", kind.apply},
                                   {"FIRST", kind.first},
                                   {"SECOND", kind.second}}) {
    call.macros.emplace_back(name, fmt::format("({})", glsl));
  }
  call.macros.emplace_back("STATE", state);
  const int values = state == "Real" || kind.is_indexed() ? 1 : state.back() - '0';
  declare_choice(call, "FORM", kind.form, {"reduce", "normalize", "scan"});
  declare_choice(call, "SHORTCUT", shortcut, {"no_shortcut", "moments", "exponentials"});
  call.variables.insert(call.variables.end(), {{"VALUES", values},
                                               {"INDEXED", kind.is_indexed()},
                                               {"MAP_READS_X", mentions(map, "x")},
                                               {"HAS_ARGUMENT", kind.parameter != 0}});
  call.scalars = {{"argument", kind.parameter}, {"momentum", 0.0}};
}

/// The alignment of all steps in a stride set but those along `inner`, or 1 if `inner` is not contiguous.
std::int64_t aligned_steps(const Geometry& geometry, const Axis& inner, std::size_t set) {
  Sizes steps;
  for (const Axes* axes : {&geometry.kept, &geometry.reduced}) {
    for (const Axis& axis : *axes) steps.push_back(&axis == &inner ? 0 : axis.strides[set]);
  }
  return inner.strides[set] == 1 ? common_alignment(steps) : 1;
}

/// How wide a vector may be. All of these count elements.
void declare_alignment(Call& call, const ReduceLayout& layout, const Geometry& geometry) {
  const auto first_element = [&](std::size_t slot) {
    const auto& start = layout.operands.at(slot);
    return start ? static_cast<std::int64_t>(start->address % 16 / size_of(start->dtype)) : 0;
  };
  const std::int64_t lead = first_element(kX);
  std::int64_t congruent = 16;
  std::size_t widest = 1;
  for (std::size_t i = 0; i < kSlots; ++i) {
    if (!layout.operands.at(i) || extent_of(*layout.kind, static_cast<Slot>(i)) != Extent::element) continue;
    congruent = common_alignment({congruent, first_element(i) - lead});
    widest = std::max(widest, size_of(layout.operands.at(i)->dtype));
  }
  for (const auto& [name, inner] :
       {std::pair("along", &geometry.reduced.front()), {"across", &geometry.kept.front()}}) {
    call.variables.emplace_back(
        fmt::format("aligned_{}", name),
        common_alignment({aligned_steps(geometry, *inner, kData), inner->size, congruent, lead}));
    call.variables.emplace_back(
        fmt::format("side_aligned_{}", name),
        common_alignment({aligned_steps(geometry, *inner, kSide), first_element(kWeight), first_element(kBias)}));
  }
  call.variables.insert(call.variables.end(),
                        {{"lead", lead},
                         {"congruent", geometry.reduced.front().strides[kData] == 1 ? congruent : 1},
                         {"aligned_steps", aligned_steps(geometry, geometry.reduced.front(), kData)},
                         {"widest", widest}});
}

void declare_geometry(Call& call, const Geometry& geometry) {
  const Axis& width = geometry.kept.front();
  const Axis& length = geometry.reduced.front();
  const auto slabs = std::span(geometry.kept).subspan(1);
  const auto segments = std::span(geometry.reduced).subspan(1);
  const std::int64_t count = count_positions(geometry.reduced);
  const std::int64_t step = std::abs(width.strides[kData]);
  declare_choice(call, "STRIDE_SETS", kStrideSets, {"data_strides", "result_strides", "side_strides"});
  StrideCode code;
  call.macros.insert(call.macros.end(), {{"ALONG_WIDTH", code.strides(width)},
                                         {"WALK_SLABS", code.walk(slabs)},
                                         {"ALONG_LENGTH", code.strides(length)},
                                         {"WALK_SEGMENTS", code.walk(segments)}});
  code.finish(call, std::max<std::int64_t>(count, 1) * std::max<std::int64_t>(count_positions(geometry.kept), 1));
  call.variables.insert(call.variables.end(),
                        {{"KEPT_RANK", slabs.empty() ? 1 : 2},
                         {"REDUCED_RANK", segments.empty() ? 1 : 2},
                         {"width", width.size},
                         {"slabs", count_positions(slabs)},
                         {"length", length.size},
                         {"segments", count_positions(segments)},
                         {"count", count},
                         {"is_columnar", step > 0 && (length.size <= 1 || step < std::abs(length.strides[kData]))}});
}

Fusable fusable(const ReduceLayout& layout, const Geometry& geometry) {
  const Axes& axes = geometry.reduced;
  if (layout.count(Extent::element) == 0) return Fusable::no;
  if (layout.kind->affine == Affine::reduced)
    return axes.size() == 1 && axes.front().strides[kSide] == 1 ? Fusable::per_element : Fusable::no;
  const bool has_channel_segments = axes.size() == 1 || (axes.size() == 2 && axes[1].strides[kSide] == 1);
  return axes.front().strides[kSide] == 0 && has_channel_segments ? Fusable::per_segment : Fusable::no;
}

/// The gradients of weight and bias are a reduction too, with the roles of rows and parameters swapped.
void declare_gradients(Call& call, const ReduceLayout& layout, const Geometry& geometry) {
  const auto& operands = layout.operands;
  const bool has_gradients =
      layout.kind->is_backward && layout.kind->affine != Affine::kept && (operands[kFirst] || operands[kSecond]);
  // The weight's gradient needs each row's drift; see templates/reduce/state.glsl.
  const bool has_drifts = has_gradients && layout.kind->is_centred() && operands[kFirst];
  const std::uint64_t drift_bytes = has_drifts ? call.operands[kRstd].bytes : 0;
  call.variables.insert(call.variables.end(), {{"has_gradients", has_gradients},
                                               {"drift_bytes", drift_bytes},
                                               {"WRITES_DRIFTS", 0},
                                               {"READS_DRIFTS", 0},
                                               {"parameters", layout.count(Extent::parameter)}});
  declare_choice(call, "fusable", has_gradients ? fusable(layout, geometry) : Fusable::no,
                 {"not_fused", "per_element", "per_segment"});
  if (!has_gradients) return;
  ReduceLayout part{.kind = &gradients_kind(),
                    .shape = layout.shape,
                    .strides = layout.strides,
                    .reduced = ~layout.parameters,
                    .parameters = ~layout.reduced};
  for (const Slot slot : {kX, kDy, kFirst, kSecond}) part.operands.at(slot) = operands.at(slot);
  part.operands[kWeight] = operands[kRstd];
  part.operands[kBias] = operands[kMean];
  Call sums = reduce_call(part, call.problem);
  std::ranges::find(sums.variables, "READS_DRIFTS", &Variables::value_type::first)->second = drift_bytes > 0 ? 1 : 0;
  sums.operands.push_back({.name = "given_drifts", .bytes = drift_bytes});
  call.parts["gradients"] = std::make_shared<Call>(std::move(sums));
}

}  // namespace

Extent extent_of(const Kind& kind, Slot slot) {
  if (slot == kX || slot == kDy || slot == kY || kind.form == Form::scan) return Extent::element;
  const bool is_gradient = kind.is_backward && (slot == kFirst || slot == kSecond);
  return slot == kWeight || slot == kBias || is_gradient ? Extent::parameter : Extent::row;
}

bool takes(const Kind& kind, Slot slot) {
  const bool is_affine = kind.affine != Affine::none;
  switch (slot) {
    case kX:
      return true;
    case kDy:
      return kind.is_backward;
    case kWeight:
      return is_affine;
    case kBias:
      return is_affine && !kind.is_backward;
    case kMean:
      return kind.is_backward && kind.is_centred();
    case kRstd:
      return kind.is_backward && is_affine;
    case kY:
      return kind.form != Form::reduce;
    case kFirst:
      return !kind.first.empty() && kind.form != Form::scan;
    case kSecond:
      return !kind.second.empty();
    default:
      return kind.affine == Affine::kept && !kind.is_backward;
  }
}

std::int64_t ReduceLayout::count(AxisSet axes) const {
  std::int64_t product = 1;
  for (std::size_t i = 0; i < shape.size(); ++i) product *= axes[i] ? shape[i] : 1;
  return product;
}

std::int64_t ReduceLayout::count(Extent extent) const {
  if (extent == Extent::parameter) return count(parameters);
  return count(extent == Extent::row ? ~reduced : ~AxisSet());
}

Sizes ReduceLayout::strides_over(AxisSet axes) const {
  Sizes result(shape.size());
  std::int64_t stride = 1;
  for (std::size_t i = shape.size(); i-- > 0;) {
    if (axes[i]) result[i] = std::exchange(stride, stride * shape[i]);
  }
  return result;
}

AxisSet axis_set(const Sizes& axes, std::size_t rank) {
  AxisSet set;
  for (const std::int64_t axis : axes) {
    const std::size_t index = axis_index(axis, rank);
    if (set[index]) fail<InputError>("the axes {} name dimension {} twice", describe(axes), index);
    set[index] = true;
  }
  return set;
}

AxisSet parameter_axes(const Kind& kind, AxisSet reduced, AxisSet channels) {
  if (kind.affine == Affine::none) return {};
  if (kind.affine == Affine::channels) return channels;
  return kind.affine == Affine::kept ? ~reduced : reduced;
}

Call reduce_call(const ReduceLayout& layout, ProblemPtr problem) {
  if (layout.kind->needs_elements && layout.count(layout.reduced) == 0) {
    fail<InputError>("{} of no elements is not defined, and a reduced axis of the shape {} is empty", layout.kind->name,
                     describe(layout.shape));
  }
  const Geometry geometry = find_geometry(layout);
  Call call{.problem = std::move(problem)};
  declare_operands(call, layout);
  declare_kind(call, *layout.kind);
  declare_alignment(call, layout, geometry);
  declare_geometry(call, geometry);
  declare_gradients(call, layout, geometry);
  return call;
}

}  // namespace vktune

#include "ops/index/lookup_calls.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "runtime/faults/fault_log.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

// The sets of strides. The tensors of positions follow.
constexpr std::size_t kValues = 0;
constexpr std::size_t kTable = 1;
constexpr std::size_t kFirstIndex = 2;
constexpr std::size_t kMostIndices = 16;

std::vector<View> views_of(Placement& placement) {
  std::vector<View> views = {placement.at("values").view, placement.at("table").view};
  std::ranges::copy(placement.views("indices"), std::back_inserter(views));
  return views;
}

/// Those of `shape`, from the innermost.
Axes axes_of(const Sizes& shape, const Sizes& followed, std::span<const View> views) {
  const View& table = views[kTable];
  const std::size_t indices = static_cast<std::size_t>(std::ranges::count(followed, -1));
  Axes axes;
  for (std::size_t i = shape.size(); i-- > 0;) {
    axes.push_back({.size = shape[i], .strides = Sizes(kFirstIndex + indices)});
    axes.back().strides[kValues] = views[kValues].strides[i];
  }
  for (std::size_t i = 0; i < followed.size(); ++i) {
    if (followed[i] < 0) continue;
    Axis& axis = axes[shape.size() - 1 - static_cast<std::size_t>(followed[i])];
    if (axis.size > table.shape[i])
      fail<InputError>("the values {} are longer on axis {} than the table {} on axis {}", describe(shape), followed[i],
                       describe(table.shape), i);
    axis.strides[kTable] += table.strides[i];
  }
  for (std::size_t set = kFirstIndex; set < kFirstIndex + indices; ++set) {
    const View& index = views[set];
    if (index.dtype != DType::i32 && index.dtype != DType::i64)
      fail<InputError>("positions must be i32 or i64, not {}", to_string(index.dtype));
    for (std::size_t back = 0; back < index.shape.size(); ++back) {
      const std::size_t own = index.shape.size() - 1 - back;
      if (back >= axes.size() || (index.shape[own] != 1 && index.shape[own] != axes[back].size))
        fail<InputError>("positions of the shape {} do not broadcast to the values' {}", describe(index.shape),
                         describe(shape));
      axes[back].strides[set] = index.shape[own] > 1 ? index.strides[own] : 0;
    }
  }
  return axes;
}

bool is_indexed(const Axis& axis) {
  return std::ranges::any_of(std::span(axis.strides).subspan(kFirstIndex), [](std::int64_t step) { return step != 0; });
}

/// Makes the innermost axis step by several elements where both sides hold them in a row. Returns their bytes.
std::int64_t widen(Axes& axes, const Sizes& steps, std::span<const View> views) {
  const auto size = static_cast<std::int64_t>(size_of(views[kTable].dtype));
  Axis& inner = axes.front();
  if (inner.strides[kValues] != 1 || inner.strides[kTable] != 1 || is_indexed(inner)) return size;
  Sizes offsets = {inner.size * size, static_cast<std::int64_t>(views[kValues].address | views[kTable].address)};
  for (const std::int64_t step : steps) offsets.push_back(step * size);
  for (const Axis& axis : std::span(axes).subspan(1))
    offsets.push_back((axis.strides[kValues] | axis.strides[kTable]) * size);
  const std::int64_t bytes = common_alignment(offsets);
  inner.size /= bytes / size;
  inner.strides[kValues] = inner.strides[kTable] = bytes / size;
  return bytes;
}

}  // namespace

Sizes followed_axes(const Lookup& operation) {
  if (operation.coordinates.size() != operation.table.shape.size()) {
    fail<InputError>("there are {} coordinates, but the table has the shape {}", operation.coordinates.size(),
                     describe(operation.table.shape));
  }
  Sizes axes;
  for (const Coordinate& coordinate : operation.coordinates) {
    const auto* axis = std::get_if<std::int64_t>(&coordinate);
    if (axis != nullptr && (*axis < 0 || *axis >= std::ssize(operation.values.shape)))
      fail<InputError>("the values of the shape {} have no axis {}", describe(operation.values.shape), *axis);
    axes.push_back(axis == nullptr ? -1 : *axis);
  }
  return axes;
}

Call lookup_call(Placement& placement, std::string_view kernel, const Lookup& operation) {
  const Sizes followed = followed_axes(operation);
  const std::vector<View> views = views_of(placement);
  if (views.size() > kFirstIndex + kMostIndices)
    fail<InputError>("at most {} coordinates may be tensors", kMostIndices);
  Call call = placement.untuned_call(std::string(kernel));
  Axes axes = axes_of(views[kValues].shape, followed, views);
  Sizes sizes;
  Sizes steps;
  std::int64_t long_indices = 0;
  for (std::size_t i = 0; i < followed.size(); ++i) {
    if (followed[i] >= 0) continue;
    if (views[kFirstIndex + sizes.size()].dtype == DType::i64) long_indices += std::int64_t{1} << sizes.size();
    sizes.push_back(views[kTable].shape[i]);
    steps.push_back(views[kTable].strides[i]);
  }
  sort_axes(axes);
  axes = collapse(axes, kFirstIndex + sizes.size());
  const std::int64_t bytes = kernel == "index/places" ? 0 : widen(axes, steps, views);
  StrideCode code;
  call.macros.emplace_back("WALK", code.walk(axes));
  code.finish(call, count_positions(axes));
  call.variables.insert(call.variables.end(), {{"count", count_positions(axes)},
                                               {"BYTES", bytes},
                                               {"FAULT_SLOTS", FaultLog::kSlots},
                                               {"WRAPS", operation.wraps},
                                               {"INDICES", std::ssize(sizes)},
                                               {"LONG_INDICES", long_indices}});
  call.arrays.insert({{"sizes", sizes}, {"steps", steps}});
  declare_types(call, DType::i32);
  return call;
}

std::vector<bool> find_columns(const Lookup& operation) {
  std::vector<View> views = {View::of(operation.values), View::of(operation.table)};
  for (const Coordinate& coordinate : operation.coordinates) {
    if (const auto* positions = std::get_if<Tensor>(&coordinate)) views.push_back(View::of(*positions));
  }
  std::vector<bool> columns;
  for (const Axis& axis : axes_of(operation.values.shape, followed_axes(operation), views))
    columns.insert(columns.begin(), axis.strides[kTable] != 0 && !is_indexed(axis));
  return columns;
}

Call runs_call(Placement& placement, const Lookup& operation, const std::vector<bool>& is_column) {
  const Sizes followed = followed_axes(operation);
  const std::vector<View> views = views_of(placement);
  Call call = placement.untuned_call("index/combine");
  Axes columns;
  Axes entries;
  const View& values = views[kValues];
  for (std::size_t i = values.shape.size(); i-- > 0;) {
    Axis axis{.size = values.shape[i], .strides = {values.strides[i], 0}};
    for (std::size_t own = 0; own < followed.size() && is_column[i]; ++own)
      axis.strides[kTable] += std::cmp_equal(followed[own], i) ? views[kTable].strides[own] : 0;
    (is_column[i] ? columns : entries).push_back(axis);
  }
  sort_axes(columns);
  StrideCode code;
  call.macros.emplace_back("WALK_COLUMNS", code.walk(collapse(columns, 2)));
  call.macros.emplace_back("WALK_ENTRIES", code.walk(collapse(entries, 2)));
  code.finish(call, values.elements());
  call.variables.insert(call.variables.end(), {{"count", values.elements()},
                                               {"entries", count_positions(entries)},
                                               {"columns", count_positions(columns)},
                                               {"columns_reciprocal", division_multiplier(count_positions(columns))}});
  declare_types(call, arithmetic_type(values.dtype));
  return call;
}

}  // namespace vktune

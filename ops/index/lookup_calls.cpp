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
    axis.strides[kTable] += table.strides[i];
  }
  for (std::size_t set = kFirstIndex; set < kFirstIndex + indices; ++set) {
    const View& index = views[set];
    require_positions(index.dtype);
    for (std::size_t back = 0; back < index.shape.size(); ++back) {
      const std::size_t own = index.shape.size() - 1 - back;
      axes[back].strides[set] = index.shape[own] > 1 ? index.strides[own] : 0;
    }
  }
  return axes;
}

bool is_indexed(const Axis& axis) {
  return std::ranges::any_of(std::span(axis.strides).subspan(kFirstIndex), [](std::int64_t step) { return step != 0; });
}

/// Where the values do not tell the order, as when they repeat one number, the table does. An axis that only changes
/// positions counts as the table's axis for those.
void sort_lookup_axes(Axes& axes, const Sizes& steps) {
  for (Axis& axis : axes) {
    const std::int64_t own = axis.strides[kTable];
    for (std::size_t i = 0; i < steps.size() && own == 0; ++i) {
      if (axis.strides[kFirstIndex + i] != 0) axis.strides[kTable] = steps[i];
    }
    axis.strides.push_back(own);
  }
  sort_axes(axes);
  for (Axis& axis : axes) {
    axis.strides[kTable] = axis.strides.back();
    axis.strides.pop_back();
  }
}

/// Makes the innermost axis step by several elements where the table holds them in a row, and the values do too or
/// repeat one. Returns their bytes.
std::int64_t widen(Axes& axes, const Sizes& steps, std::span<const View> views) {
  const auto size = static_cast<std::int64_t>(size_of(views[kTable].dtype));
  Axis& inner = axes.front();
  const std::int64_t step = inner.strides[kValues];
  if ((step != 0 && step != 1) || inner.strides[kTable] != 1 || is_indexed(inner)) return size;
  Sizes offsets = {inner.size * size, static_cast<std::int64_t>(views[kTable].address),
                   step * static_cast<std::int64_t>(views[kValues].address)};
  for (const std::int64_t each : steps) offsets.push_back(each * size);
  for (const Axis& axis : std::span(axes).subspan(1))
    offsets.push_back(((step * axis.strides[kValues]) | axis.strides[kTable]) * size);
  const std::int64_t bytes = common_alignment(offsets);
  inner.size /= bytes / size;
  inner.strides[kTable] = bytes / size;
  inner.strides[kValues] *= bytes / size;
  return bytes;
}

void require_broadcast(const Sizes& positions, const Sizes& values) {
  const auto fits = [](std::int64_t own, std::int64_t size) { return own == 1 || own == size; };
  if (positions.size() <= values.size() &&
      std::ranges::equal(positions, std::span(values).last(positions.size()), fits))
    return;
  fail<InputError>("positions of the shape {} do not broadcast to the values' {}", describe(positions),
                   describe(values));
}

}  // namespace

void require_one_dtype(const Lookup& lookup) {
  if (lookup.values.dtype == lookup.table.dtype) return;
  fail<InputError>("the values are {}, but the table is {}", to_string(lookup.values.dtype),
                   to_string(lookup.table.dtype));
}

void require_positions(DType dtype) {
  if (dtype != DType::i32 && dtype != DType::i64)
    fail<InputError>("positions must be i32 or i64, not {}", to_string(dtype));
}

Sizes followed_axes(const Lookup& lookup) {
  const Sizes& table = lookup.table.shape;
  const Sizes& values = lookup.values.shape;
  if (lookup.coordinates.size() != table.size()) {
    fail<InputError>("there are {} coordinates, but the table has the shape {}", lookup.coordinates.size(),
                     describe(table));
  }
  Sizes axes(table.size(), -1);
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (const auto* positions = std::get_if<Tensor>(&lookup.coordinates[i])) {
      require_broadcast(positions->shape, values);
      continue;
    }
    const std::int64_t axis = axes[i] = std::get<std::int64_t>(lookup.coordinates[i]);
    if (axis < 0 || axis >= std::ssize(values))
      fail<InputError>("the values of the shape {} have no axis {}", describe(values), axis);
    if (values[static_cast<std::size_t>(axis)] > table[i]) {
      fail<InputError>("the values {} are longer on axis {} than the table {} on axis {}", describe(values), axis,
                       describe(table), i);
    }
  }
  return axes;
}

Call lookup_call(Placement& placement, std::string_view kernel, const Lookup& lookup, const View& table,
                 std::int64_t places) {
  const Sizes followed = followed_axes(lookup);
  std::vector<View> views = {placement.at("values").view, table};
  std::ranges::copy(placement.views("indices"), std::back_inserter(views));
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
    sizes.push_back(table.shape[i]);
    steps.push_back(table.strides[i]);
  }
  sort_lookup_axes(axes, steps);
  axes = collapse(axes, kFirstIndex + sizes.size());
  const std::int64_t bytes = kernel == "index/places" ? 0 : widen(axes, steps, views);
  StrideCode code;
  call.macros.emplace_back("WALK", code.walk(axes));
  code.finish(call, std::max(count_positions(axes), places));
  call.variables.insert(call.variables.end(), {{"count", count_positions(axes)},
                                               {"BYTES", bytes},
                                               {"REPEATS", axes.front().strides[kValues] == 0},
                                               {"FAULT_SLOTS", FaultLog::kSlots},
                                               {"WRAPS", lookup.wraps},
                                               {"INDICES", std::ssize(sizes)},
                                               {"LONG_INDICES", long_indices}});
  call.arrays.insert({{"sizes", sizes}, {"steps", steps}});
  declare_types(call, DType::i32);
  return call;
}

}  // namespace vktune

#include "generator/strides.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

bool is_inside(const Axis& one, const Axis& other) {
  for (std::size_t i = 0; i < one.strides.size(); ++i) {
    const std::int64_t ours = std::abs(one.strides[i]);
    const std::int64_t theirs = std::abs(other.strides[i]);
    // A broadcast axis goes outermost, where it costs no alignment.
    if (ours != theirs) return theirs == 0 || (ours != 0 && ours < theirs);
  }
  return false;
}

bool continues(const Axis& inner, const Axis& outer) {
  return std::ranges::equal(inner.strides, outer.strides,
                            [&](std::int64_t step, std::int64_t leap) { return step * inner.size == leap; });
}

}  // namespace

void sort_axes(Axes& axes) {
  std::ranges::stable_sort(axes, is_inside);
}

Axes collapse(const Axes& axes, std::size_t tensors) {
  if (count_positions(axes) == 0) return {{.size = 0, .strides = Sizes(tensors, 0)}};
  Axes merged;
  for (const Axis& axis : axes) {
    if (axis.size == 1) continue;
    if (!merged.empty() && continues(merged.back(), axis)) {
      merged.back().size *= axis.size;
    } else {
      merged.push_back(axis);
    }
  }
  return merged.empty() ? Axes{{.size = 1, .strides = Sizes(tensors, 0)}} : merged;
}

std::int64_t count_positions(std::span<const Axis> axes) {
  std::int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

std::int64_t common_alignment(const Sizes& values) {
  std::uint64_t bits = 16;
  for (const std::int64_t value : values) bits |= static_cast<std::uint64_t>(value);
  return std::int64_t{1} << std::countr_zero(bits);
}

bool needs_wide_offsets(const Call& call, std::int64_t positions) {
  // Half the range, so that kernels may round counts up to their tiles.
  constexpr std::uint64_t kNarrowLimit = std::uint64_t{1} << 30U;
  return std::cmp_greater(positions, kNarrowLimit) ||
         std::ranges::any_of(call.operands, [](const Operand& each) { return each.elements() > kNarrowLimit; });
}

std::string StrideCode::number(std::int64_t value) {
  numbers_.push_back(value);
  return fmt::format("args.numbers[{}]", numbers_.size() - 1);
}

std::string StrideCode::strides(const Axis& axis) {
  std::vector<std::string> values;
  for (const std::int64_t stride : axis.strides) {
    values.push_back(stride == 0 || stride == 1 ? fmt::format("Index({})", stride) : number(stride));
  }
  return fmt::format("Offsets({})", join(values, ", "));
}

std::string StrideCode::walk(std::span<const Axis> axes) {
  std::string code;
  for (const Axis& axis : axes) {
    std::string position = "index";
    if (&axis != &axes.back()) {
      const std::string size = number(axis.size);
      position = fmt::format("peel(index, {}, {})", size, number(division_multiplier(axis.size)));
    }
    code += fmt::format("step_along(offsets, {}, {}); ", position, strides(axis));
  }
  return code;
}

void StrideCode::finish(Call& call, std::int64_t positions) {
  call.variables.insert(call.variables.end(),
                        {{"WIDE", needs_wide_offsets(call, positions)}, {"NUMBERS", std::ssize(numbers_)}});
  call.arrays["numbers"] = std::move(numbers_);
}

}  // namespace vktune

#include "ops/compact/compact_call.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "runtime/dispatch/placement.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

/// The walk from an element of the mask to those of `whole` and `spread`.
void declare_masked_walk(Call& call, const CompactLayout& layout) {
  const View& mask = *layout.views[CompactLayout::kMask];
  const Sizes whole = layout.views[CompactLayout::kWhole].value_or(mask).strides;
  const Sizes spread = layout.views[CompactLayout::kSpread].value_or(mask).strides;
  Axes axes;
  for (std::size_t i = mask.shape.size(); i-- > 0;)
    axes.push_back({.size = mask.shape[i], .strides = {whole[i], spread[i]}});
  StrideCode code;
  call.macros.emplace_back("WALK", code.walk(collapse(axes, 2)));
  code.finish(call, mask.elements());
}

void declare_lists(Call& call, const CompactLayout& layout) {
  const Sizes& shape = layout.views[CompactLayout::kMask]->shape;
  const auto& coordinates = layout.views[CompactLayout::kCoordinates];
  const auto& picked = layout.views[CompactLayout::kPicked];
  call.arrays["sizes"] = shape;
  for (const std::int64_t size : shape)
    call.arrays["reciprocals"].push_back(division_multiplier(std::max<std::int64_t>(size, 1)));
  if (coordinates) call.arrays["coordinate_strides"] = coordinates->strides;
  call.scalars = {{"filler", std::int64_t{-1}}};
  call.variables.insert(call.variables.end(),
                        {{"AXES", std::ssize(shape)},
                         {"LISTS", !layout.views[CompactLayout::kSpread] && (picked || coordinates)},
                         {"room", picked ? picked->elements() : 0},
                         {"coordinate_room", coordinates ? coordinates->shape[0] : 0}});
}

}  // namespace

void declare_marks(Call& call, const View& mask, Marks marks) {
  declare_choice(call, "MARKS", marks, {"nonzero", "run_starts"});
  call.variables.insert(call.variables.end(),
                        {{"count", mask.elements()},
                         {"MOST_PARTS", kTallySize - 1},
                         {"MASK_DTYPE", static_cast<std::int64_t>(mask.dtype)},
                         {"ALIGN_MASK", common_alignment({static_cast<std::int64_t>(mask.address % 16)})}});
}

Call compact_call(const CompactLayout& layout, ProblemPtr problem) {
  const View& mask = *layout.views[CompactLayout::kMask];
  const std::size_t first_output =
      layout.views[CompactLayout::kSpread] ? CompactLayout::kSpread : CompactLayout::kPicked;
  Call call{.problem = std::move(problem)};
  for (std::size_t i = 0; i < CompactLayout::kSlots; ++i) {
    const View view = layout.views.at(i).value_or(absent_view());
    add_tensor(call, view.operand(CompactLayout::kNames.at(i), i >= first_output));
  }
  declare_marks(call, mask, layout.marks);
  declare_masked_walk(call, layout);
  declare_lists(call, layout);
  call.variables.emplace_back("ADDS", layout.adds);
  declare_types(call, arithmetic_type(layout.views[CompactLayout::kWhole].value_or(mask).dtype));
  return call;
}

}  // namespace vktune

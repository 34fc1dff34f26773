#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "generator/fusion/formula_call.hpp"

namespace vktune {

/// The most tensors of each operand in one launch.
constexpr std::size_t kListCapacity = 128;

/// Larger tensors gain nothing from a list, and would outgrow its 32-bit indices.
constexpr std::int64_t kMostListedElements = std::int64_t{1} << 25;

/// For items with like dtypes, each of dense tensors with one layout, or of inputs with no dimensions. The operands are
/// all the inputs, item by item, then all the outputs; the scalars too go item by item. Throws InputError.
Call pointwise_list_call(const Formula& formula, const std::vector<FormulaLayout>& items);

}  // namespace vktune

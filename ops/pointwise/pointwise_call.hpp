#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "generator/family.hpp"
#include "generator/fusion/formula_call.hpp"

namespace vktune {

/// The most tensors of each operand in one launch.
constexpr std::size_t kListCapacity = 128;

/// Larger tensors gain nothing from a list, and would outgrow its 32-bit indices.
constexpr std::int64_t kMostListedElements = std::int64_t{1} << 25;

/// For items with like dtypes, each of dense tensors with one layout, or of inputs with no dimensions. The operands are
/// all the inputs, item by item, then all the outputs; the scalars too go item by item. Throws InputError.
Call pointwise_list_call(const Formula& formula, const std::vector<FormulaLayout>& items);

/// How the operands of a call lie, once its dimensions are collapsed.
enum class PointwiseClass : std::uint8_t {
  contiguous,  // [elements]
  broadcast,   // [rows, length]; the last input is one row. It stands for all calls that do not collapse.
  transposed,  // [slabs, height, length]; the last input has the last two swapped in memory
  list,        // [tensors, elements of each]
};

/// The tuning key.
struct PointwiseShape {
  std::string kind;  // an operator
  Sizes shape;
  PointwiseClass layout = PointwiseClass::contiguous;
  DType dtype = DType::f32;
};

ProblemPtr pointwise_problem(PointwiseShape shape);

Family pointwise_family();

}  // namespace vktune

#pragma once

#include <cstdint>
#include <string>

#include "generator/family.hpp"
#include "generator/view.hpp"

namespace vktune {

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

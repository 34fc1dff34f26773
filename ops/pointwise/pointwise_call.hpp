#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "generator/formula/formula.hpp"
#include "generator/view.hpp"

namespace vktune {

/// The most tensors of each operand in one launch.
constexpr std::size_t kListCapacity = 128;

/// Larger tensors gain nothing from a list, and would outgrow its 32-bit indices.
constexpr std::int64_t kMostListedElements = std::int64_t{1} << 25;

/// All that decides a pointwise operation's plan.
struct PointwiseLayout {
  std::vector<View> inputs{};
  std::vector<View> outputs{};
  std::vector<Scalar> scalars{};   // only their number and types matter
  std::optional<DType> compute{};  // unset means what the formula makes of the dtypes
};

/// Loose enough for a formula that cancels. What is verified is the addressing, which is all that configs vary.
Tolerance formula_tolerance(DType stored);

/// Such as "input 1", for messages. Inputs come first.
std::string operand_label(std::size_t inputs, std::size_t index);

/// The operands are the inputs, then the outputs. Throws InputError.
Call pointwise_call(const Formula& formula, const PointwiseLayout& layout);

/// For items with like dtypes, each of dense tensors with one layout, or of inputs with no dimensions. The operands are
/// all the inputs, item by item, then all the outputs; the scalars too go item by item. Throws InputError.
Call pointwise_list_call(const Formula& formula, const std::vector<PointwiseLayout>& items);

}  // namespace vktune

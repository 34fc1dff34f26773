#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>

#include "generator/family.hpp"
#include "generator/view.hpp"
#include "ops/reduce/kinds.hpp"

namespace vktune {

/// The operands of the family, in their order. `first` and `second` are a reduction's results, a forward pass's mean
/// and rstd, or a backward pass's gradients of weight and bias. A scan writes `y`, and its indices to `second`.
enum Slot : std::uint8_t {
  kX,
  kDy,
  kWeight,
  kBias,
  kMean,
  kRstd,
  kY,
  kFirst,
  kSecond,
  kRunningMean,
  kRunningVar,
  kSlots
};

constexpr std::array<const char*, kSlots> kSlotNames = {"x", "dy",    "weight", "bias",         "mean",       "rstd",
                                                        "y", "first", "second", "running_mean", "running_var"};

/// What an operand has an element for. Those for each element have x's strides, and the others are dense.
enum class Extent : std::uint8_t { element, row, parameter };

Extent extent_of(const Kind& kind, Slot slot);

/// Whether the kind takes such an operand at all.
bool takes(const Kind& kind, Slot slot);

using AxisSet = std::bitset<kMaxRank>;

/// All that decides the plan of a reduction, a scan or a normalisation.
struct ReduceLayout {
  struct Start {
    DType dtype = DType::f32;
    std::uint64_t address = 0;  // only its alignment matters
  };

  const Kind* kind = nullptr;
  Sizes shape;
  Sizes strides;
  AxisSet reduced;
  AxisSet parameters;  // the axes that weight and bias follow
  std::array<std::optional<Start>, kSlots> operands{};

  /// The number of positions on some axes.
  std::int64_t count(AxisSet axes) const;
  std::int64_t count(Extent extent) const;

  /// The strides of a dense tensor over some axes; 0 for the others.
  Sizes strides_over(AxisSet axes) const;
};

/// The set of the axes in a list, in which negative ones count from the end. Throws InputError.
AxisSet axis_set(const Sizes& axes, std::size_t rank);

/// `channels` are the axes of a group norm's groups and of the channels within one.
AxisSet parameter_axes(const Kind& kind, AxisSet reduced, AxisSet channels);

/// The scalars are the kind's parameter and the momentum.
Call reduce_call(const ReduceLayout& layout, ProblemPtr problem);

/// The problem that a call is tuned as: its axes in the order of memory, with neighbours of one sort merged.
ProblemPtr reduce_problem(const ReduceLayout& layout);

Family reduce_family();

}  // namespace vktune

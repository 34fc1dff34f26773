#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "generator/view.hpp"

namespace vktune {

/// A dimension that several tensors are walked along together. Lists of them run from the innermost outwards.
struct Axis {
  std::int64_t size = 1;
  Sizes strides;  // one for each tensor
};

using Axes = std::vector<Axis>;

/// Into the order of memory: by the first tensor's strides, and where those do not tell, by the next's.
void sort_axes(Axes& axes);

/// Drops axes of size 1, and merges those that every tensor steps through as one. At least one is left.
Axes collapse(const Axes& axes, std::size_t tensors);

std::int64_t count_positions(std::span<const Axis> axes);

/// The largest power of two, up to 16, that all the values are multiples of.
std::int64_t common_alignment(const Sizes& values);

/// Whether its operands, or the positions that it counts, may outgrow 32 bits. Shaders have it as WIDE.
bool needs_wide_offsets(const Call& call, std::int64_t positions = 0);

/// Writes the GLSL that finds offsets; see common/strides.glsl. Strides of 0 and 1 become literals, which fold away.
/// All other numbers are arguments, so new sizes compile nothing.
class StrideCode {
 public:
  /// An Offsets value.
  std::string strides(const Axis& axis);

  /// Statements that add the position of `index` on these axes to `offsets`.
  std::string walk(std::span<const Axis> axes);

  /// Gives the call `numbers`, NUMBERS and WIDE.
  void finish(Call& call, std::int64_t positions);

 private:
  std::string number(std::int64_t value);

  Sizes numbers_;
};

}  // namespace vktune

#pragma once

#include <cstdint>

#include "vktune/tensor.hpp"

namespace vktune {

/// Element i, in row-major order, is start + i * step.
struct Sequence {
  Tensor output{};
  Scalar start = 0;
  Scalar step = 1;
};

/// Names a draw of Philox4x32-10. The same one gives the same bits on any device; any other is independent.
struct Draw {
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
};

enum class Law : std::uint8_t {
  uniform,   ///< floats from `first` up to but not including `second`
  normal,    ///< with the mean `first` and the standard deviation `second`
  integers,  ///< from `first` to `second`, both included
};

/// Elements are drawn in the output's order of memory.
struct RandomFill {
  Law law = Law::uniform;
  Scalar first = 0;
  Scalar second = 1;
  Draw draw{};
  Tensor output{};
};

/// Zeroes each element with a probability, and divides the others by the rest of 1.
struct RandomDrop {
  Tensor input{};
  double probability = 0.5;
  Draw draw{};
  Tensor output{};
  Tensor kept{};  ///< boolean
};

}  // namespace vktune

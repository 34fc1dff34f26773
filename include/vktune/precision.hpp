#pragma once

#include <cstdint>

namespace vktune {

/// How much of f32 operands a matrix product must keep, as in `torch.set_float32_matmul_precision`. It may keep more.
enum class Precision : std::uint8_t {
  highest,  ///< all 24 bits
  high,     ///< 16 bits
  medium,   ///< 8 bits
};

}  // namespace vktune

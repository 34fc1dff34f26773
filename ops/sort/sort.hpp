#pragma once

#include "runtime/dispatch/submission.hpp"
#include "vktune/indexing.hpp"

namespace vktune {

enum class FloatOrder : std::uint8_t {
  numeric,  // zeros are equal, and every NaN is the largest
  total,    // IEEE 754's: from -NaN through -0 and 0 to NaN
};

void add_launches(Submission& submission, const Sort& operation, FloatOrder order = FloatOrder::numeric);

}  // namespace vktune

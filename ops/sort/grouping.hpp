#pragma once

#include "runtime/dispatch/submission.hpp"

namespace vktune {

/// Entries in the order of their places. Those of one place keep their order. Both are dense vectors of i32 or i64.
struct Grouping {
  Tensor places;
  Tensor order;  ///< where each entry came from
};

/// Lets a kernel combine what goes to one place in a fixed order, without atomics. `places` is a dense vector of i32 or
/// i64, from 0 to `last_place`.
Grouping add_grouping(Submission& submission, const Tensor& places, std::int64_t last_place);

}  // namespace vktune

#pragma once

// What the layers that are decomposed onto formulas, lookups and reductions share.

#include <ATen/core/Reduction.h>

#include <algorithm>

#include "torch_ops/operators/lookup.hpp"

namespace vk_torch {

/// Calls `visit(start, length)` for runs of `count` slices, so short that a temporary of theirs stays small.
template <typename Visit>
void for_each_chunk(std::int64_t count, std::int64_t elements_per_slice, const Visit& visit) {
  constexpr std::int64_t kMostElements = std::int64_t{1} << 24;
  const std::int64_t step = std::max<std::int64_t>(kMostElements / std::max<std::int64_t>(elements_per_slice, 1), 1);
  for (std::int64_t start = 0; start < count; start += step) visit(start, std::min(step, count - start));
}

/// For each row of `boundaries`, and each position below `length`, how many of them are at or before it. A boundary
/// that is beyond `length`, or less than the one before, is an index out of range.
inline Tensor count_boundaries(const char* label, const Tensor& boundaries, std::int64_t length) {
  const Tensor places = boundaries.to(at::kLong, /*non_blocking=*/false, /*copy=*/true);
  compute("(boundary, previous) boundary < previous ? -1 : boundary",
          {boundaries.slice(1, 1), boundaries.slice(1, 0, -1)}, places.slice(1, 1));
  const Tensor marks = fresh({boundaries.size(0), length + 1}, at::kLong).zero_();
  gpu().device.scatter_add(lookup_along(label, marks, 1, places, fresh_like(places).fill_(1)));
  return marks.narrow(1, 0, length).cumsum(1);
}

/// The derivative of the losses, their mean or their sum, by each of so many losses.
inline double share_of_loss(std::int64_t reduction, std::int64_t count) {
  return reduction == at::Reduction::Mean ? 1 / static_cast<double>(count) : 1;
}

}  // namespace vk_torch

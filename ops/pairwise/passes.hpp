#pragma once

// How graphs find reductions of formulas of pairs, so that the pairs are never stored.

#include <optional>
#include <string>

#include "ops/registry.hpp"

namespace vktune::graph {

/// With a wider matrix the matrix units win, unless the pairs are so many that they would crowd memory.
constexpr std::int64_t kThin = 16;
constexpr std::int64_t kCrowdingPairs = std::int64_t{1} << 28;

/// The widest matrix that counts as thin beside so many pairs.
std::int64_t thin_limit(std::int64_t pairs, DType dtype);

/// A node that reduces or ranks. The kinds smallest and largest have the outputs of argmin.
struct Reduced {
  std::string kind;
  Sizes axes;  // ascending
};

std::optional<Reduced> reduced_by(const Node& node);

/// Rewrites small sums and products as formulas, and thin products as sums, where that makes a reduction pairwise.
NodeList unroll_for_pairwise(NodeList graph);

}  // namespace vktune::graph

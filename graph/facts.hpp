#pragma once

#include <cstdint>
#include <vector>

#include "graph/nodes.hpp"

namespace vktune::graph {

/// A value is expansive from so many times the elements of its sources, and from so many elements.
constexpr std::int64_t kExpansion = 8;
constexpr std::int64_t kFewestExpansive = 1024;

/// With a wider matrix the matrix units win, unless the pairs are so many that they would crowd memory.
constexpr std::int64_t kThin = 16;
constexpr std::int64_t kCrowdingPairs = std::int64_t{1} << 28;

/// What decides whether a value is stored, or computed where it is used.
struct Facts {
  std::int64_t source = 1;  // the elements of the largest stored value that it is a formula of
  std::int64_t uses = 0;    // counted through views
  DType compute = DType::f32;
  bool is_output = false;

  /// Far larger than its sources, as a formula of a row and a column is. Each user computes it anew.
  bool is_expansive = false;
  bool is_inlinable = false;
};

enum class Unrolling : std::uint8_t { ahead, done };

/// For each value. While unrolling is ahead, a node that it can rewrite counts as the formula that it would become.
std::vector<Facts> find_facts(const NodeList& graph, Unrolling unrolling);

/// Whether a node is a short sum or a product with a short inner dimension.
bool is_unrollable(const NodeList& graph, const Node& node);

/// The widest matrix that counts as thin beside so many pairs.
std::int64_t thin_limit(std::int64_t pairs, DType dtype);

/// Whether a kernel that computes in one type can hold a value of a dtype, just as if it had been stored.
bool holds(DType compute, DType dtype);

}  // namespace vktune::graph

#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "generator/problem.hpp"

namespace vktune {

/// Finds the nearest of many problems without looking at most: a vantage-point tree for each class that
/// `Problem::distance` compares. The problems must outlive it.
class NeighbourIndex {
 public:
  struct Neighbour {
    double distance;
    std::size_t position;  // in the list that was indexed

    auto operator<=>(const Neighbour&) const = default;
  };

  NeighbourIndex() = default;
  explicit NeighbourIndex(const std::vector<const Problem*>& problems);

  /// Up to `count`, the nearest first.
  std::vector<Neighbour> nearest(const Problem& problem, std::size_t count, double farthest) const;

 private:
  /// A tree is its root, then the half that lies within the root's radius, then the other half.
  struct Node {
    const Problem* problem;
    std::size_t position;
    double radius = 0;
  };
  struct Query;

  static void arrange(std::span<Node> tree);
  static void search(std::span<const Node> tree, Query& query);

  std::vector<std::vector<Node>> trees_;
};

}  // namespace vktune

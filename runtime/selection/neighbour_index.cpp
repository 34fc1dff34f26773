#include "runtime/selection/neighbour_index.hpp"

#include <algorithm>

namespace vktune {
namespace {

double apart(const Problem& one, const Problem& other) {
  return one.distance(other).value_or(0);
}

}  // namespace

struct NeighbourIndex::Query {
  const Problem* problem;
  std::size_t count;
  double reach;  // it shrinks once there are enough
  std::vector<Neighbour> found{};

  void offer(const Neighbour& neighbour) {
    if (neighbour.distance > reach) return;
    found.insert(std::ranges::upper_bound(found, neighbour), neighbour);
    if (found.size() > count) found.pop_back();
    if (found.size() == count) reach = found.back().distance;
  }
};

NeighbourIndex::NeighbourIndex(const std::vector<const Problem*>& problems) {
  for (std::size_t i = 0; i < problems.size(); ++i) {
    const auto tree = std::ranges::find_if(
        trees_, [&](const auto& each) { return each[0].problem->distance(*problems[i]).has_value(); });
    (tree == trees_.end() ? trees_.emplace_back() : *tree).push_back({.problem = problems[i], .position = i});
  }
  for (std::vector<Node>& tree : trees_) arrange(tree);
}

void NeighbourIndex::arrange(std::span<Node> tree) {
  if (tree.size() < 2) return;
  // The parent left each node's distance in its radius. The farthest lies at an edge, and so divides the rest best.
  std::iter_swap(tree.begin(), std::ranges::max_element(tree, {}, &Node::radius));
  const std::span rest = tree.subspan(1);
  for (Node& node : rest) node.radius = apart(*tree[0].problem, *node.problem);
  const std::size_t inner = rest.size() / 2;
  std::ranges::nth_element(rest, rest.begin() + static_cast<std::ptrdiff_t>(inner), {}, &Node::radius);
  tree[0].radius = rest[inner].radius;
  arrange(rest.first(inner));
  arrange(rest.subspan(inner));
}

void NeighbourIndex::search(std::span<const Node> tree, Query& query) {
  constexpr double kRounding = 1e-9;
  if (tree.empty()) return;
  const double distance = apart(*query.problem, *tree[0].problem);
  query.offer({.distance = distance, .position = tree[0].position});
  const std::span inner = tree.subspan(1, (tree.size() - 1) / 2);
  const std::span outer = tree.subspan(1 + inner.size());
  const double beyond = distance - tree[0].radius;
  search(beyond < 0 ? inner : outer, query);
  if (std::abs(beyond) <= query.reach + kRounding) search(beyond < 0 ? outer : inner, query);
}

std::vector<NeighbourIndex::Neighbour> NeighbourIndex::nearest(const Problem& problem, std::size_t count,
                                                               double farthest) const {
  Query query{.problem = &problem, .count = count, .reach = farthest};
  const auto tree =
      std::ranges::find_if(trees_, [&](const auto& each) { return problem.distance(*each[0].problem).has_value(); });
  if (tree != trees_.end()) search(*tree, query);
  return query.found;
}

}  // namespace vktune

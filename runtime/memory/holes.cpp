#include "runtime/memory/holes.hpp"

#include <algorithm>
#include <utility>

namespace vktune {
namespace {

bool starts_after(const Extent& one, const Extent& other) {
  return one.rank + (one.address > other.address ? 1 : 0) > other.rank;  // with no branch to mispredict
}

/// As good as random, also for addresses that are evenly spaced.
std::uint64_t scramble(std::uint64_t address) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  const std::uint64_t product = address * kOdd;
  return (product ^ (product >> 32U)) * kOdd;
}

}  // namespace

struct Holes::Node {
  using Tree = std::unique_ptr<Node>;

  Extent hole;
  std::uint64_t priority = scramble(hole.address);  // no less than its children's
  std::uint64_t widest = hole.bytes;                // of it and all below
  Tree before{};
  Tree after{};

  static std::uint64_t widest_of(const Tree& tree) { return tree ? tree->widest : 0; }
  void refresh() { widest = std::max(hole.bytes, std::max(widest_of(before), widest_of(after))); }
  Tree& child_toward(const Extent& extent) { return starts_after(hole, extent) ? before : after; }

  /// The last hole that does not start after the extent, and the first that does. Either may be null.
  static std::pair<const Extent*, const Extent*> around(Node* node, const Extent& extent) {
    std::pair<const Extent*, const Extent*> found;
    for (; node != nullptr; node = node->child_toward(extent).get())
      (starts_after(node->hole, extent) ? found.second : found.first) = &node->hole;
    return found;
  }

  static Tree join(Tree first, Tree second) {
    if (!first || !second) return std::move(first ? first : second);
    if (first->priority > second->priority) {
      first->after = join(std::move(first->after), std::move(second));
      first->refresh();
      return first;
    }
    second->before = join(std::move(first), std::move(second->before));
    second->refresh();
    return second;
  }

  static void split(Tree tree, const Extent& extent, Tree& first, Tree& second) {
    if (!tree) return;
    Node& node = *tree;
    if (starts_after(node.hole, extent)) {
      second = std::move(tree);
      split(std::move(node.before), extent, first, node.before);
    } else {
      first = std::move(tree);
      split(std::move(node.after), extent, node.after, second);
    }
    node.refresh();
  }

  static void insert(Tree& tree, Tree node) {
    if (tree && tree->priority >= node->priority) {
      Tree& child = tree->child_toward(node->hole);
      insert(child, std::move(node));
    } else {
      split(std::move(tree), node->hole, node->before, node->after);
      tree = std::move(node);
    }
    tree->refresh();
  }

  /// The new extent must keep the hole's place in the order. An empty one removes it.
  static void replace(Tree& tree, const Extent& hole, const Extent& extent) {
    if (tree->hole.address != hole.address) {
      replace(tree->child_toward(hole), hole, extent);
    } else if (extent.bytes > 0) {
      tree->hole = extent;
    } else {
      tree = join(std::move(tree->before), std::move(tree->after));
    }
    if (tree) tree->refresh();
  }

  static Extent cut(Tree& tree, std::uint64_t bytes) {
    Extent& hole = tree->hole;
    Extent taken{.rank = hole.rank, .address = hole.address, .bytes = bytes};
    if (widest_of(tree->before) >= bytes) {
      taken = cut(tree->before, bytes);
    } else if (hole.bytes < bytes) {
      taken = cut(tree->after, bytes);
    } else {
      hole.address += bytes;
      hole.bytes -= bytes;
      if (hole.bytes == 0) tree = join(std::move(tree->before), std::move(tree->after));
    }
    if (tree) tree->refresh();
    return taken;
  }
};

Holes::Holes() = default;
Holes::~Holes() = default;

void Holes::add(Extent extent) {
  const auto [before, after] = Node::around(root_.get(), extent);
  const bool joins_before = before != nullptr && before->rank == extent.rank && before->end() == extent.address;
  const bool joins_after = after != nullptr && after->rank == extent.rank && after->address == extent.end();
  if (!joins_before && !joins_after) {
    Node::insert(root_, std::make_unique<Node>(Node{.hole = extent}));
    return;
  }
  const Extent grown = joins_before ? *before : *after;
  extent.address = std::min(extent.address, grown.address);
  extent.bytes += (joins_before ? before->bytes : 0) + (joins_after ? after->bytes : 0);
  if (joins_before && joins_after) remove(Extent(*after));
  Node::replace(root_, grown, extent);
}

std::optional<Extent> Holes::take(std::uint64_t bytes) {
  return root_ && root_->widest >= bytes ? std::optional(Node::cut(root_, bytes)) : std::nullopt;
}

bool Holes::contains(const Extent& extent) const {
  const Extent* const hole = Node::around(root_.get(), extent).first;
  return hole != nullptr && hole->rank == extent.rank && hole->end() >= extent.end();
}

void Holes::remove(const Extent& hole) {
  Node::replace(root_, hole, {});
}

std::uint64_t Holes::move_to(Holes& other) {
  std::uint64_t bytes = 0;
  while (root_) {
    const Extent hole = root_->hole;
    other.add(hole);
    remove(hole);
    bytes += hole.bytes;
  }
  return bytes;
}

}  // namespace vktune

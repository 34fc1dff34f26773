#include "runtime/memory/holes.hpp"

#include <algorithm>
#include <utility>

namespace vktune {
namespace {

bool starts_after(const Stretch& one, const Stretch& other) {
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

  Stretch hole;
  std::uint64_t priority = scramble(hole.address);  // no less than its children's
  std::uint64_t widest = hole.bytes;                // of it and all below
  Tree before{};
  Tree after{};

  static std::uint64_t widest_of(const Tree& tree) { return tree ? tree->widest : 0; }
  void refresh() { widest = std::max({hole.bytes, widest_of(before), widest_of(after)}); }
  Tree& child_toward(const Stretch& stretch) { return starts_after(hole, stretch) ? before : after; }

  /// The last hole that does not start after the stretch, and the first that does. Either may be null.
  static std::pair<const Stretch*, const Stretch*> around(Node* node, const Stretch& stretch) {
    std::pair<const Stretch*, const Stretch*> found;
    for (; node != nullptr; node = node->child_toward(stretch).get())
      (starts_after(node->hole, stretch) ? found.second : found.first) = &node->hole;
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

  static void split(Tree tree, const Stretch& stretch, Tree& first, Tree& second) {
    if (!tree) return;
    Node& node = *tree;
    if (starts_after(node.hole, stretch)) {
      second = std::move(tree);
      split(std::move(node.before), stretch, first, node.before);
    } else {
      first = std::move(tree);
      split(std::move(node.after), stretch, node.after, second);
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

  /// The new stretch must keep the hole's place in the order. An empty one removes it.
  static void replace(Tree& tree, const Stretch& hole, const Stretch& stretch) {
    if (tree->hole.address != hole.address) {
      replace(tree->child_toward(hole), hole, stretch);
    } else if (stretch.bytes > 0) {
      tree->hole = stretch;
    } else {
      tree = join(std::move(tree->before), std::move(tree->after));
    }
    if (tree) tree->refresh();
  }

  static Stretch cut(Tree& tree, std::uint64_t bytes) {
    Stretch& hole = tree->hole;
    Stretch taken{.rank = hole.rank, .address = hole.address, .bytes = bytes};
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

void Holes::add(Stretch stretch) {
  const auto [before, after] = Node::around(root_.get(), stretch);
  const bool joins_before = before != nullptr && before->rank == stretch.rank && before->end() == stretch.address;
  const bool joins_after = after != nullptr && after->rank == stretch.rank && after->address == stretch.end();
  if (!joins_before && !joins_after) {
    Node::insert(root_, std::make_unique<Node>(Node{.hole = stretch}));
    return;
  }
  const Stretch grown = joins_before ? *before : *after;
  stretch.address = std::min(stretch.address, grown.address);
  stretch.bytes += (joins_before ? before->bytes : 0) + (joins_after ? after->bytes : 0);
  if (joins_before && joins_after) remove(Stretch(*after));
  Node::replace(root_, grown, stretch);
}

std::optional<Stretch> Holes::take(std::uint64_t bytes) {
  return root_ && root_->widest >= bytes ? std::optional(Node::cut(root_, bytes)) : std::nullopt;
}

bool Holes::contains(const Stretch& stretch) const {
  const Stretch* const hole = Node::around(root_.get(), stretch).first;
  return hole != nullptr && hole->rank == stretch.rank && hole->end() >= stretch.end();
}

void Holes::remove(const Stretch& hole) {
  Node::replace(root_, hole, {});
}

std::uint64_t Holes::move_to(Holes& other) {
  std::uint64_t bytes = 0;
  while (root_) {
    const Stretch hole = root_->hole;
    other.add(hole);
    remove(hole);
    bytes += hole.bytes;
  }
  return bytes;
}

}  // namespace vktune

#pragma once

#include <map>

#include "graph/lowering.hpp"

namespace vktune::graph {

/// The first value beneath a value's views that strides can reach, and the positions in it.
std::pair<ValueId, Layout> look_through_views(const NodeList& graph, ValueId value, Layout positions);

/// Writes values as terms of one formula. What it does not compute there, it has stored.
class Inliner {
 public:
  struct Limits {
    std::size_t leaves = 0;
    double cost = 0;
    std::size_t nodes = 0;  // which bounds the recursion
  };

  /// `layouts` are those that the formula's leaves must share a shape with.
  Inliner(Lowering& lowering, Terms& terms, std::vector<Layout> layouts, Limits limits)
      : lowering_(&lowering), terms_(&terms), layouts_(std::move(layouts)), limits_(limits) {}

  /// The value's element at these positions, for each index of the formula.
  Terms::Id express(ValueId value, const Layout& positions);

  /// The same, by the value's own node: a formula or a view.
  Terms::Id expand(ValueId value, const Layout& positions);

  /// Whether it has had something stored that is as large as the formula's range, or expansive.
  bool has_spilled() const { return has_spilled_; }

 private:
  bool may_inline(ValueId value, const Layout& positions) const;
  Terms::Id read(ValueId value, const Layout& positions);

  Lowering* lowering_;
  Terms* terms_;
  std::vector<Layout> layouts_;
  Limits limits_;
  std::map<std::pair<ValueId, Layout>, Terms::Id> known_;
  std::size_t nodes_ = 0;
  std::size_t open_operands_ = 0;  // of the nodes that are being expanded; each may yet become a leaf
  double open_cost_ = 0;
  bool has_spilled_ = false;
};

}  // namespace vktune::graph

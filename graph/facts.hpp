#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "graph/nodes.hpp"

namespace vktune::graph {

/// How a value's size compares with that of the stored values that it could be computed from.
struct Growth {
  double source = 1;  // the elements of the largest of those

  /// Far larger than its sources, as a formula of a row and a column is. Each user computes it anew.
  bool is_expansive = false;
};

enum class Making : std::uint8_t { stored, view, formula };

/// The one rule for that, which the PyTorch front end asks too. `source` is the largest of the operands', if any.
Growth grow(Making making, double elements, std::optional<double> source, bool is_output = false);

/// What decides whether a value is stored, or computed where it is used.
struct Facts : Growth {
  std::int64_t uses = 0;  // counted through views
  DType compute = DType::f32;
  bool is_output = false;
  bool is_inlinable = false;
};

/// For each value. A node that `will_be_formula` accepts counts as the formula that a rewrite could make of it.
std::vector<Facts> find_facts(const NodeList& graph, const std::function<bool(const Node&)>& will_be_formula = {});

/// Whether a kernel that computes in one type can hold a value of a dtype, just as if it had been stored.
bool holds(DType compute, DType dtype);

}  // namespace vktune::graph

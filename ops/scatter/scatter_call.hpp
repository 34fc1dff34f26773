#pragma once

#include "generator/family.hpp"
#include "ops/index/folding.hpp"

namespace vktune {

/// A lookup with one tensor of positions, whose values reach all of the table's other axes.
struct ScatterLayout {
  View values;
  View indices;
  View table;
  View base = absent_view();
  View faults = absent_view();
  Sizes followed;  // as `followed_axes` gives them
  Folding folding{};
  bool wraps = false;
};

/// Whether integer atomics can do it, which is what the scatter family's kernels use.
bool has_accumulators(Reducing kind, DType dtype);

Call scatter_call(const ScatterLayout& layout);

Family scatter_family();

}  // namespace vktune

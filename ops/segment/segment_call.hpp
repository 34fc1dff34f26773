#pragma once

#include <map>
#include <string>

#include "generator/family.hpp"
#include "ops/index/folding.hpp"

namespace vktune {

/// The operands of templates/segment/operands.glsl, which says how they are shaped. The vectors and the winners are
/// dense.
struct SegmentLayout {
  std::map<std::string, View> views;  // by name; those that are absent need not be there
  std::size_t column_rank = 1;        // the last axes of the values and of the table, which are alike
  Folding folding{};
  Scalar initial = 0.0;
  bool starts_at_zero = false;  // whether any other first offset is out of range
};

/// Throws InputError.
void require_weights_fit(bool is_weighted, Reducing kind);

Call segment_call(const SegmentLayout& layout);

Family segment_family();

}  // namespace vktune

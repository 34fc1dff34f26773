#pragma once

#include <vector>

#include "runtime/dispatch/placement.hpp"
#include "vktune/indexing.hpp"

namespace vktune {

// The operands are `values`, `table`, and an array `indices` of the tensors of positions. All throw InputError.

/// For each of the table's axes, the axis of the values that it follows, or -1.
Sizes followed_axes(const Lookup& operation);

/// One of the kernels of templates/index/lookup.glsl.
Call lookup_call(Placement& placement, std::string_view kernel, const Lookup& operation);

/// The values' axes along which the place in the table is all that changes.
std::vector<bool> find_columns(const Lookup& operation);

/// The kernel that combines the runs of entries with one place.
Call runs_call(Placement& placement, const Lookup& operation, const std::vector<bool>& is_column);

}  // namespace vktune

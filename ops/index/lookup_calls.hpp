#pragma once

#include <string_view>

#include "runtime/dispatch/placement.hpp"
#include "vktune/indexing.hpp"

namespace vktune {

// The operands are `values`, `table`, and an array `indices` of the tensors of positions. All throw InputError.

void require_one_dtype(const Lookup& lookup);
void require_positions(DType dtype);

/// For each of the table's axes, the axis of the values that it follows, or -1. Checks that all shapes fit.
Sizes followed_axes(const Lookup& lookup);

/// One of the kernels of templates/index/lookup.glsl. It finds offsets in `table`, of which `places` bounds any that
/// no operand does.
Call lookup_call(Placement& placement, std::string_view kernel, const Lookup& lookup, const View& table,
                 std::int64_t places = 0);

}  // namespace vktune

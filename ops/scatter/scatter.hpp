#pragma once

#include "ops/index/folding.hpp"
#include "runtime/dispatch/submission.hpp"

namespace vktune {

/// Reduces the lookup's values into its table, by the scatter family or by sorting. `base` may be null, if the
/// folding does not include it.
void add_scatter(Submission& submission, const Lookup& lookup, const Tensor* base, Folding folding);

}  // namespace vktune

#pragma once

#include "generator/family.hpp"
#include "ops/pairwise/pairwise_call.hpp"

namespace vktune {

/// Its key has the kind, the sizes and the hash of the expression.
ProblemPtr pairwise_problem(const PairwiseLayout& layout);

Family pairwise_family();

}  // namespace vktune

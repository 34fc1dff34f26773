#pragma once

#include "generator/family.hpp"
#include "ops/reduce/reduce_call.hpp"

namespace vktune {

/// The problem that a call is tuned as: its axes in the order of memory, with neighbours of one sort merged.
ProblemPtr reduce_problem(const ReduceLayout& layout);

Family reduce_family();

}  // namespace vktune

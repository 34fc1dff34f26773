#pragma once

#include "generator/field_reader.hpp"
#include "generator/fusion/fusion.hpp"

namespace vktune {

/// A problem of the same family, whose key also has the hash of the expression and the sizes of the axes that it walks.
ProblemPtr fused_problem(ProblemPtr unfused, const Fusion& fusion);

/// Those that a workload's entry may have besides its family's.
inline constexpr std::array kFusionKeys = {"expression", "formula", "operands", "walk"};

/// The problem itself if the fields name no expression. Throws InputError.
ProblemPtr parse_fusion(ProblemPtr unfused, const FieldReader& fields);

/// How verification fills an input of any formula: few values, which keep clear of most singularities.
Distribution formula_distribution(DType dtype);

/// Loose enough for a formula that cancels. What is verified is the addressing, which is all that configs vary.
Tolerance formula_tolerance(DType stored);

/// The largest finite magnitude, and at least 1, of an output of the formula on inputs like those.
double typical_magnitude(const Formula& formula, std::span<const View> inputs, std::size_t output);

}  // namespace vktune

#pragma once

#include "reports/config_table.hpp"
#include "support/json.hpp"

namespace vktune {

/// For each template, the factor by which each value of a parameter changes a candidate's time, the parameters that
/// matter most first. A search does not vary parameters independently, so all are fitted together, beside a factor for
/// each problem.
Json fit_effects(const std::vector<ProblemSearch>& searches, const ConfigTable& configs);

}  // namespace vktune

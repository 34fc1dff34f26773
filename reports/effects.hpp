#pragma once

#include "reports/config_table.hpp"
#include "support/json.hpp"

namespace vktune {

/// For each template, what each value of a parameter costs beside a problem's best, the parameters that matter most
/// first. A search does not vary parameters independently, so the others' effects are fitted and taken out.
Json fit_effects(const std::vector<ProblemSearch>& searches, const ConfigTable& configs);

}  // namespace vktune

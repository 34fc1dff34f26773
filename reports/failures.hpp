#pragma once

#include "reports/config_table.hpp"
#include "support/json.hpp"

namespace vktune {

/// By outcome, template and cause, the commonest first. Each group lists its first candidates, and counts all.
Json group_failures(const std::vector<ProblemSearch>& searches, const History& history, const ConfigTable& configs);

}  // namespace vktune

#pragma once

#include "reports/config_table.hpp"
#include "support/json.hpp"

namespace vktune {

constexpr int kSpreadBinsPerDoubling = 4;

/// How one problem's search went: its counts, its progress, the spread of its candidates, and the best that each value
/// of a parameter reached.
Json summarize_search(std::span<const Attempt> attempts, const ConfigTable& configs);

}  // namespace vktune

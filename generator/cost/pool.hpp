#pragma once

#include "generator/cost/training.hpp"

namespace vktune {

/// Gives new networks their members, by training one network for them all. Templates have many inputs in common, such
/// as tiles and waves, so each learns from the others' measurements too. `prices` has each network's first ones.
/// The examples are not yet standardized: this sets the scales.
void train_in_pool(std::span<Network> networks, std::span<const Terms> prices, std::span<const Examples> problems,
                   std::size_t members, std::size_t most_predictions);

}  // namespace vktune

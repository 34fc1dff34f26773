#pragma once

#include "ops/registry.hpp"
#include "vktune/loss.hpp"

namespace vktune {

/// Throws InputError unless it has one element.
void require_single(const Placed& placed);

graph::NodeKind hinges_node();
void register_likelihood(Registry& registry);

}  // namespace vktune

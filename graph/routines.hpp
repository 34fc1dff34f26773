#pragma once

// The routines of the nodes that the passes look into.

#include "graph/nodes.hpp"
#include "ops/reduce/reduce_request.hpp"

namespace vktune::graph {

/// Their tensors are the node's inputs and outputs.
RoutinePtr reduction_routine(const Reduced& reduced);
RoutinePtr product_routine(const Multiplied& multiplied);

/// Its tensors are the masks.
RoutinePtr masks_routine(std::vector<Masked> masks);

/// For a reduction or a normalisation, whose first tensor is its input. Nothing for a kind that takes no producer.
std::optional<Host> reduce_host(const ReduceRequest& options, std::vector<std::size_t> slots);

}  // namespace vktune::graph

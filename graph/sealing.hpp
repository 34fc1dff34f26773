#pragma once

#include "graph/kernels.hpp"

namespace vktune::graph {

/// Whether the operation's kernel can take the formula, with the config that it would have had without it, or with a
/// winner of its own. A fused formula saves less than a worse config of a product can lose.
bool fuses_without_loss(const Kernel& kernel, const Dispatcher& dispatcher);

}  // namespace vktune::graph

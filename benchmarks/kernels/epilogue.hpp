#pragma once

namespace vktune {

/// What a fused bias and GELU add to a linear layer, by the host's clock. The tuner times only the plain product, so
/// this shows whether the winner stays fast in its other compiled variants.
void register_linear_layers(int device);

}  // namespace vktune

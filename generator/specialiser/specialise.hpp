#pragma once

#include "generator/spirv_cross.hpp"

namespace vktune {

/// Does in one walk what a kernel's constants allow: inlines every call, unrolls the loops marked [[unroll]], folds
/// integers and branches, turns variables into values, and drops what is unused. It takes glslang's unoptimised output.
/// A loop that is too large stays rolled, and a shader that is too large even so comes back as it is.
///
/// A driver needs far longer for the same, and SPIRV-Tools longer than it saves. NVIDIA's compiler also gives up on a
/// deep nest of loops, or one with a large call in it. Its arrays then go to memory, and it runs ten times slower.
Spirv specialise(const Spirv& spirv);

}  // namespace vktune

#pragma once

#include "ops/registry.hpp"

namespace vktune {

void register_ctc_tests(Registry& registry);

}  // namespace vktune

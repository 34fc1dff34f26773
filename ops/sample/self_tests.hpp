#pragma once

#include "ops/registry.hpp"

namespace vktune {

void register_sample_tests(Registry& registry);

}  // namespace vktune

#pragma once

#include "ops/registry.hpp"

namespace vktune {

void register_image_tests(Registry& registry);

}  // namespace vktune

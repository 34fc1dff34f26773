#pragma once

#include <span>
#include <vector>

#include "generator/cost/cost_model.hpp"
#include "generator/cost/lesson.hpp"

namespace vktune {

/// Adds the configs that gain most, one by one, over what the defaults and the earlier ones reach on these problems.
void extend_portfolio(std::vector<Holding>& portfolio, std::span<const Lesson> lessons, const TemplateLibrary& library,
                      const DeviceInfo& device);

}  // namespace vktune

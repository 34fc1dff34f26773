#pragma once

#include <span>

#include "generator/cost/predictor.hpp"

namespace vktune {

/// Has the predictor weigh its whole portfolio and all presets on each problem, keeps the configs that together cover
/// those, and trains a router to name the best. Nothing if the model can judge none of the problems.
/// The same arguments give the same router.
std::optional<Router> fit_router(const TemplateLibrary& library, const DeviceInfo& device, const Predictor& predictor,
                                 std::span<const ProblemPtr> problems);

}  // namespace vktune

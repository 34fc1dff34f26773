#pragma once

#include "db/ceilings.hpp"
#include "generator/template_library.hpp"
#include "runtime/engine.hpp"

namespace vktune {

/// Runs the kernels of templates/peak/, for a second or two. Throws Error if one's result shows that it skipped work.
Ceilings measure_ceilings(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library);

/// For a ClockGauge. The library must outlive it.
std::function<double()> make_clock_probe(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library);

}  // namespace vktune

#pragma once

// The kernels of templates/peak/. Each throws Error if its result shows that it skipped work.

#include <functional>
#include <memory>

#include "db/ceilings.hpp"
#include "generator/template_library.hpp"
#include "runtime/engine.hpp"

namespace vktune {

/// It takes a second or two.
Ceilings measure_ceilings(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library);

/// Only the rates, and roughly, in a fraction of that time.
Ceilings probe_ceilings(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library);

/// For a device with bf16 matrices: whether a conversion to bf16 takes the nearest value.
bool probe_bf16_rounding(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library);

/// For a ClockGauge. The library must outlive it.
std::function<double()> make_clock_probe(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library);

}  // namespace vktune

#pragma once

#include "generator/family.hpp"
#include "ops/window/window_call.hpp"

namespace vktune {

Family window_family();

/// The call, with its problem, of windows that have been checked.
Call tuned_window_call(const Windows& windows, WindowViews views);

}  // namespace vktune

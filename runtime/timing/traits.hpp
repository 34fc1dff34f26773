#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "runtime/engine.hpp"

namespace vktune {

/// Gives the device's engine. It is called only if the cache lacks a probe.
using EngineSource = std::function<std::shared_ptr<Engine>()>;

/// From the ceilings in the user's database or a shipped one, or else from a quick probe, which is cached.
/// What cannot be measured stays unknown. A CPU driver's rates are not probed, and with VKTUNE_PROBE=0 nothing is.
DeviceTraits find_traits(const DeviceInfo& device, const std::optional<std::filesystem::path>& user_database,
                         const EngineSource& engine);

/// The one trait that changes a shader, for a process that is told its configs.
bool find_bf16_rounding(const DeviceInfo& device, const EngineSource& engine);

}  // namespace vktune

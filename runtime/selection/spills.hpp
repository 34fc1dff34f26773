#pragma once

#include <cstdint>
#include <functional>

#include "runtime/engine.hpp"
#include "runtime/selection/selector.hpp"

namespace vktune {

/// A few spills cost less than a smaller tile does.
constexpr std::int64_t kHarmlessSpills = 16;

/// The most that `avoid_spills` leaves alone. There is no limit for a config that was measured on this problem, or if
/// the driver does not tell.
std::optional<std::int64_t> tolerated_spills(const Choice& choice, const DeviceInfo& device);

/// Compiles the choice. If it spills more, the best preset that does not takes its place, or else the one that spills
/// least. `on_compiled` sees every pipeline on the way. Throws CompileError, for the first choice only.
Choice avoid_spills(Choice choice, const SearchSpace& space, const TrackRecord& record, Engine& engine,
                    const std::function<void(const Pipeline&)>& on_compiled = {});

}  // namespace vktune

#pragma once

#include <functional>
#include <memory>

#include "runtime/engine.hpp"
#include "tuner/timing.hpp"

namespace vktune {

/// An engine that submits only whole batches, so that the host leaves no gaps in a sample.
std::shared_ptr<Engine> open_for_timing(int device);

/// Times by GPU timestamps. `run` queues one run of a contestant.
Sampler timestamp_sampler(Engine& engine, std::function<void(std::size_t contestant)> run);

}  // namespace vktune

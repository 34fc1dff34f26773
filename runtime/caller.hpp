#pragma once

// The runtime's side of vktune/caller.hpp.

#include <chrono>
#include <functional>

namespace vktune {

bool is_deputy();

/// Calls `wait_up_to` until it returns true, and gives the caller a turn in between.
void wait_interruptibly(const std::function<bool(std::chrono::nanoseconds)>& wait_up_to);

/// Whether the caller ended this thread's last wait.
bool was_wait_interrupted();

}  // namespace vktune

#pragma once

// The runtime's side of vktune/caller.hpp.

#include <chrono>
#include <functional>
#include <future>

#include "vktune/caller.hpp"

namespace vktune {

bool is_deputy();
bool is_captured();

/// While it lives, this thread's work runs at once, even in a capture. That is for what a call does only the first
/// time.
class Uncaptured {
 public:
  Uncaptured();

 private:
  detail::Caller caller_;
  detail::CallerScope scope_{caller_};
};

/// Calls `wait_up_to` until it returns true, and gives the caller a turn in between.
void wait_interruptibly(const std::function<bool(std::chrono::nanoseconds)>& wait_up_to);

template <typename Result>
Result await(const std::shared_future<Result>& result) {
  wait_interruptibly([&](auto limit) { return result.wait_for(limit) == std::future_status::ready; });
  return result.get();
}

/// Whether the caller ended this thread's last wait.
bool was_wait_interrupted();

}  // namespace vktune

#include "runtime/caller.hpp"

#include <utility>

#include "support/platform.hpp"

namespace vktune {
namespace {

constexpr detail::Caller kPlainCaller{};

thread_local const detail::Caller* this_caller = &kPlainCaller;
thread_local bool is_wait_unfinished = false;

}  // namespace

detail::CallerScope::CallerScope(const Caller& caller) : outer_(std::exchange(this_caller, &caller)) {}

detail::CallerScope::~CallerScope() {
  this_caller = outer_;
}

bool is_deputy() {
  return this_caller->is_deputy != nullptr && this_caller->is_deputy() && !is_main_thread();
}

bool is_captured() {
  return this_caller->is_captured != nullptr && this_caller->is_captured();
}

Uncaptured::Uncaptured() : caller_(*this_caller) {
  caller_.is_captured = nullptr;
}

void wait_interruptibly(const std::function<bool(std::chrono::nanoseconds)>& wait_up_to) {
  while (!wait_up_to(std::chrono::milliseconds(50))) {
    is_wait_unfinished = true;
    if (this_caller->while_waiting != nullptr && is_main_thread()) this_caller->while_waiting();
  }
  is_wait_unfinished = false;
}

bool was_wait_interrupted() {
  return is_wait_unfinished;
}

}  // namespace vktune

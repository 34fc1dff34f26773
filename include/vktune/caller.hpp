#pragma once

// How a front end takes part in the calls that it makes. It is no public API.

namespace vktune::detail {

struct Caller {
  /// Runs many times a second while the main thread waits, with the device unlocked. If it throws, the wait ends with
  /// that exception, and the work goes on.
  void (*while_waiting)() = nullptr;

  /// Whether this thread queues work for another, which waits for it to do so.
  bool (*is_deputy)() = nullptr;

  /// Whether this thread's calls belong to the device's unfinished `Capture`.
  bool (*is_captured)() = nullptr;
};

/// While it lives, this thread's calls are that caller's.
class CallerScope {
 public:
  explicit CallerScope(const Caller& caller);
  CallerScope(const CallerScope&) = delete;
  CallerScope& operator=(const CallerScope&) = delete;
  ~CallerScope();

 private:
  const Caller* outer_;
};

}  // namespace vktune::detail

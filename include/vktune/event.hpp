#pragma once

#include <memory>

namespace vktune {

/// A point in a device's stream, from `Device::record`. Copies share it, and it keeps its device open.
class Event {
 public:
  /// Whether the work queued before it has finished. It starts that work.
  bool is_done() const;

  void wait() const;

  /// By the device's clock. Both must be timed events of one device; it waits for them.
  double seconds_since(const Event& start) const;

 private:
  friend class Engine;
  struct State;
  explicit Event(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace vktune

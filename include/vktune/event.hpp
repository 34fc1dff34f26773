#pragma once

#include <cstdint>
#include <memory>

namespace vktune {

/// The lookups for which a wait throws `IndexError`. A download of their results throws in any case.
enum class Report : std::uint8_t {
  none,
  own,  ///< those of this thread, and those whose results nobody can download any more
  all,
};

/// A point in a device's stream, from `Device::record`. Copies share it, and it keeps its device open.
class Event {
 public:
  /// Whether the work queued before it has finished. It starts that work. Throws `IndexError` if that work
  /// has downloaded a bad result.
  bool is_done() const;

  void wait(Report report = Report::own) const;

  /// By the device's clock. Both must be timed events of one device; it waits for them.
  double seconds_since(const Event& start) const;

 private:
  friend class Engine;
  struct State;
  explicit Event(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace vktune

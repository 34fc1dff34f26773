#pragma once

// How a front end records a program's calls, and replays them. It is no public API.

#include <cstdint>
#include <functional>
#include <memory>

#include "vktune/device.hpp"

namespace vktune::detail {

/// Until `finish`, the device records the calls for which `Caller::is_captured` holds, and does not run them.
/// Copies share it. It keeps all the memory that those calls use.
class Capture {
 public:
  /// What the calls allocate comes from the arena, where the captures of one arena reuse what any of them has freed.
  /// Throws InputError if the device has a capture that is not finished.
  Capture(const Device& device, std::uint64_t arena);

  /// Something that the host does at this point of each replay.
  void add_step(std::function<void()> step) const;

  void finish() const;

  /// `renew` gives the draw that takes the place of a recorded one.
  void replay(const std::function<Draw(const Draw&)>& renew) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace vktune::detail

#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/vulkan/allocation.hpp"

namespace vktune {

/// Host memory in which kernels report a position that is out of range; see templates/index/lookup.glsl.
class FaultLog {
 public:
  explicit FaultLog(const Context& context);

  const Allocation& memory() const { return memory_; }

  /// The number under which a kernel reports for a label.
  std::int64_t code_of(std::string_view label);

  /// Throws IndexError once for the first fault since the last call.
  void raise();

 private:
  Allocation memory_;
  std::mutex mutex_;
  std::vector<std::string> labels_ = {"lookup"};
};

}  // namespace vktune

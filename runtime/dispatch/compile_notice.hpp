#pragma once

#include <chrono>
#include <functional>
#include <mutex>

#include "runtime/dispatch/pipeline_store.hpp"
#include "support/clock.hpp"

namespace vktune {

/// Tells users why their program stands still, once it has waited some seconds for the compiler.
class CompileNotice {
 public:
  explicit CompileNotice(PipelineStore& pipelines) : pipelines_(&pipelines) {}

  /// As `wait_interruptibly`.
  void wait(const std::function<bool(std::chrono::nanoseconds)>& wait_up_to);

 private:
  void note_waiting(Clock::time_point since);

  PipelineStore* pipelines_;
  std::mutex mutex_;
  Clock::time_point last_wait_;
  Clock::time_point due_;
};

}  // namespace vktune

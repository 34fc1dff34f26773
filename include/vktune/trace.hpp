#pragma once

#include <cstdint>
#include <string>

namespace vktune {

/// One launch of a trace, with all the passes of its plan.
struct TracedLaunch {
  std::string kernel;
  std::string problem;       ///< empty for a kernel that is not tuned
  std::uint64_t tag = 0;     ///< the queuing thread's, from `set_trace_tag`
  double start_seconds = 0;  ///< since `start_trace` returned
  double seconds = 0;
};

/// Marks the launches that this thread queues from now on.
void set_trace_tag(std::uint64_t tag);

}  // namespace vktune

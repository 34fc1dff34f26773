#include "vktune/trace.hpp"

#include "runtime/engine.hpp"

namespace vktune {
namespace {

thread_local std::uint64_t trace_tag = 0;

}  // namespace

void set_trace_tag(std::uint64_t tag) {
  trace_tag = tag;
}

void Engine::trace(const Executable& executable, const Stamp& start) {
  trace_->launches.push_back(
      {.launch = {.kernel = executable.origin().kernel, .problem = executable.origin().problem, .tag = trace_tag},
       .start = start,
       .end = stamp()});
}

void Engine::start_trace() {
  const auto held = lock();
  drain();
  trace_ = {.origin = stamp(), .launches = {}};
  stream_.drain();
}

std::vector<TracedLaunch> Engine::stop_trace() {
  const auto held = lock();
  const std::optional<Trace> trace = std::exchange(trace_, std::nullopt);
  if (!trace) return {};
  drain();
  std::vector<TracedLaunch> launches;
  for (const auto& [launch, start, end] : trace->launches) {
    launches.push_back(launch);
    launches.back().start_seconds = start.seconds_since(trace->origin);
    launches.back().seconds = end.seconds_since(start);
  }
  return launches;
}

}  // namespace vktune

#include "runtime/dispatch/call_log.hpp"

#include <atomic>
#include <mutex>
#include <set>

#include "generator/recorded_call.hpp"
#include "support/json.hpp"

namespace vktune {
namespace {

// This leaves a workload file room for the problems, and for the escapes of these texts.
constexpr std::uint64_t kMostBytes = kMaxJsonBytes / 4;

struct CallLog {
  std::atomic<std::uint64_t> bytes = 0;
  std::mutex mutex;
  std::set<std::string> calls;
};

CallLog& call_log() {
  static auto* const kLog = new CallLog;  // never freed: other threads may still dispatch during exit
  return *kLog;
}

}  // namespace

void log_call(const Call& call) {
  CallLog& log = call_log();
  if (log.bytes >= kMostBytes) return;
  std::string text = format_recorded_call(call);
  const std::scoped_lock held(log.mutex);
  if (const auto [place, is_new] = log.calls.insert(std::move(text)); is_new) log.bytes += place->size();
}

std::vector<std::string> logged_calls() {
  CallLog& log = call_log();
  const std::scoped_lock held(log.mutex);
  return {log.calls.begin(), log.calls.end()};
}

}  // namespace vktune

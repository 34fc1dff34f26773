#include "runtime/dispatch/compile_notice.hpp"

#include "runtime/caller.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

constexpr std::chrono::seconds kFirstNotice(4);
constexpr std::chrono::seconds kLaterNotices(15);

// A program that reads a result after each new kernel makes many short waits, and they feel like one.
constexpr std::chrono::milliseconds kLongestPause(100);

}  // namespace

void CompileNotice::wait(const std::function<bool(std::chrono::nanoseconds)>& wait_up_to) {
  wait_interruptibly([&](std::chrono::nanoseconds limit) {
    const Clock::time_point start = Clock::now();
    const bool is_over = wait_up_to(limit);
    note_waiting(start);
    return is_over;
  });
}

void CompileNotice::note_waiting(Clock::time_point since) {
  const std::scoped_lock held(mutex_);
  if (since - last_wait_ > kLongestPause) due_ = since + kFirstNotice;
  last_wait_ = Clock::now();
  const std::size_t left = last_wait_ < due_ ? 0 : pipelines_->unfinished();
  if (left == 0) return;
  due_ = last_wait_ + kLaterNotices;
  tell("vktune: compiling kernels, with {} to go. Later runs find them in the cache.\n", left);
}

}  // namespace vktune

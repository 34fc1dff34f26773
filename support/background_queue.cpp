#include "support/background_queue.hpp"

#include <algorithm>
#include <atomic>
#include <set>

#include "support/arithmetic.hpp"
#include "support/platform.hpp"

namespace vktune {
namespace {

struct LiveQueues {
  ForkGuard fork_guard;
  std::atomic<bool> is_exiting = false;
  std::mutex mutex;
  std::set<BackgroundQueue*> all;
};

LiveQueues& live_queues() {
  static auto* const kQueues = new LiveQueues;  // never freed: devices close during exit
  return *kQueues;
}

/// A thread takes a stack and an arena of malloc's. Under `ulimit -v`, those must leave the compiler room, or it
/// aborts.
bool has_room_for_thread(std::size_t others) {
  return has_address_space(kGiB + (others * 256 * kMiB));
}

}  // namespace

BackgroundQueue::BackgroundQueue(unsigned threads_per_core) : threads_per_core_(threads_per_core) {
  static std::once_flag registered;
  std::call_once(registered, before_exit_handlers, finish_all);
  const std::scoped_lock held(live_queues().mutex);
  live_queues().all.insert(this);
}

BackgroundQueue::~BackgroundQueue() {
  {
    std::unique_lock held(mutex_);
    finished_.wait(held, [this] { return unfinished_ == 0; });
    is_closing_ = true;
  }
  has_work_.notify_all();
  threads_.clear();
  const std::scoped_lock held(live_queues().mutex);
  live_queues().all.erase(this);
}

void BackgroundQueue::finish_all() {
  LiveQueues& queues = live_queues();
  if (queues.fork_guard.forked()) return;
  queues.is_exiting = true;
  // Tasks may make queues of their own, and so the lock is never held while one runs.
  const auto is_busy = [&] {
    const std::scoped_lock held(queues.mutex);
    return std::ranges::any_of(queues.all, [](BackgroundQueue* queue) { return queue->unfinished() > 0; });
  };
  while (is_busy()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

std::size_t BackgroundQueue::unfinished() {
  const std::scoped_lock held(mutex_);
  return unfinished_;
}

bool BackgroundQueue::wait_for(std::chrono::nanoseconds limit) {
  std::unique_lock held(mutex_);
  return finished_.wait_for(held, limit, [this] { return unfinished_ == 0; });
}

void BackgroundQueue::enqueue(std::function<void()> task, Place place) {
  std::unique_lock held(mutex_);
  const bool is_exiting = live_queues().is_exiting;
  if (!is_exiting && threads_.size() <= unfinished_ &&
      threads_.size() < std::size_t{threads_per_core_} * core_count() && has_room_for_thread(threads_.size())) {
    try {
      threads_.emplace_back(&BackgroundQueue::work, this);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): containers limit their threads
    }
  }
  if (threads_.empty() || is_exiting) {
    held.unlock();
    task();
    return;
  }
  waiting_.insert(place == Place::last ? waiting_.end() : waiting_.begin(), std::move(task));
  ++unfinished_;
  has_work_.notify_one();
}

void BackgroundQueue::work() {
  std::unique_lock held(mutex_);
  while (true) {
    has_work_.wait(held, [this] { return is_closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    std::function<void()> task = std::move(waiting_.front());
    waiting_.pop_front();
    held.unlock();
    std::exchange(task, nullptr)();
    held.lock();
    if (--unfinished_ == 0) finished_.notify_all();
  }
}

}  // namespace vktune

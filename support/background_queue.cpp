#include "support/background_queue.hpp"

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
  finish();
  const std::scoped_lock held(live_queues().mutex);
  live_queues().all.erase(this);
}

void BackgroundQueue::finish_all() {
  LiveQueues& queues = live_queues();
  if (queues.fork_guard.forked()) return;
  queues.is_exiting = true;
  // Tasks may make queues of their own, and so the lock is never held while one runs.
  for (bool is_busy = true; is_busy;) {
    std::unique_lock held(queues.mutex);
    is_busy = false;
    for (BackgroundQueue* const queue : queues.all) {
      const std::scoped_lock own(queue->mutex_);
      queue->retired_.clear();
      is_busy = is_busy || !queue->working_.empty();
    }
    held.unlock();
    if (is_busy) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void BackgroundQueue::finish() {
  std::unique_lock held(mutex_);
  finished_.wait(held, [this] { return working_.empty(); });
  retired_.clear();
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
  retired_.clear();
  if (!live_queues().is_exiting && working_.size() < std::size_t{threads_per_core_} * core_count() &&
      has_room_for_thread(working_.size())) {
    const auto slot = working_.emplace(working_.end());
    try {
      *slot = std::jthread(&BackgroundQueue::work, this, slot);
    } catch (const std::system_error&) {
      working_.pop_back();  // containers limit their threads
    }
  }
  if (working_.empty()) {
    held.unlock();
    task();
    return;
  }
  waiting_.insert(place == Place::last ? waiting_.end() : waiting_.begin(), std::move(task));
  ++unfinished_;
}

void BackgroundQueue::work(std::list<std::jthread>::iterator self) {
  std::unique_lock held(mutex_);
  while (!waiting_.empty()) {
    std::function<void()> task = std::move(waiting_.front());
    waiting_.pop_front();
    held.unlock();
    std::exchange(task, nullptr)();
    held.lock();
    --unfinished_;
  }
  retired_.splice(retired_.end(), working_, self);
  finished_.notify_all();
}

}  // namespace vktune

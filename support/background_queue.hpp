#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace vktune {

/// Runs tasks on threads that it starts as they are needed, and then keeps: a thread's end runs the driver's clean-up,
/// which no caller should have to wait for. Its destruction waits for all tasks, and so does the process's exit, before
/// it destroys what they may use.
class BackgroundQueue {
 public:
  enum class Place : std::uint8_t { last, next };

  /// Tasks that mostly wait can do with more than one thread for each core.
  explicit BackgroundQueue(unsigned threads_per_core);
  BackgroundQueue(const BackgroundQueue&) = delete;
  BackgroundQueue& operator=(const BackgroundQueue&) = delete;
  ~BackgroundQueue();

  template <typename Task>
  auto submit(Task task, Place place = Place::last) {
    // The result may outlive the task by long, and must not keep what the task holds.
    auto promise = std::make_shared<std::promise<decltype(task())>>();
    auto result = promise->get_future().share();
    enqueue(
        [promise, own = std::move(task)] {
          try {
            promise->set_value(own());
          } catch (...) {
            promise->set_exception(std::current_exception());
          }
        },
        place);
    return result;
  }

  /// Those that wait or run.
  std::size_t unfinished();

  /// Returns whether all tasks have finished.
  bool wait_for(std::chrono::nanoseconds limit);

 private:
  static void finish_all();
  void enqueue(std::function<void()> task, Place place);
  void work();

  unsigned threads_per_core_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable finished_;
  std::deque<std::function<void()>> waiting_;
  std::size_t unfinished_ = 0;
  bool is_closing_ = false;
  std::vector<std::jthread> threads_;
};

template <typename Result>
bool is_done(const std::shared_future<Result>& result, std::chrono::nanoseconds limit = {}) {
  return result.wait_for(limit) == std::future_status::ready;
}

/// Of a task that gives a pointer. Null if it has failed, or is not done.
template <typename Pointer>
Pointer result_if_any(const std::shared_future<Pointer>& result) {
  try {
    return is_done(result) ? result.get() : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace vktune

#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace vktune {

/// Runs tasks in the order given. Destruction waits for the running ones and drops the rest.
class ThreadPool {
 public:
  explicit ThreadPool(unsigned threads);

  template <typename Task>
  auto submit(Task task) {
    auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
    auto result = packaged->get_future().share();
    enqueue([packaged] { (*packaged)(); });
    return result;
  }

  void wait_until_idle();

 private:
  void enqueue(std::function<void()> task);
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::function<void()>> waiting_;
  int running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace vktune

#include "support/background_queue.hpp"

#include <gtest/gtest.h>

#include <atomic>

namespace vktune::test {
namespace {

TEST(BackgroundQueue, KeepsItsThreadBetweenTasks) {
  BackgroundQueue queue(4);
  const auto count_on_this_thread = [] {
    thread_local int tasks = 0;
    return ++tasks;
  };
  for (int task = 1; task <= 20; ++task) {
    EXPECT_EQ(queue.submit(count_on_this_thread).get(), task);
    ASSERT_TRUE(queue.wait_for(std::chrono::minutes(1)));
  }
}

TEST(BackgroundQueue, StartsAThreadForATaskThatOthersWaitForAndFinishesAllBeforeItsEnd) {
  std::atomic<int> finished = 0;
  std::promise<void> signal;
  {
    BackgroundQueue queue(3);
    const std::shared_future<void> signalled = signal.get_future();
    for (int task = 0; task < 2; ++task)
      queue.submit([&finished, signalled] { return finished += is_done(signalled, std::chrono::minutes(1)) ? 1 : 0; });
    queue.submit([&] {
      signal.set_value();
      return ++finished;
    });
  }
  EXPECT_EQ(finished, 3);
}

}  // namespace
}  // namespace vktune::test

// Where blocks go, on made-up segments.

#include "runtime/memory/heap.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "support/arithmetic.hpp"

namespace vktune::test {
namespace {

/// It grows as the pool does. Its segments touch, as a driver's may.
class Heaps : public testing::Test {
 protected:
  using Blocks = std::vector<Stretch>;

  Stretch acquire(std::uint64_t bytes) {
    std::optional<std::uint64_t> address = heap.acquire(bytes);
    if (!address) {
      const Heap::Growth growth = heap.growth_for(bytes, is_wait_long);
      if (growth.replaces_idle_segments) {
        ++waits;
        for (const std::uint64_t gone : heap.remove_idle_segments(Heap::tier_of(bytes)))
          reserved -= segments.extract(gone).mapped();
      }
      heap.add_segment(Heap::tier_of(bytes), end, growth.segment_bytes);
      segments[end] = growth.segment_bytes;
      end += growth.segment_bytes;
      reserved += growth.segment_bytes;
      peak = std::max(peak, reserved);
      address = heap.acquire(bytes);
    }
    return {.address = address.value(), .bytes = bytes};
  }

  void release(const Blocks& blocks) {
    for (const Stretch& block : blocks) heap.release(block.address, block.bytes);
  }

  void grow_a_tensor_to(std::uint64_t most) {
    Stretch tensor = acquire(1);
    for (std::uint64_t bytes = 100000; bytes <= most; bytes += 100000) release({std::exchange(tensor, acquire(bytes))});
  }

  Heap heap;
  std::map<std::uint64_t, std::uint64_t> segments;  // their sizes, by address
  std::uint64_t end = kGiB;
  std::uint64_t reserved = 0;
  std::uint64_t peak = 0;
  int waits = 0;
  bool is_wait_long = false;
};

TEST_F(Heaps, RandomBlocksLieApartInOneSegmentEachAndLeaveAllIdle) {
  std::mt19937_64 random(1);
  std::map<std::uint64_t, Stretch> live;
  Blocks order;
  for (int turn = 0; turn < 20000; ++turn) {
    const Stretch block = order.emplace_back(acquire(1 + (random() % (std::uint64_t{64} << (random() % 18)))));
    const auto next = live.lower_bound(block.address);
    ASSERT_TRUE(next == live.end() || block.end() <= next->first);
    ASSERT_TRUE(next == live.begin() || std::prev(next)->second.end() <= block.address);
    const auto [start, size] = *std::prev(segments.upper_bound(block.address));
    ASSERT_LE(block.end(), start + size);
    ASSERT_EQ(block.address % 256, 0U);
    ASSERT_FALSE(heap.is_free(block.end() - 1));
    live[block.address] = block;
    while (!order.empty() && random() % 100 < (turn % 4000 < 2000 ? 40U : 55U)) {
      std::swap(order[random() % order.size()], order.back());
      release({live.extract(order.back().address).mapped()});
      ASSERT_TRUE(heap.is_free(order.back().address));
      order.pop_back();
    }
  }
  release(order);
  EXPECT_EQ(heap.used_bytes(), 0U);
  EXPECT_EQ(heap.idle_bytes(), reserved);
}

TEST_F(Heaps, ALargeBlocksBytesServeSmallerOnesAndThenItAgain) {
  const Stretch large = acquire(64 * kMiB);
  release({large});
  const Blocks parts = {acquire(30 * kMiB), acquire(2 * kMiB), acquire(32 * kMiB)};
  release({parts[0], parts[2], parts[1]});
  EXPECT_EQ(acquire(64 * kMiB).address, large.address);
  EXPECT_EQ(peak, 64 * kMiB);
}

TEST_F(Heaps, ASmallBlockHoldsALargeSegmentOnlyWhenMemoryIsShort) {
  release({acquire(64 * kMiB)});
  EXPECT_EQ(heap.acquire(kMiB), std::nullopt);
  ASSERT_TRUE(heap.acquire_in_any_tier(kMiB));
  EXPECT_EQ(heap.idle_bytes(), 0U);
}

TEST_F(Heaps, AGrowingTensorReservesLittleMoreThanItAndItsCopy) {
  grow_a_tensor_to(100 * kMiB);
  EXPECT_LT(peak, 250 * kMiB);
  EXPECT_LT(waits, 20) << "in a thousand steps";
}

TEST_F(Heaps, ItStaysBoundedWhileWaitsAreLong) {
  is_wait_long = true;
  grow_a_tensor_to(100 * kMiB);
  EXPECT_LT(peak, 450 * kMiB);
  EXPECT_LT(waits, 10);
}

/// The gradients of a step are alive while the next one makes its activations.
TEST_F(Heaps, ALoopStopsGrowingAndMeetsItsAddressesAgain) {
  Blocks gradients;
  std::vector<std::vector<std::uint64_t>> addresses(12);
  std::vector<std::uint64_t> ends;
  for (std::vector<std::uint64_t>& seen : addresses) {
    std::mt19937_64 random(2);
    const auto any = [&] {
      const Stretch block = acquire((1 + (random() % 9)) << (8 + (random() % 14)));
      seen.push_back(block.address);
      return block;
    };
    Blocks activations;
    for (int layer = 0; layer < 100; ++layer) {
      const Stretch temporary = any();
      activations.push_back(any());
      release({temporary});
    }
    release(std::exchange(gradients, {}));
    for (; !activations.empty(); activations.pop_back()) {
      gradients.push_back(any());
      release({activations.back()});
    }
    ends.push_back(end);
  }
  EXPECT_EQ(ends.back(), ends[4]);
  EXPECT_EQ(addresses[11], addresses[9]);
}

TEST_F(Heaps, WhatIsSetAsideServesOnlyItsReserve) {
  Heap::Reserve reserve;
  const Stretch block = acquire(8 * kMiB);
  heap.release(block.address, block.bytes, reserve);
  EXPECT_EQ(heap.acquire(4 * kMiB), std::nullopt);
  EXPECT_EQ(heap.acquire(2 * kMiB, reserve), block.address);
  EXPECT_EQ(heap.used_bytes(), 8 * kMiB);
  heap.take_back(reserve);
  EXPECT_EQ(heap.acquire(6 * kMiB), block.address + (2 * kMiB));
  EXPECT_EQ(heap.used_bytes(), 8 * kMiB);
}

}  // namespace
}  // namespace vktune::test

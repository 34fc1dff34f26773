#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "tests/helpers/api_test.hpp"

namespace vktune::test {
namespace {

using TransferAndTime = ApiTest;

TEST_F(TransferAndTime, DownloadsOfEverySmallSizeAndAlignmentAreExact) {
  std::vector<std::uint8_t> bytes(300);
  std::iota(bytes.begin(), bytes.end(), 1);
  const Buffer buffer = device().upload(bytes);
  for (const std::ptrdiff_t offset : {0, 1, 3}) {
    for (const std::ptrdiff_t size : {1, 2, 5, 8, 251, 252, 253}) {
      const Span span = buffer.subspan(static_cast<std::uint64_t>(offset), static_cast<std::uint64_t>(size));
      EXPECT_EQ(device().download<std::uint8_t>(span),
                std::vector(bytes.begin() + offset, bytes.begin() + offset + size));
    }
  }
}

TEST_F(TransferAndTime, AHostBufferMayBeDroppedWhileItsCopyIsQueued) {
  const Tensor x = floats({2});
  const HostBuffer back = device().allocate_host(12);
  {
    const HostBuffer source = device().allocate_host(16);
    std::ranges::copy(std::array{1.0F, 2.0F, 3.0F, 4.0F}, static_cast<float*>(source.data()));
    device().upload(x.data, source, 8);
  }
  device().download(back, 4, x.data);
  device().record().wait();
  EXPECT_EQ(static_cast<const float*>(back.data())[2], 4);
  EXPECT_TRUE(throws<InputError>([&] { device().download(back, 8, x.data); }, {"8 bytes at offset 8", "12"}));
}

TEST_F(TransferAndTime, SharedMemoryOutlivesTheBufferThatMadeIt) {
  const Device other;
  Buffer made = other.allocate_shared(8);
  other.upload(made, std::array{1.0F, 2.0F}.data(), 8);
  other.synchronize();
  const int descriptor = other.share(made).value_or(-1);
  const Buffer opened = device().allocate_shared(8, descriptor);
  EXPECT_EQ(close(descriptor), 0);
  made = {};
  other.empty_cache();
  EXPECT_EQ(device().download<float>(opened), (std::vector{1.0F, 2.0F}));
  EXPECT_EQ(device().share(device().allocate(8)), std::nullopt);
  EXPECT_TRUE(throws<Error>([&] { device().allocate_shared(8, -1); }, {"file descriptor -1"}));
}

TEST_F(TransferAndTime, EventsBracketTheLaunchesOfATrace) {
  const Tensor x = random({256, 256});
  device().start_trace();
  const Event start = device().record(true);
  set_trace_tag(7);
  // More than one pool of timestamps.
  for (int i = 0; i < 150; ++i) device().pointwise({.formula = "neg", .inputs = {x}, .outputs = {x}});
  const Event end = device().record(true);
  const std::vector<TracedLaunch> launches = device().stop_trace();
  EXPECT_TRUE(end.is_done());
  ASSERT_EQ(launches.size(), 150);
  EXPECT_EQ(launches.back().kernel, "pointwise/strided");
  EXPECT_EQ(launches.back().tag, 7);
  EXPECT_GT(launches.back().start_seconds, launches.front().start_seconds);
  EXPECT_GE(end.seconds_since(start), launches.back().start_seconds - launches.front().start_seconds);
  EXPECT_TRUE(throws<InputError>([&] { device().record().seconds_since(start); }, {"timed"}));

  device().reload_winners();
  const std::vector<ProblemUsage> usage = device().usage();
  ASSERT_EQ(usage.size(), 1);
  EXPECT_EQ(usage.front().problem, launches.back().problem);
  EXPECT_EQ(usage.front().calls, 150);
  EXPECT_EQ(usage.front().selections.size(), 1);
}

}  // namespace
}  // namespace vktune::test

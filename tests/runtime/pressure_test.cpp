// A device with too little memory, and with many threads.

#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <thread>

#include "support/arithmetic.hpp"
#include "support/platform.hpp"
#include "tests/helpers/command.hpp"
#include "vktune/vktune.hpp"

namespace vktune::test {
namespace {

/// The sum of the elements of (value * ones) * ones + 1, by a product, a formula and a reduction.
float sum_of_products(const Device& device, std::int64_t size, float value) {
  const auto elements = static_cast<std::size_t>(size * size);
  const Buffer a = device.upload(std::vector(elements, value));
  const Buffer b = device.upload(std::vector(elements, 1.0F));
  const Buffer c = device.allocate(4 * elements);
  const Buffer total = device.allocate(4);
  const Tensor product{.data = c, .shape = {size, size}};
  device.gemm({.m = size, .n = size, .k = size, .a = a, .b = b, .c = c});
  device.pointwise({.formula = "(a) a + 1", .inputs = {product}, .outputs = {product}});
  device.reduce({.input = product, .output = {.data = total}});
  return device.download<float>(total).at(0);
}

void exhaust_memory() {
  const Device device;
  const std::vector<float> precious(100, 7);
  const Buffer kept = device.upload(precious);
  std::vector<Buffer> hoard;
  for (std::uint64_t bytes = 8 * kMiB; bytes >= 1024; bytes /= 2) {
    const auto allocate_all = [&] {
      while (hoard.size() < 10000) hoard.push_back(device.allocate(bytes));
    };
    EXPECT_TRUE(throws<OutOfMemoryError>(allocate_all, {"cannot allocate", "in use here"}));
  }
  EXPECT_THROW(sum_of_products(device, 128, 2), OutOfMemoryError);
  // Some of these leave room for an operand but not for its staging, or for all but a workspace.
  for (; !hoard.empty(); hoard.pop_back()) {
    try {
      EXPECT_EQ(sum_of_products(device, 128, 2), 128 * 128 * 257);
    } catch (const OutOfMemoryError& error) {
      EXPECT_TRUE(has(error.what(), {"cannot allocate"}));
    }
  }
  EXPECT_EQ(sum_of_products(device, 128, 2), 128 * 128 * 257);
  EXPECT_EQ(device.download<float>(kept), precious);
}

/// Runs `checks` in a new process, which loads the injector.
void expect_within(int mebibytes, void (*checks)()) {
  const InjectedFaults faults;
  const ScopedEnvironment memory("VKTUNE_TEST_MEMORY", std::to_string(mebibytes));
  const auto run_and_exit = [&] {
    testing::TestPartResultArray failures;
    {
      const testing::ScopedFakeTestPartResultReporter reporter(&failures);
      checks();
    }
    for (int i = 0; i < failures.size(); ++i) std::cerr << failures.GetTestPartResult(i);
    _exit(failures.size() == 0 ? 0 : 1);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run_and_exit(), testing::ExitedWithCode(0), "");
}

TEST(Pressure, ADeviceWithNoMemoryLeftSaysSoAndStaysUsable) {
  expect_within(64, exhaust_memory);
}

/// The driver would allow more, and move blocks to the host's memory.
TEST(Pressure, TheBudgetIsKeptAndIdleBlocksGiveWayToOtherPrograms) {
  if (cpu_device() != 0) GTEST_SKIP() << "lavapipe must be the only device, to pass for a GPU";
  expect_within(4096, [] {
    const Scratch scratch;
    const ScopedEnvironment budget("VKTUNE_TEST_BUDGET", scratch.write("budget", "700"));
    const ScopedEnvironment gpu("VKTUNE_TEST_GPU", "Radeon");
    const ScopedEnvironment no_probe("VKTUNE_PROBE", "0");
    const Device device;
    EXPECT_EQ(device.allocate(300 * kMiB).size(), 300 * kMiB);
    Buffer live = device.allocate(400 * kMiB);
    EXPECT_LT(device.memory().reserved_bytes, 500 * kMiB) << "the idle block went first";
    EXPECT_TRUE(throws<OutOfMemoryError>([&] { live = device.allocate(400 * kMiB); }, {"the driver has", "free"}));

    live = {};
    scratch.write("budget", "100");
    for (int i = 0; i < 200; ++i) live = device.allocate(4);
    EXPECT_LT(device.memory().reserved_bytes, kMiB) << "with no new block, and so with no failure";
  });
}

/// The device is full, or seems so, when a kernel is first used.
void prove_beside_idle_memory() {
  const Scratch scratch;
  const ScopedEnvironment cache("VKTUNE_CACHE", scratch / "cache");
  const ScopedEnvironment shipped("VKTUNE_SHIPPED", scratch / "none");
  const Device device;
  const Buffer counted = device.allocate(100 * sizeof(float));
  const auto take_all = [](const auto& allocate) {
    std::vector<decltype(allocate(1))> hoard;
    for (std::uint64_t bytes = 8 * kMiB; bytes >= 64 * kKiB; bytes /= 2)
      EXPECT_THROW(while (hoard.size() < 10000) hoard.push_back(allocate(bytes)), OutOfMemoryError);
    return hoard;
  };
  std::vector<HostBuffer> pinned;
  {
    const auto idle = take_all([&](std::uint64_t bytes) { return device.allocate(bytes); });
    if (!environment("VKTUNE_TEST_BUDGET"))
      pinned = take_all([&](std::uint64_t bytes) { return device.allocate_host(bytes); });
  }
  device.sequence({.output = {.data = counted, .shape = {100}}});
  EXPECT_NO_THROW(device.synchronize());
  EXPECT_EQ(device.download<float>(counted).back(), 99);
}

TEST(Pressure, IdleMemoryMakesRoomForAProof) {
  expect_within(128, prove_beside_idle_memory);
}

TEST(Pressure, AProofRunsThoughTheProgramHasTheWholeBudget) {
  if (cpu_device() != 0) GTEST_SKIP() << "lavapipe must be the only device, to pass for a GPU";
  expect_within(4096, [] {
    const Scratch scratch;
    const ScopedEnvironment budget("VKTUNE_TEST_BUDGET", scratch.write("budget", "100"));
    const ScopedEnvironment gpu("VKTUNE_TEST_GPU", "Radeon");
    const ScopedEnvironment no_probe("VKTUNE_PROBE", "0");
    prove_beside_idle_memory();
  });
}

TEST(Pressure, AnUploadsStagingMakesRoomForTheNext) {
  if (cpu_device() < 0) GTEST_SKIP() << "a GPU's staging does not share the device's memory";
  expect_within(72, [] {
    const Device device(cpu_device());
    const std::vector<float> values(8 * kMiB, 3);
    const Buffer buffer = device.allocate(32 * kMiB);
    // The rest holds one piece of staging, but not two.
    EXPECT_NO_THROW(device.upload(buffer, values.data(), buffer.size()));
    EXPECT_TRUE(device.download<float>(buffer) == values);
  });
}

TEST(Pressure, SixtyFourThreadsComputeWhileAnotherUpsetsTheDevice) {
  const Device device;
  const std::jthread upsetter([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      device.start_trace();
      device.reload_winners();
      device.record(true).wait();
      device.usage();
      device.stop_trace();
      device.empty_cache();
    }
  });
  std::vector<std::jthread> threads;
  threads.reserve(64);
  for (std::int64_t thread = 0; thread < 64; ++thread) {
    threads.emplace_back([device, thread] {
      for (std::int64_t size = 8; size <= 48; size += 8)
        EXPECT_EQ(sum_of_products(device, size, static_cast<float>(thread)), size * size * ((size * thread) + 1));
    });
  }
}

}  // namespace
}  // namespace vktune::test

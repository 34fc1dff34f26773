#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/helpers/scratch.hpp"
#include "vktune/vktune.hpp"

namespace vktune::test {
namespace {

using Floats = std::vector<float>;

Floats multiply(const Device& device, Gemm gemm, const Floats& a, const Floats& b, const Floats& c) {
  const Buffer buffer_a = device.upload(a);
  const Buffer buffer_b = device.upload(b);
  const Buffer buffer_c = device.upload(c);
  gemm.a = buffer_a;
  gemm.b = buffer_b;
  gemm.c = buffer_c;
  device.gemm(gemm);
  return device.download<float>(buffer_c);
}

TEST(Device, MultipliesWithNoDatabase) {
  const Device device;
  EXPECT_EQ(device.name(), Device::names().front());
  EXPECT_EQ(multiply(device, {.m = 2, .n = 2, .k = 3}, {1, 2, 3, 4, 5, 6}, {1, 0, 0, 1, 1, 1}, Floats(4, NAN)),
            (Floats{4, 5, 10, 11}));
  EXPECT_EQ(device.explain({.m = 2, .n = 2, .k = 3}).source, Source::default_rule);
}

TEST(Device, HandlesEmptyProducts) {
  const Device device;
  EXPECT_EQ(multiply(device, {.m = 0, .n = 1, .k = 3, .batch = 2}, {}, Floats(6, 1), {7}), Floats{7});
  EXPECT_EQ(multiply(device, {.m = 1, .n = 0, .k = 3}, Floats(3, 1), {}, {7}), Floats{7});
  EXPECT_EQ(multiply(device, {.m = 1, .n = 1, .k = 1, .batch = 0}, {}, {}, {}), Floats{});
  EXPECT_EQ(multiply(device, {.m = 1, .n = 2, .k = 0, .beta = 3}, {}, {}, {1, 2}), (Floats{3, 6}));
  EXPECT_EQ(multiply(device, {.m = 1, .n = 2, .k = 1, .alpha = 0, .beta = 2}, {NAN}, {1, 1}, {1, 2}), (Floats{2, 4}));
}

TEST(Device, IgnoresTheLeadingDimensionOfASingleRow) {
  EXPECT_EQ(multiply(Device(), {.m = 1, .n = 1, .k = 2, .batch = 2, .lda = 1}, {1, 2, 10, 20}, Floats(4, 1), Floats(2)),
            (Floats{3, 30}));
}

TEST(Device, CoversEdgeTilesAndMoreWorkgroupsThanTheGridHolds) {
  const Device device;
  const Floats zeros = multiply(device, {.m = 9, .n = 32769, .k = 1, .batch = 11, .stride_b = 0}, Floats(99),
                                Floats(32769, 1), Floats(99UL * 32769, 1));
  EXPECT_EQ(std::ranges::count(zeros, 0), zeros.size());
  Floats counting(70000);
  std::iota(counting.begin(), counting.end(), 0.0F);
  EXPECT_TRUE(multiply(device, {.m = 1, .n = 1, .k = 1, .batch = 70000}, counting, Floats(70000, 1), Floats(70000)) ==
              counting);
}

TEST(Device, AnUploadOutlivesItsSourceAndSpansSeveralStagingBuffers) {
  const Device device;
  std::vector<std::uint32_t> values(9'000'001);
  std::iota(values.begin(), values.end(), 0);
  const Buffer buffer = device.allocate((4 * values.size()) + 1);
  {
    std::vector<std::uint32_t> temporary = values;
    device.upload(buffer.subspan(1), temporary.data(), 4 * values.size());
    std::ranges::fill(temporary, 0);
  }
  EXPECT_TRUE(device.download<std::uint32_t>(buffer.subspan(1)) == values);
}

TEST(Device, RefusesBadCallsAndChangesNothing) {
  const Device device;
  const Buffer input = device.upload(Floats(32, 1));
  const Buffer output = device.upload(Floats(32, 7));
  const Gemm good{.m = 4, .n = 4, .k = 4, .a = input, .b = input, .c = output};
  const auto refuses = [&](const auto& change, const std::string& words) {
    Gemm gemm = good;
    change(gemm);
    return throws<InputError>([&] { device.gemm(gemm); }, {"gemm: ", words});
  };
  EXPECT_TRUE(refuses([](Gemm& gemm) { gemm.m = -1; }, "'m' must not be negative"));
  EXPECT_TRUE(refuses([](Gemm& gemm) { gemm.m = gemm.n = gemm.k = INT64_MAX; }, "overflows"));
  EXPECT_TRUE(refuses([](Gemm& gemm) { gemm.k = 9; }, "a: it needs 144 bytes, but its span has 128"));
  EXPECT_TRUE(refuses([](Gemm& gemm) { gemm.ldb = 3; }, "ldb is 3"));
  EXPECT_TRUE(refuses([](Gemm& gemm) { gemm.batch = 2, gemm.stride_a = -16; }, "stride_a is -16"));
  EXPECT_TRUE(refuses([](Gemm& gemm) { gemm.batch = 2, gemm.stride_c = 0; }, "matrices of C overlap"));
  EXPECT_TRUE(refuses([](Gemm& gemm) { gemm.b = gemm.c.subspan(60); }, "c overlaps b"));
  EXPECT_TRUE(
      refuses([](Gemm& gemm) { gemm.a = gemm.a.subspan(2); }, "a: it does not start on a multiple of the 4 bytes"));
  EXPECT_TRUE(refuses([](Gemm& gemm) { gemm.bias = gemm.a.subspan(0, 12); }, "bias: it needs 16 bytes"));
  EXPECT_TRUE(
      refuses([](Gemm& gemm) { gemm.m = 1, gemm.trans_b = true, gemm.b = gemm.b.subspan(2); }, "b: it does not start"));
  EXPECT_TRUE(refuses([](Gemm& gemm) { gemm.bias = gemm.a.subspan(1); }, "bias: it does not start"));
  const Buffer foreign = Device().upload(Floats(16));
  EXPECT_TRUE(refuses([&](Gemm& gemm) { gemm.b = foreign; }, "another Device"));
  EXPECT_TRUE(throws<InputError>([&] { output.subspan(100, 29); }, {"do not fit"}));
  EXPECT_TRUE(throws<InputError>([] { const Device absent(99); }, {"no device 99", device.name()}));
  EXPECT_TRUE(throws<OutOfMemoryError>([&] { device.allocate(std::uint64_t{1} << 50U); }, {"1.0 PiB", "it has"}));
  EXPECT_EQ(device.download<float>(output), Floats(32, 7));
}

TEST(Device, UpdatesOneBlockOfAMatrixFromAnother) {
  const Device device;
  const Buffer matrix = device.upload(Floats{1, 2, 0, 0, 3, 4, 0, 0});
  device.gemm({.m = 2, .n = 2, .k = 2, .a = matrix, .b = matrix, .c = matrix.subspan(8), .lda = 4, .ldb = 4, .ldc = 4});
  EXPECT_EQ(device.download<float>(matrix), (Floats{1, 2, 7, 10, 3, 4, 15, 22}));
}

TEST(Device, SaysSoInAForkedChildAndLeavesTheParentAlone) {
  std::optional<Device> device(std::in_place);
  Buffer buffer = device->upload(Floats{1, 2});
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = throws<Error>([&] { device->download<float>(buffer); }, {"forked"}) &&
                         throws<Error>([] { const Device another; }, {"forked"});
    buffer = {};
    device.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(device->download<float>(buffer), (Floats{1, 2}));
}

TEST(Device, GuardedAddressesFaultOnTheHost) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const ScopedEnvironment guard("VKTUNE_GUARD_ADDRESSES", "1");
  const Buffer buffer = Device().allocate(4);
  EXPECT_DEATH(*reinterpret_cast<volatile int*>(buffer.address()) = 1, "");  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace
}  // namespace vktune::test

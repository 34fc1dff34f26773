// The self-tests of the runtime itself.

#include <random>

#include "runtime/dispatch/operation.hpp"
#include "runtime/verification/self_test.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

std::vector<std::uint8_t> random_bytes(std::size_t count) {
  std::minstd_rand random(count);
  std::vector<std::uint8_t> bytes(count);
  for (std::uint8_t& each : bytes) each = static_cast<std::uint8_t>(random() >> 8U);
  return bytes;
}

/// The sizes take each way there is: with a batch's arguments, and through one staging buffer or several.
void test_transfers(TestBench& bench) {
  Engine& engine = bench.dispatcher().engine();
  for (const std::uint64_t size : {std::uint64_t{1}, (4 * kKiB) + 3, (16 * kKiB) + 1, (17 * kMiB) + 5}) {
    const std::vector<std::uint8_t> sent = random_bytes(size);
    const Buffer first = engine.allocate(size + 3);
    const Buffer second = engine.allocate(size + 1);
    engine.upload(first.subspan(3), sent.data(), size);
    engine.copy(second.subspan(1), first.subspan(3));
    std::vector<std::uint8_t> received(size);
    engine.download(received.data(), second.subspan(1), size);
    if (received != sent) fail<WrongResultError>("{} bytes changed on their way to the device and back", size);
  }
}

void test_mail(TestBench& bench) {
  Engine& engine = bench.dispatcher().engine();
  const auto courier = bench.dispatcher().build(Engine::mail_call());
  const Buffer buffer = engine.allocate(256 * kKiB);  // too large to be mapped, and so to be read in place
  for (std::uint64_t size = 1; size <= Engine::kMostMailBytes; size += 50) {
    const std::vector<std::uint8_t> sent = random_bytes(size);
    std::vector<std::uint8_t> received(size);
    engine.upload(buffer.subspan(size), sent.data(), size);
    engine.download_small(*courier, received.data(), buffer.subspan(size), size);
    if (received != sent) fail<WrongResultError>("a download of {} bytes gave others", size);
  }
}

/// Two buffers take turns at holding a rotation of the other, by kernels and by transfers. Each step reads what
/// distant workgroups have just written, and overwrites what they have just read.
void test_barriers(TestBench& bench) {
  constexpr std::int64_t kLength = 1 << 20;
  constexpr std::int64_t kShift = 400009;
  constexpr std::int64_t kSteps = 30;
  Tensor source = bench.tensor(DType::i32, {kLength}, [](std::int64_t i) { return static_cast<double>(i); });
  Tensor target = bench.tensor(DType::i32, {kLength});
  const auto piece = [](const Tensor& whole, std::int64_t first, std::int64_t count) {
    const Span data = whole.data.subspan(static_cast<std::uint64_t>(4 * first), static_cast<std::uint64_t>(4 * count));
    return Tensor{.data = data, .dtype = whole.dtype, .shape = {count}};
  };
  for (std::int64_t step = 0; step < kSteps; ++step, std::swap(source, target)) {
    Submission copies(bench.dispatcher());
    for (const auto& [from, to, count] :
         {std::array<std::int64_t, 3>{kShift, 0, kLength - kShift}, {0, kLength - kShift, kShift}}) {
      if (step % 3 == 2) {
        bench.dispatcher().engine().copy(piece(target, to, count).data, piece(source, from, count).data);
      } else {
        add_copy(copies, piece(target, to, count), piece(source, from, count));
      }
    }
    copies.queue();
  }
  bench.expect(source, [](std::int64_t i) { return static_cast<double>((i + (kSteps * kShift)) % kLength); });
}

}  // namespace

std::vector<SelfTest> runtime_self_tests() {
  return {{"transfers", test_transfers}, {"barriers", test_barriers}, {"host/mail", test_mail}};
}

}  // namespace vktune

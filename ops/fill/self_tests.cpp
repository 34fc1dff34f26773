#include <array>

#include "ops/fill/draws.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kElements = 1003;
constexpr Draw kDraw{.seed = 0x1234567890abcdef, .offset = 0xfedcba0987654321};

/// An element's word of Philox4x32-10.
std::uint32_t word_of(std::int64_t element) {
  const auto low = [](std::uint64_t pair) { return static_cast<std::uint32_t>(pair); };
  const auto high = [](std::uint64_t pair) { return static_cast<std::uint32_t>(pair >> 32U); };
  std::array<std::uint32_t, 4> words = {static_cast<std::uint32_t>(element / 4), 0, low(kDraw.offset),
                                        high(kDraw.offset)};
  for (std::uint32_t turn = 0; turn < 10; ++turn) {
    const std::uint64_t first = std::uint64_t{0xd2511f53} * words[0];
    const std::uint64_t second = std::uint64_t{0xcd9e8d57} * words[2];
    words = {high(second) ^ words[1] ^ (low(kDraw.seed) + (turn * 0x9e3779b9)), low(second),
             high(first) ^ words[3] ^ (high(kDraw.seed) + (turn * 0xbb67ae85)), low(first)};
  }
  return words.at(static_cast<std::size_t>(element % 4));
}

/// At a probability of one half.
double is_kept(std::int64_t element) {
  return word_of(element) >> 31U;
}

void test_sequence(TestBench& bench) {
  const Sequence sequence{.output = bench.tensor(DType::f32, {kElements}), .start = -7.0, .step = 0.5};
  detail::Entry<Sequence>::run(bench.dispatcher(), sequence);
  bench.expect(sequence.output, [](std::int64_t i) { return (0.5 * static_cast<double>(i)) - 7; });
}

void test_random(TestBench& bench) {
  const RandomFill fill{.first = 0.0, .second = 1.0, .draw = kDraw, .output = bench.tensor(DType::f32, {kElements})};
  detail::Entry<RandomFill>::run(bench.dispatcher(), fill);
  bench.expect(fill.output, [](std::int64_t i) { return (word_of(i) >> 8U) / 0x1p24; }, 1e-6);
}

void test_drop(TestBench& bench) {
  const RandomDrop drop{.input = bench.tensor(DType::f32, {kElements}),
                        .draw = kDraw,
                        .output = bench.tensor(DType::f32, {kElements}),
                        .kept = bench.tensor(DType::boolean, {kElements})};
  detail::Entry<RandomDrop>::run(bench.dispatcher(), drop);
  bench.expect(drop.kept, is_kept);
  bench.expect(drop.output, [](std::int64_t i) { return 2 * is_kept(i) * TestBench::scrambled(i); });
}

void test_masks(TestBench& bench) {
  const Tensor kept = bench.tensor(DType::boolean, {kElements});
  run_mask(bench.dispatcher(), kept, 0.5, kDraw);
  bench.expect(kept, is_kept);
}

}  // namespace

void register_fill_tests(Registry& registry) {
  registry.tests.insert(registry.tests.end(), {{"fill/sequence", test_sequence},
                                               {"fill/random", test_random},
                                               {"fill/drop", test_drop, {DType::boolean}},
                                               {"fill/masks", test_masks, {DType::boolean}}});
}

}  // namespace vktune

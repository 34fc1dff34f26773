#include "ops/fill/draws.hpp"

#include <array>
#include <cmath>

namespace vktune {
namespace {

template <std::uint64_t Draw::* kField, unsigned kShift>
Scalar word_of(const Draw& draw) {
  return static_cast<std::int64_t>((draw.*kField >> kShift) & 0xffffffffU);
}

}  // namespace

void add_draws(Scalars& scalars, std::span<const Draw> draws) {
  const auto add = [&](const char* name, Scalar (*word)(const Draw&)) {
    for (const Draw& draw : draws) scalars.add(name, draw, word);
  };
  add("seed_low", word_of<&Draw::seed, 0>);
  add("seed_high", word_of<&Draw::seed, 32>);
  add("offset_low", word_of<&Draw::offset, 0>);
  add("offset_high", word_of<&Draw::offset, 32>);
}

decltype(Call::scalars) sample_draw_scalars() {
  Scalars scalars{.defaults = {}, .named = {}};
  add_draws(scalars, {&kSampleDraw, 1});
  return {scalars.named.begin(), scalars.named.end()};
}

Scalar drop_threshold(double probability) {
  if (std::isnan(probability) || probability < 0 || probability > 1)
    fail<InputError>("the probability is {}, but must be from 0 to 1", probability);
  return std::round(0x1p31 * probability);
}

std::uint32_t philox_word(const Draw& draw, std::int64_t element, std::uint32_t part) {
  const auto low = [](std::uint64_t pair) { return static_cast<std::uint32_t>(pair); };
  const auto high = [](std::uint64_t pair) { return static_cast<std::uint32_t>(pair >> 32U); };
  const auto quad = static_cast<std::uint64_t>(element / 4);
  std::array<std::uint32_t, 4> words = {low(quad), high(quad) + (part << 31U), low(draw.offset), high(draw.offset)};
  for (std::uint32_t turn = 0; turn < 10; ++turn) {
    const std::uint64_t first = std::uint64_t{0xd2511f53} * words[0];
    const std::uint64_t second = std::uint64_t{0xcd9e8d57} * words[2];
    words = {high(second) ^ words[1] ^ (low(draw.seed) + (turn * 0x9e3779b9)), low(second),
             high(first) ^ words[3] ^ (high(draw.seed) + (turn * 0xbb67ae85)), low(first)};
  }
  return words.at(static_cast<std::size_t>(element % 4));
}

}  // namespace vktune

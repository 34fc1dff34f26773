#include "generator/dice.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/arithmetic.hpp"

namespace vktune {

std::int64_t Dice::step(double chance_of_aligned) {
  const double rest = 1 - chance_of_aligned;
  return pick<std::int64_t>({{kAligned, chance_of_aligned}, {4, rest / 4}, {2, rest / 4}, {1, rest / 2}});
}

std::int64_t Dice::size(std::int64_t least, std::int64_t most) {
  std::uniform_real_distribution exponent(std::log(static_cast<double>(least)),
                                          std::log(static_cast<double>(most + 1)));
  return std::clamp(static_cast<std::int64_t>(std::exp(exponent(random_))), least, most);
}

std::int64_t Dice::size(std::int64_t least, std::int64_t most, std::int64_t step) {
  const std::int64_t rough = size(least, most);
  if (step < kAligned) return ((rough / step) | 1) * step;
  // Models mostly have sizes of few significant bits, such as 768 or 4096.
  const std::int64_t unit = std::bit_floor(static_cast<std::uint32_t>(rough)) >> (size(1, 7) - 1);
  return round_up(rough, std::max(unit, kAligned));
}

}  // namespace vktune

#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

#include "support/platform.hpp"

namespace vktune::test {

inline std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const auto text = environment(name);
  return text ? std::stoull(*text) : fallback;
}

/// VKTUNE_TEST_ROUNDS multiplies the random cases.
inline std::uint64_t rounds() {
  return setting("VKTUNE_TEST_ROUNDS", 1);
}

/// Seeded choices. VKTUNE_TEST_SEED gives others.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_((1000 * setting("VKTUNE_TEST_SEED", 0)) + seed) {}

  std::mt19937_64& random() { return random_; }
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return std::uniform_int_distribution(least, most)(random_);
  }
  bool one_in(std::int64_t count) { return between(1, count) == 1; }
  double uniform(double least, double most) { return std::uniform_real_distribution(least, most)(random_); }

  template <typename Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[between(0, std::ssize(values) - 1)];
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace vktune::test

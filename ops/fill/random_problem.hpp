#pragma once

// The family `random`: the laws that turn a fixed number of Philox's words into each element.

#include <array>
#include <optional>

#include "ops/registry.hpp"

namespace vktune {

/// The values of `Law`, then those of `SampleLaw`, and dropout.
enum class AnyLaw : std::uint8_t {
  uniform,
  normal,
  integers,
  bernoulli,
  exponential,
  cauchy,
  log_normal,
  geometric,
  dropout
};

inline constexpr auto kAnyLawNames = std::to_array<std::string_view>(
    {"uniform", "normal", "integers", "bernoulli", "exponential", "cauchy", "log_normal", "geometric", "dropout"});

/// As templates/random/laws.glsl takes them.
struct LawArguments {
  Scalar first = 0;
  Scalar second = 0;
  double least = 0;
  double most = 0;
  Scalar drop_below = 0;
  Draw draw{};

  void add_to(Scalars& scalars, AnyLaw law) const;
};

/// Dense tensors of one layout.
struct RandomViews {
  View target;
  View source = absent_view();
  View kept = absent_view();
};

/// `is_fine` asks for f64, where the target's dtype does not. Throws InputError.
Call random_call(AnyLaw law, const RandomViews& views, bool is_fine = false);

Family random_family();

}  // namespace vktune

#pragma once

#include <cstdint>
#include <optional>

#include "vktune/device.hpp"

namespace vktune {

// More laws than `RandomFill` has. `Device::run` queues these. See docs/random.md.

enum class SampleLaw : std::uint8_t {
  bernoulli,    ///< 1 with the probability `first`, else 0
  exponential,  ///< with the rate `first`; never 0
  cauchy,       ///< with the median `first` and the half width `second`
  log_normal,   ///< whose logarithm has the mean `first` and the standard deviation `second`
  geometric,    ///< the tries up to a success of the probability `first`; no more than the dtype holds
};

/// Elements are drawn in the output's order of memory.
struct RandomSample {
  SampleLaw law = SampleLaw::bernoulli;
  double first = 0.5;
  double second = 1;
  std::optional<Tensor> probabilities{};  ///< of `bernoulli`, in place of `first`; it has the output's shape
  Draw draw{};
  Tensor output{};
};

/// All but `gamma` need a device with f64.
enum class RejectionLaw : std::uint8_t {
  gamma,      ///< of the shape `first`; at least the dtype's least normal number
  log_gamma,  ///< the logarithm of that, which does not underflow
  poisson,    ///< with the rate `first`
  binomial,   ///< of `first` trials with the probability `second`
};

/// Each element has parameters of its own. All tensors are floats of one shape.
struct RejectionSample {
  RejectionLaw law = RejectionLaw::gamma;
  Tensor first{};
  std::optional<Tensor> second{};
  Draw draw{};
  Tensor output{};
};

extern template struct detail::Entry<RandomSample>;
extern template struct detail::Entry<RejectionSample>;

}  // namespace vktune

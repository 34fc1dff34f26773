#pragma once

#include "ops/registry.hpp"

namespace vktune {

enum CtcOperand : std::uint8_t {
  kLogProbs,
  kTargets,
  kInputLengths,
  kTargetLengths,
  kTargetStarts,
  kLosses,
  kLogAlpha,
  kGradLosses,
  kGradient,
  kCtcFaults,
};

inline constexpr auto kCtcOperandNames =
    std::to_array<const char*>({"log_probs", "targets", "input_lengths", "target_lengths", "target_starts", "losses",
                                "log_alpha", "grad_losses", "gradient", "faults"});

/// By CtcOperand. Those that a call lacks have no elements.
using CtcViews = std::array<View, kCtcOperandNames.size()>;

struct CtcShape {
  bool is_backward = false;
  std::int64_t steps = 1;
  std::int64_t batch = 1;
  std::int64_t classes = 1;
  std::int64_t labels = 0;  // of the longest target
  DType dtype = DType::f32;

  std::int64_t states() const { return (2 * labels) + 1; }

  /// Throws InputError.
  void check() const;
};

Call ctc_call(const CtcShape& shape, const CtcViews& views, std::int64_t blank, bool zeroes_infinity);

Family ctc_family();

}  // namespace vktune

#pragma once

// The dense call of a sample problem, in float64.

#include "ops/sample/sample_call.hpp"

namespace vktune {

enum SampleOperand : std::uint8_t {
  kSampledImage,
  kPoints,
  kSampleMask,
  kSamples,
  kGradPoints,
  kGradMask,
  kCells,
  kCellOrder,
};

double host_sample(const SampleShape& shape, const SampleViews& views, std::size_t operand, std::uint64_t element,
                   const InputReader& input);

/// The operands `cells` and `order`.
MadeInputs sort_points_on_host(const SampleShape& shape, const SampleViews& views, const InputReader& input);

}  // namespace vktune

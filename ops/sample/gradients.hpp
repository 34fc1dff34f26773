#pragma once

#include "ops/sample/sample_call.hpp"

namespace vktune {

/// The tensors of a backward pass. Those that are absent or not wanted are null.
struct SampleGradients {
  const Tensor* image = nullptr;
  const Tensor* points = nullptr;
  const Tensor* mask = nullptr;
  const Tensor* grad_values = nullptr;
  const Tensor* grad_image = nullptr;
  const Tensor* grad_points = nullptr;
  const Tensor* grad_mask = nullptr;
};

void add_sample_gradients(Submission& submission, const SampleShape& shape, const SampleGradients& tensors);

}  // namespace vktune

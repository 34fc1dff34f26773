#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vktune/tensor.hpp"

namespace vktune {

// In all of these, a negative axis counts from the end, and a tensor that is not as large as the input may have any
// shape with the right number of elements. docs/reductions.md lists the kinds.

/// One result for each position on the axes that are kept.
struct Reduction {
  std::string kind = "sum";
  Tensor input{};
  std::vector<std::int64_t> axes{};  ///< empty means all
  Tensor output{};
  std::optional<Tensor> second{};  ///< the value for argmin and argmax; the mean for var_mean and std_mean
  double p = 2;                    ///< of "norm"
  double correction = 1;           ///< a variance divides by the count less this
};

/// The running result along an axis.
struct Scan {
  std::string kind = "cumsum";
  Tensor input{};
  std::int64_t axis = -1;
  Tensor output{};
  std::optional<Tensor> indices{};  ///< of cummin and cummax
};

/// softmax, log_softmax, layer_norm and rms_norm work over `axes`. group_norm and batch_norm take [N, C, ...], with
/// whatever strides: channels-last is one choice of them.
struct Normalization {
  std::string kind = "layer_norm";
  Tensor input{};
  std::vector<std::int64_t> axes{};  ///< empty means the last
  std::int64_t groups = 1;           ///< of group_norm
  std::optional<Tensor> weight{};
  std::optional<Tensor> bias{};
  Tensor output{};
  std::optional<Tensor> mean{};  ///< written for the backward pass
  std::optional<Tensor> rstd{};  ///< likewise: 1 / sqrt(variance + epsilon)
  double epsilon = 1e-5;
  std::optional<Tensor> running_mean{};  ///< of batch_norm, updated in place
  std::optional<Tensor> running_var{};   ///< likewise, with the unbiased variance
  double momentum = 0.1;
};

struct NormalizationBackward {
  std::string kind = "layer_norm";
  Tensor input{};  ///< for softmax and log_softmax, the forward pass's output
  Tensor grad_output{};
  std::vector<std::int64_t> axes{};
  std::int64_t groups = 1;
  std::optional<Tensor> weight{};
  std::optional<Tensor> mean{};
  std::optional<Tensor> rstd{};
  Tensor grad_input{};
  std::optional<Tensor> grad_weight{};
  std::optional<Tensor> grad_bias{};
  bool fixed_statistics = false;  ///< for batch_norm in evaluation mode: mean and rstd do not depend on the input
};

}  // namespace vktune

#pragma once

#include <cstdint>
#include <optional>

#include "vktune/tensor.hpp"

namespace vktune {

/// Which weights are dropped depends only on these and on a weight's position, so the backward pass finds the same.
struct Dropout {
  double probability = 0;
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;  ///< any other value gives an independent draw
};

/// output = softmax(scale * query * key^T + mask) * value. Tensors are [batch, heads, length, head size], with any
/// strides. Key and value may have fewer heads, each of which serves a run of query heads. See docs/attention.md.
struct Attention {
  Tensor query{};
  Tensor key{};
  Tensor value{};
  std::optional<Tensor> mask{};   ///< broadcast to [batch, heads, queries, keys]; added, or if boolean, true keeps
  bool causal = false;            ///< query i sees the keys 0 to i
  std::optional<double> scale{};  ///< unset means 1 / sqrt(head size)
  Dropout dropout{};
  Tensor output{};
  std::optional<Tensor> logsumexp{};  ///< f32 [batch, heads, queries], written for the backward pass
};

struct AttentionBackward {
  Attention forward{};  ///< as it ran, with its logsumexp; nothing in it is written
  Tensor grad_output{};
  Tensor grad_query{};
  Tensor grad_key{};
  Tensor grad_value{};
};

}  // namespace vktune

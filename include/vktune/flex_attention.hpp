#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vktune/device.hpp"

namespace vktune {

/// A formula that the attention kernels compute for each pair of a query and a key. See docs/attention.md.
struct AttentionMod {
  std::string formula{};         ///< empty means none
  std::vector<Tensor> inputs{};  ///< its last parameters, each broadcast to [batch, heads, queries, keys]
};

/// For each block of queries, some blocks of keys. Both tensors are i32. The batch and the heads may be 1, for all.
struct BlockList {
  Tensor counts{};   ///< [batch, heads, blocks of queries]
  Tensor indices{};  ///< [batch, heads, blocks of queries, any]; the first `counts` of each row are listed
};

/// Blocks that neither list has are hidden, and cost nothing.
struct BlockMask {
  std::int64_t query_block = 128;   ///< the queries in a block
  std::int64_t key_block = 128;     ///< the keys in a block
  BlockList partial{};              ///< where `mask_mod` decides
  std::optional<BlockList> full{};  ///< where every key is seen
};

/// `Attention` with formulas for its scores and its mask, as in PyTorch's FlexAttention. `Device::run` queues it.
struct FlexAttention {
  Tensor query{};
  Tensor key{};
  Tensor value{};
  /// (score, batch, head, query, key, inputs...) gives the new score. A backward pass needs its derivative as well.
  AttentionMod score_mod{};
  AttentionMod mask_mod{};  ///< (batch, head, query, key, inputs...) gives whether the key is seen
  std::optional<BlockMask> block_mask{};
  std::optional<double> scale{};  ///< unset means 1 / sqrt(head size)
  Tensor output{};
  std::optional<Tensor> logsumexp{};  ///< f32 [batch, heads, queries], as a logarithm to base 2
};

struct FlexAttentionBackward {
  FlexAttention forward{};  ///< as it ran, with its logsumexp; nothing in it is written
  Tensor grad_output{};
  std::optional<Tensor> grad_logsumexp{};
  Tensor grad_query{};
  Tensor grad_key{};
  Tensor grad_value{};
};

extern template struct detail::Entry<FlexAttention>;
extern template struct detail::Entry<FlexAttentionBackward>;

}  // namespace vktune

// The fused kernels of FlexAttention. python/vktune/torch/_flex/ turns the mods into their formulas.

#include "vktune/flex_attention.hpp"

#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include "torch_ops/tensors.hpp"

namespace vk_torch {
namespace {

/// An input with three axes has an element for each diagonal of the scores, from the top right to the bottom left.
vktune::AttentionMod attention_mod(const std::string& formula, at::TensorList inputs, const Tensor& query,
                                   const Tensor& key) {
  vktune::AttentionMod mod{.formula = formula};
  for (const Tensor& input : inputs) {
    vktune::Tensor& seen = mod.inputs.emplace_back(view(input));
    if (input.dim() != 3) continue;
    seen.shape = {input.size(0), input.size(1), query.size(2), key.size(2)};
    seen.strides.push_back(-input.stride(2));
    seen.offset += (key.size(2) - 1) * input.stride(2);
  }
  return mod;
}

/// `blocks` has the counts and the indices of the partial blocks, and then of the full ones. It may end early.
std::optional<vktune::BlockMask> block_mask_of(at::TensorList blocks, IntArrayRef block_size) {
  if (blocks.empty()) return std::nullopt;
  const auto list = [&](std::size_t first) {
    return vktune::BlockList{.counts = view(blocks.at(first)), .indices = view(blocks.at(first + 1))};
  };
  return vktune::BlockMask{.query_block = block_size.at(0),
                           .key_block = block_size.at(1),
                           .partial = list(0),
                           .full = blocks.size() > 2 ? std::optional(list(2)) : std::nullopt};
}

/// With no gradients it is the forward pass. Those of the query, the key and the value follow that of the output.
void run_flex_attention(const Tensor& query, const Tensor& key, const Tensor& value, const std::string& score_mod,
                        at::TensorList score_inputs, const std::string& mask_mod, at::TensorList mask_inputs,
                        at::TensorList blocks, IntArrayRef block_size, double scale, const Tensor& output,
                        const Tensor& logsumexp, at::TensorList gradients,
                        const std::optional<Tensor>& grad_logsumexp) {
  const c10::DeviceGuard guard(query.device());
  translated([&] {
    vktune::FlexAttention forward{.query = view(query),
                                  .key = view(key),
                                  .value = view(value),
                                  .score_mod = attention_mod(score_mod, score_inputs, query, key),
                                  .mask_mod = attention_mod(mask_mod, mask_inputs, query, key),
                                  .block_mask = block_mask_of(blocks, block_size),
                                  .scale = scale,
                                  .output = view(output),
                                  .logsumexp = view(logsumexp)};
    if (gradients.empty()) {
      gpu().device.run(forward);
      return;
    }
    gpu().device.run(vktune::FlexAttentionBackward{.forward = std::move(forward),
                                                   .grad_output = view(gradients.at(0)),
                                                   .grad_logsumexp = optional_view(grad_logsumexp.value_or(Tensor())),
                                                   .grad_query = view(gradients.at(1)),
                                                   .grad_key = view(gradients.at(2)),
                                                   .grad_value = view(gradients.at(3))});
  });
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(vktune, library) {
  library.def("flex_attention", &run_flex_attention);
}

}  // namespace vk_torch

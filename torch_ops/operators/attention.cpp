#include <ATen/Context.h>
#include <ATen/ExpandUtils.h>
#include <ATen/SDPBackend.h>
#include <ATen/core/grad_mode.h>
#include <ATen/native/transformers/attention.h>
#include <ATen/ops/_transformer_encoder_layer_fwd_native.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <torch/csrc/autograd/forward_grad.h>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/device/generator.hpp"
#include "torch_ops/device/memory.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// Whether the call is under vmap, and whether the items of some vmap may not draw random numbers of their own.
struct Mapping {
  bool is_mapped = false;
  bool shares_draws = false;
};

/// Python is asked, as wheels lack a header that functorch's own need.
Mapping current_mapping() {
  if (!c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::FuncTorchDynamicLayerFrontMode)) return {};
  torch::jit::Stack stack;
  c10::Dispatcher::singleton()
      .findSchemaOrThrow("vktune::current_mapping", "")
      .callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, stack);
  return {.is_mapped = stack[0].toBool(), .shares_draws = stack[1].toBool()};
}

/// Under torch.compile the sizes may be symbols. Under vmap, the mapped axis may stand for the batch.
bool can_fuse(const Tensor& query, const Tensor& key, const Tensor& value, bool has_groups) {
  constexpr std::int64_t kMostHeadSize = 512;
  const bool lacks_batch = query.dim() == 3 && current_mapping().is_mapped;
  for (const Tensor* each : {&query, &key, &value}) {
    if (each->is_nested() || each->dim() != (lacks_batch ? 3 : 4) || each->sym_numel() == 0 ||
        (!lacks_batch && each->sym_size(0) != query.sym_size(0)) || each->sym_size(-1) > kMostHeadSize)
      return false;
  }
  const c10::SymInt heads = key.sym_size(-3);
  const bool heads_fit =
      heads == value.sym_size(-3) && (has_groups ? query.sym_size(-3) % heads == 0 : query.sym_size(-3) == heads);
  return heads_fit && (query.scalar_type() == at::kFloat || c10::isReducedFloatingType(query.scalar_type()));
}

/// The terms of a wide head in f32 fit no kernel on the matrix units, which plain products do use. So those are the
/// better choice, as long as there are queries enough and the scores that they store take little of the memory.
bool prefers_products(const Tensor& query, const Tensor& value) {
  constexpr std::int64_t kMostFastHeadSize = 256;
  constexpr std::int64_t kFewQueries = 64;
  constexpr double kMemoryForEachScore = 32 * sizeof(float);
  if (query.scalar_type() != at::kFloat || query.sym_size(-1).max(value.sym_size(-1)) <= kMostFastHeadSize)
    return false;
  const c10::SymInt scores = query.sym_numel() / query.sym_size(-1) * value.sym_size(-2);
  const double memory = static_cast<double>(gpu().properties.memory_bytes) * memory_fraction(current_device());
  return query.sym_size(-2) > kFewQueries && scores <= static_cast<std::int64_t>(memory / kMemoryForEachScore);
}

/// The kernel has no forward derivative, and no dropout that the items of a vmap share.
bool suits_transforms(double dropout) {
  return torch::autograd::ForwardADLevel::try_get_by_idx(0) == nullptr &&
         (dropout == 0 || !current_mapping().shares_draws);
}

/// Asking for any fused back end gets this device's.
std::int64_t choose_back_end(const Tensor& query, const Tensor& key, const Tensor& value,
                             const std::optional<Tensor>& mask, double dropout, bool /*is_causal*/,
                             std::optional<double> /*scale*/, bool has_groups) {
  const at::Context& context = at::globalContext();
  const bool is_allowed = context.userEnabledOverrideableSDP() || context.userEnabledFlashSDP() ||
                          context.userEnabledMemEfficientSDP() || context.userEnabledCuDNNSDP();
  const bool learns_mask = mask && mask->defined() && mask->requires_grad() && at::GradMode::is_enabled();
  const bool fuses = is_allowed && !learns_mask && suits_transforms(dropout) && can_fuse(query, key, value, has_groups);
  const bool takes_math = !fuses || (context.userEnabledMathSDP() && prefers_products(query, value));
  return static_cast<std::int64_t>(takes_math ? at::SDPBackend::math : at::SDPBackend::overrideable);
}

vktune::Attention forward_pass(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                               double dropout, bool is_causal, std::optional<double> scale, const vktune::Draw& draw,
                               const Tensor& output, const Tensor& logsumexp) {
  return {.query = view(query),
          .key = view(key),
          .value = view(value),
          .mask = optional_view(mask),
          .causal = is_causal,
          .scale = scale,
          .dropout = {.probability = dropout, .seed = draw.seed, .offset = draw.offset},
          .output = view(output),
          .logsumexp = view(logsumexp)};
}

auto attend(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask, double dropout,
            bool is_causal, bool /*wants_debug_mask*/, std::optional<double> scale) {
  // In the query's order, as PyTorch traces it. That spares the copy that would merge the heads.
  const std::array shape = {query.size(0), query.size(1), query.size(2), value.size(3)};
  const Tensor output = fresh_strided(shape, at::infer_dense_strides(shape, query.strides()), query.scalar_type());
  const Tensor logsumexp = fresh(query.sizes().slice(0, 3), at::kFloat);
  const vktune::Draw draw = dropout > 0 ? next_draw() : vktune::Draw();
  gpu().device.attention(forward_pass(query, key, value, mask, dropout, is_causal, scale, draw, output, logsumexp));
  const auto on_host = [](std::uint64_t word) { return at::scalar_tensor(static_cast<std::int64_t>(word), at::kLong); };
  return std::tuple(output, logsumexp, Tensor(), Tensor(), query.size(2), key.size(2), on_host(draw.seed),
                    on_host(draw.offset), Tensor());
}

auto attend_backward(const Tensor& grad, const Tensor& query, const Tensor& key, const Tensor& value,
                     const Tensor& mask, const IValue& /*wanted*/, const Tensor& output, const Tensor& logsumexp,
                     const Tensor& /*query_starts*/, const Tensor& /*key_starts*/, std::int64_t /*queries*/,
                     std::int64_t /*keys*/, double dropout, bool is_causal, const Tensor& seed, const Tensor& offset,
                     std::optional<double> scale) {
  const Tensor of_query = fresh_like(query);
  const Tensor of_key = fresh_like(key);
  const Tensor of_value = fresh_like(value);
  const auto word = [](const Tensor& each) { return static_cast<std::uint64_t>(each.item().toLong()); };
  const vktune::Draw draw = saved_draw({.seed = word(seed), .offset = word(offset)});
  gpu().device.attention_backward(
      {.forward = forward_pass(query, key, value, mask, dropout, is_causal, scale, draw, output, logsumexp),
       .grad_output = view(grad),
       .grad_query = view(of_query),
       .grad_key = view(of_key),
       .grad_value = view(of_value)});
  return std::tuple(of_query, of_key, of_value, Tensor());
}

/// The fast path of nn.MultiheadAttention. Its mask is true where a key is hidden; of type 1, it is [batch, keys].
std::tuple<Tensor, Tensor> attend_with_projections(const Tensor& query, const Tensor& key, const Tensor& value,
                                                   std::int64_t width, std::int64_t heads, const Tensor& in_weight,
                                                   const Tensor& in_bias, const Tensor& out_weight,
                                                   const Tensor& out_bias, const Tensor& mask, bool wants_weights,
                                                   bool averages_weights, std::optional<std::int64_t> mask_type) {
  std::vector<Tensor> parts = {query, key, value};
  const bool is_self = query.is_same(key) && key.is_same(value);
  if (is_self) parts = at::linear(query, in_weight, in_bias).chunk(3, -1);
  for (std::int64_t i = 0; Tensor& part : parts) {
    if (!is_self) part = at::linear(part, in_weight.narrow(0, i * width, width), in_bias.narrow(0, i * width, width));
    part = part.unflatten(-1, {heads, width / heads}).transpose(1, 2);
    ++i;
  }
  std::optional<Tensor> kept;
  if (mask.defined()) kept = (mask_type == 1 ? mask.unsqueeze(1).unsqueeze(1) : mask).logical_not();
  Tensor weights;
  if (wants_weights) {
    weights = parts[0].matmul(parts[1].transpose(2, 3)).div_(std::sqrt(static_cast<double>(parts[0].size(3))));
    if (kept) weights.masked_fill_(kept->logical_not(), -std::numeric_limits<double>::infinity());
    weights = weights.softmax(-1);
  }
  const Tensor mixed =
      wants_weights ? weights.matmul(parts[2]) : at::scaled_dot_product_attention(parts[0], parts[1], parts[2], kept);
  return {at::linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias),
          wants_weights && averages_weights ? weights.mean(1) : weights};
}

const AtStart kAttention([] {
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(choose_back_end);
  add("_fused_sdp_choice", choose_back_end);
  add_body("_scaled_dot_product_fused_attention_overrideable", boxed(attend));
  add_body("_scaled_dot_product_fused_attention_overrideable_backward", boxed(attend_backward));
  add("_native_multi_head_attention", attend_with_projections);
  // This keeps nn.TransformerEncoder from packing a padded batch into a nested tensor, which the device lacks.
  add("_nested_tensor_from_mask_left_aligned", [] { return false; });
  add("_transformer_encoder_layer_fwd", at::native::transformer_encoder_layer_forward);
});

}  // namespace
}  // namespace vk_torch

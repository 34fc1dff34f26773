// Autocast, with the lists of operators that PyTorch has for CUDA.

#include <ATen/autocast_mode.h>
#include <ATen/ops/_native_multi_head_attention.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>

#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

constexpr c10::DispatchKey kAutocast = c10::DispatchKey::AutocastPrivateUse1;

enum class Policy : std::uint8_t { lower, full, full_result, widest };

template <typename Visit>
void visit_tensors(IValue& argument, const Visit& visit) {
  if (argument.isTensor()) argument = visit(argument.toTensor());
  if (!argument.isTensorList()) return;
  std::vector<Tensor> visited;
  for (const Tensor& each : argument.toTensorVector()) visited.push_back(visit(each));
  argument = visited;
}

template <Policy Rule>
void cast_and_call(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard inner_calls_stay(kAutocast);
  const std::span arguments = std::span(*stack).last(op.schema().arguments().size());
  if constexpr (Rule == Policy::full_result) {
    IValue& dtype = arguments[static_cast<std::size_t>(op.schema().argumentIndexWithName("dtype").value())];
    if (dtype.isNone() && at::autocast::is_eligible(arguments.front().toTensor(), kVk)) dtype = at::kFloat;
  } else {
    at::ScalarType type = Rule == Policy::full ? at::kFloat : at::autocast::get_autocast_dtype(kVk);
    const auto widen = [&](const Tensor& each) {
      if (at::autocast::is_eligible(each, kVk) && each.scalar_type() != type) type = at::kFloat;
      return each;
    };
    for (IValue& argument : arguments.first(Rule == Policy::widest ? arguments.size() : 0))
      visit_tensors(argument, widen);
    for (IValue& argument : arguments)
      visit_tensors(argument, [&](const Tensor& each) { return at::autocast::cached_cast(type, each, kVk); });
  }
  op.callBoxed(stack);
}

/// Each is "name" or "name, overload".
template <Policy Rule>
void add_policy(torch::Library& library, std::initializer_list<std::string> names) {
  for (std::string name : names) {
    if (const std::size_t comma = name.find(", "); comma != std::string::npos) name.replace(comma, 2, ".");
    library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<cast_and_call<Rule>>());
  }
}

void refuse_binary_cross_entropy(const c10::OperatorHandle& /*op*/, torch::jit::Stack* /*stack*/) {
  TORCH_CHECK(false, "binary_cross_entropy is unsafe to autocast; use binary_cross_entropy_with_logits");
}

// PyTorch's modules leave their fast paths under CUDA's autocast, but do not see this device's. So the next two give
// the dtypes of the slow paths.

std::tuple<Tensor, Tensor> attend_under_autocast(const Tensor& query, const Tensor& key, const Tensor& value,
                                                 std::int64_t width, std::int64_t heads, const Tensor& in_weight,
                                                 const Tensor& in_bias, const Tensor& out_weight,
                                                 const Tensor& out_bias, const std::optional<Tensor>& mask,
                                                 bool wants_weights, bool averages_weights,
                                                 std::optional<std::int64_t> mask_type) {
  const c10::impl::ExcludeDispatchKeyGuard inner_calls_stay(kAutocast);
  const auto lower = [](const Tensor& each) {
    return at::autocast::cached_cast(at::autocast::get_autocast_dtype(kVk), each, kVk);
  };
  // One tensor for all three takes one projection.
  const Tensor low_query = lower(query);
  const auto shared = [&](const Tensor& each) { return each.is_same(query) ? low_query : lower(each); };
  const auto [output, weights] = at::_native_multi_head_attention(
      low_query, shared(key), shared(value), width, heads, lower(in_weight), lower(in_bias), lower(out_weight),
      lower(out_bias), mask, wants_weights, averages_weights, mask_type);
  return {output, at::autocast::cached_cast(at::kFloat, weights, kVk)};
}

Tensor encode_under_autocast(const Tensor& input, std::int64_t width, std::int64_t heads, const Tensor& in_weight,
                             const Tensor& in_bias, const Tensor& out_weight, const Tensor& out_bias, bool is_gelu,
                             bool normalizes_first, double epsilon, const Tensor& first_gain, const Tensor& first_shift,
                             const Tensor& second_gain, const Tensor& second_shift, const Tensor& up_weight,
                             const Tensor& up_bias, const Tensor& down_weight, const Tensor& down_bias,
                             const std::optional<Tensor>& mask, std::optional<std::int64_t> mask_type) {
  const auto attend = [&](const Tensor& x) {
    return std::get<0>(at::_native_multi_head_attention(x, x, x, width, heads, in_weight, in_bias, out_weight, out_bias,
                                                        mask, /*need_weights=*/false, /*average_attn_weights=*/false,
                                                        mask_type));
  };
  const auto feed_forward = [&](const Tensor& x) {
    const Tensor hidden = at::linear(x, up_weight, up_bias);
    return at::linear(is_gelu ? at::gelu(hidden) : hidden.relu(), down_weight, down_bias);
  };
  const auto residual = [&](const Tensor& x, const auto& block, const Tensor& gain, const Tensor& shift) {
    const auto normalize = [&](const Tensor& each) { return at::layer_norm(each, {width}, gain, shift, epsilon); };
    return normalizes_first ? x.add(block(normalize(x))) : normalize(x.add(block(x)));
  };
  return residual(residual(input, attend, first_gain, first_shift), feed_forward, second_gain, second_shift);
}

const AtStart kAutocastRules([] {
  new_library("_", kAutocast).fallback(torch::CppFunction::makeFallthrough());
  torch::Library& library = new_library("aten", kAutocast);
#define NAME_OF(...) #__VA_ARGS__,
  add_policy<Policy::lower>(library, {AT_FORALL_LOWER_PRECISION_FP(NAME_OF)});
  add_policy<Policy::full>(library, {AT_FORALL_FP32(NAME_OF) "norm.Scalar", "norm.ScalarOpt_dim"});
  add_policy<Policy::full_result>(library, {AT_FORALL_FP32_SET_OPT_DTYPE(NAME_OF)});
  add_policy<Policy::widest>(library, {AT_FORALL_PROMOTE(NAME_OF)});
#undef NAME_OF
  library.impl("_native_multi_head_attention", &attend_under_autocast);
  library.impl("_transformer_encoder_layer_fwd", &encode_under_autocast);
  library.impl("binary_cross_entropy", torch::CppFunction::makeFromBoxedFunction<refuse_binary_cross_entropy>());
});

}  // namespace
}  // namespace vk_torch

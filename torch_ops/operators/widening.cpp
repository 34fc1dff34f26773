// Operators that PyTorch composes of others, or whose gradients it does, with a count or a long sum in the input's
// dtype. That overflows f16 long before the result does, so there the composition runs in f32.

#include <ATen/autocast_mode.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using c10::DispatchKey;

bool is_float_tensor(const IValue& value) {
  return value.isTensor() && value.toTensor().defined() && value.toTensor().is_floating_point();
}

bool takes_half(Arguments arguments) {
  return c10::isReducedFloatingType(arguments.front().toTensor().scalar_type());
}

/// bf16 has the range of f32.
bool takes_f16(Arguments arguments) {
  return arguments.front().toTensor().scalar_type() == at::kHalf;
}

/// With plain classes it is nll_loss, which counts in f32, and the logits need no copy.
bool takes_f16_and_soft_targets(Arguments arguments) {
  return takes_f16(arguments) && (is_float_tensor(arguments[1]) || arguments[5].toDouble() > 0);
}

bool takes_f16_and_no_dtype(Arguments arguments) {
  return takes_f16(arguments) && arguments.back().isNone();
}

/// The gradient of a mean or an extreme counts the values for each place.
bool counts_in_f16_gradient(Arguments arguments) {
  const std::string_view kind = arguments[4].toStringView();
  return takes_f16(arguments) && kind != "sum" && kind != "prod" && at::GradMode::is_enabled() &&
         (arguments[0].toTensor().requires_grad() || arguments[3].toTensor().requires_grad());
}

/// `Key` has PyTorch's own kernel.
template <bool (*NeedsRoom)(Arguments), DispatchKey Key>
void compose_widely(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::span arguments = std::span(*stack).last(op.schema().arguments().size());
  const Tensor self = arguments.front().toTensor();
  const at::ScalarType type = self.scalar_type();
  const auto differs = [&](const IValue& each) {
    return is_float_tensor(each) && each.toTensor().scalar_type() != type;
  };
  // Autocast widens the sums itself, and decides the result's dtype.
  const bool widens = NeedsRoom(Arguments(arguments.data(), arguments.size())) &&
                      std::ranges::none_of(arguments, differs) && !at::autocast::is_autocast_enabled(kVk);
  for (IValue& each : arguments) {
    if (widens && is_float_tensor(each)) each = each.toTensor().to(at::kFloat);
  }
  op.callBoxedForDispatchKey(Key, *stack);
  if (!widens) return;
  const Tensor wide = stack->back().toTensor();
  stack->back() = is_written(op.schema().arguments().front()) ? self.copy_(wide) : wide.to(type);
}

template <bool (*NeedsRoom)(Arguments), DispatchKey Key = DispatchKey::CompositeImplicitAutograd>
void add_widened(DispatchKey key, std::initializer_list<const char*> names) {
  for (const char* name : names)
    new_library("aten", key).impl(name, torch::CppFunction::makeFromBoxedFunction<compose_widely<NeedsRoom, Key>>());
}

const AtStart kWidening([] {
  // Above autograd too, which then differentiates the parts.
  for (const DispatchKey key : {DispatchKey::AutogradPrivateUse1, DispatchKey::PrivateUse1}) {
    add_widened<takes_f16_and_soft_targets>(key, {"cross_entropy_loss"});
    add_widened<takes_f16_and_no_dtype>(key, {"nanmean"});
    add_widened<takes_f16>(key, {"cov", "corrcoef", "cosine_embedding_loss", "cdist", "trapezoid.x", "trapezoid.dx"});
    add_widened<takes_half>(key, {"ctc_loss.IntList", "ctc_loss.Tensor"});
  }
  add_widened<counts_in_f16_gradient, DispatchKey::Autograd>(
      DispatchKey::AutogradPrivateUse1, {"scatter_reduce.two", "scatter_reduce_.two", "index_reduce", "index_reduce_"});
});

}  // namespace
}  // namespace vk_torch

// PyTorch composes circular padding of many copies, and has no operator for its gradient. Plain tensors take one
// launch each way instead. Traces, transforms and tangents keep the composition, whose rules they know.

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/ops/constant_pad_nd.h>
#include <torch/csrc/autograd/custom_function.h>

#include "torch_ops/operators/padding.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

bool is_plain_tensor(const Tensor& tensor) {
  return !at::isTensorSubclassLike(tensor) && !tensor.is_neg() && !tensor._is_zerotensor() &&
         !tensor._fw_grad(/*level=*/0).defined();
}

/// The padded tensor, or backward the gradient.
Tensor wrap_around(const Tensor& source, IntArrayRef amounts, bool is_backward) {
  const c10::DeviceGuard guard(source.device());
  at::DimVector shape(source.sizes());
  for (std::size_t i = 0; i < amounts.size(); ++i)
    shape[shape.size() - 1 - (i / 2)] += is_backward ? -amounts[i] : amounts[i];
  Tensor target = source.new_empty(shape);
  translated([&] {
    run_pad({.mode = vktune::PadMode::circular, .is_backward = is_backward}, is_backward ? target : source,
            is_backward ? source : target, amounts);
  });
  return target;
}

/// Of operators that can be differentiated and transformed in turn.
Tensor composed_wrap_gradient(Tensor grad, IntArrayRef amounts) {
  for (std::size_t i = 0; i < amounts.size(); i += 2) {
    const std::int64_t axis = -1 - static_cast<std::int64_t>(i / 2);
    const std::int64_t before = amounts[i];
    const std::int64_t after = amounts[i + 1];
    const c10::SymInt size = grad.sym_size(axis) - before - after;
    const Tensor rows = grad.transpose(axis, -1);
    grad = rows.narrow_symint(-1, before, size)
               .add(at::constant_pad_nd_symint(rows.narrow(-1, 0, before), {size - before, 0}))
               .add(at::constant_pad_nd_symint(rows.narrow_symint(-1, size + before, after), {0, size - after}))
               .transpose(axis, -1);
  }
  return grad;
}

struct CircularPadding : torch::autograd::Function<CircularPadding> {
  static Tensor forward(torch::autograd::AutogradContext* context, const Tensor& self,
                        const std::vector<std::int64_t>& amounts) {
    context->saved_data["amounts"] = amounts;
    return wrap_around(self, amounts, /*is_backward=*/false);
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list& grads) {
    const at::DimVector amounts = context->saved_data["amounts"].toDimVector();
    const bool is_composed = at::GradMode::is_enabled() || !is_plain_tensor(grads[0]);
    return {
        is_composed ? composed_wrap_gradient(grads[0], amounts) : wrap_around(grads[0], amounts, /*is_backward=*/true),
        Tensor()};
  }
};

/// Crops, and whatever PyTorch refuses, are left to the composition.
bool wraps_in_one_launch(const Tensor& self, const IValue& given) {
  if (!is_plain_tensor(self) || !given.isIntList() || self.numel() == 0 || !find_dtype(self.scalar_type()))
    return false;
  const at::DimVector amounts = given.toDimVector();
  const std::int64_t rank = std::ssize(amounts) / 2;
  bool fits = amounts.size() % 2 == 0 && rank >= 1 && rank <= 3 && (self.dim() == rank + 1 || self.dim() == rank + 2);
  for (std::size_t i = 0; fits && i < amounts.size(); ++i)
    fits = amounts[i] >= 0 && amounts[i] <= self.size(-1 - static_cast<std::int64_t>(i / 2));
  return fits;
}

void pad_circularly(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Arguments arguments = torch::jit::last(*stack, 2);
  if (!wraps_in_one_launch(arguments[0].toTensor(), arguments[1])) {
    op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
    return;
  }
  Tensor padded = CircularPadding::apply(arguments[0].toTensor(), arguments[1].toIntVector());
  torch::jit::drop(*stack, 2);
  stack->emplace_back(std::move(padded));
}

const AtStart kCircularPadding([] {
  for (const auto key : {c10::DispatchKey::AutogradPrivateUse1, c10::DispatchKey::PrivateUse1})
    new_library("aten", key).impl("_pad_circular", torch::CppFunction::makeFromBoxedFunction<pad_circularly>());
});

}  // namespace
}  // namespace vk_torch

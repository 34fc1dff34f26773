// The fused operators that PyTorch calls for this device alone lack rules that the CPU's compositions have. A call that
// needs one takes a detour through python/vktune/torch/_transforms/, and any other stays in C++.

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

enum class Detour : std::uint8_t {
  none,
  composed,  // of plain operators
  recorded,  // fused, with a gradient that is composed
};

template <typename Test>
bool any_tensor(Arguments arguments, const Test& test) {
  return std::ranges::any_of(arguments, [&](const IValue& each) {
    return each.isTensor() && each.toTensor().defined() && test(each.toTensor());
  });
}

Detour for_tangents(Arguments arguments) {
  const auto has_tangent = [](const Tensor& each) { return each._fw_grad(/*level=*/0).defined(); };
  return any_tensor(arguments, has_tangent) ? Detour::composed : Detour::none;
}

/// Traces, transforms and subclasses then see operators that they know.
Detour for_all_but_plain_tensors(Arguments arguments) {
  return any_tensor(arguments, at::isTensorSubclassLike) ? Detour::composed : for_tangents(arguments);
}

Detour for_attention_gradients(Arguments arguments) {
  const bool learns_mask = arguments[5].toListRef().back().toBool();
  if (learns_mask || for_tangents(arguments) == Detour::composed) return Detour::composed;
  const bool is_recorded =
      at::GradMode::is_enabled() && any_tensor(arguments, [](const Tensor& each) { return each.requires_grad(); });
  return is_recorded ? Detour::recorded : Detour::none;
}

template <Detour (*Choose)(Arguments)>
void take_detour(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Detour detour = Choose(torch::jit::last(*stack, op.schema().arguments().size()));
  if (detour == Detour::none) {
    op.callBoxedForDispatchKey(c10::DispatchKey::Autograd, *stack);
    return;
  }
  const std::string name = (detour == Detour::composed ? "vktune::composed" : "vktune::recorded") +
                           op.schema().name().substr(std::string_view("aten::").size());
  c10::Dispatcher::singleton()
      .findSchemaOrThrow(name.c_str(), "")
      .callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
}

template <Detour (*Choose)(Arguments)>
void add_detours(std::initializer_list<const char*> names) {
  torch::Library& library = new_library("aten", c10::DispatchKey::AutogradPrivateUse1);
  for (const char* name : names) library.impl(name, torch::CppFunction::makeFromBoxedFunction<take_detour<Choose>>());
}

const AtStart kDetours([] {
  add_detours<for_all_but_plain_tensors>({"_thnn_fused_lstm_cell", "_thnn_fused_gru_cell"});
  add_detours<for_tangents>(
      {"_thnn_fused_lstm_cell_backward_impl", "_thnn_fused_gru_cell_backward", "_fused_rms_norm_backward"});
  add_detours<for_attention_gradients>({"_scaled_dot_product_fused_attention_overrideable_backward"});
});

}  // namespace
}  // namespace vk_torch

// Autocast, with the lists of operators that PyTorch has for CUDA.

#include <ATen/autocast_mode.h>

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

const AtStart kAutocastRules([] {
  new_library("_", kAutocast).fallback(torch::CppFunction::makeFallthrough());
  torch::Library& library = new_library("aten", kAutocast);
#define NAME_OF(...) #__VA_ARGS__,
  add_policy<Policy::lower>(library, {AT_FORALL_LOWER_PRECISION_FP(NAME_OF)});
  add_policy<Policy::full>(library, {AT_FORALL_FP32(NAME_OF) "norm.Scalar", "norm.ScalarOpt_dim"});
  add_policy<Policy::full_result>(library, {AT_FORALL_FP32_SET_OPT_DTYPE(NAME_OF)});
  add_policy<Policy::widest>(library, {AT_FORALL_PROMOTE(NAME_OF)});
#undef NAME_OF
  library.impl("binary_cross_entropy", torch::CppFunction::makeFromBoxedFunction<refuse_binary_cross_entropy>());
});

}  // namespace
}  // namespace vk_torch

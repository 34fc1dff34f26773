// Operators on lists of tensors, in a few launches. Lists that need broadcasting or promotion take PyTorch's loop.

#include "torch_ops/operators/promotion.hpp"

namespace vk_torch {
namespace {

/// What an argument is for one item of the lists.
IValue item_of(const IValue& argument, std::size_t item, std::size_t count) {
  if (argument.isList()) {
    if (argument.toListRef().size() != count) throw Unsupported();
    return argument.toListRef()[item];
  }
  if (!argument.isTensor() || argument.toTensor().dim() == 0) return argument;
  const Tensor& numbers = argument.toTensor();
  if (!numbers.is_cpu() || numbers.dim() != 1 || std::cmp_not_equal(numbers.numel(), count)) throw Unsupported();
  return numbers[static_cast<std::int64_t>(item)].item();
}

void apply_to_lists(const Formula& formula, Arguments arguments, Results& results, bool is_in_place) {
  const Arguments models = std::ranges::find_if(arguments, &IValue::isTensorList)->toListRef();
  if (models.empty()) throw Unsupported();
  std::vector<Tensor> outputs;
  std::vector<vktune::Pointwise> operations;
  operations.reserve(models.size());
  for (std::size_t item = 0; item < models.size(); ++item) {
    const Tensor& model = models[item].toTensor();
    if (!model.is_floating_point()) throw Unsupported();
    c10::SmallVector<IValue, 4> operands;
    for (const IValue& argument : arguments) {
      const IValue& operand = operands.emplace_back(item_of(argument, item, models.size()));
      if (!argument.isTensorList()) continue;
      const Tensor& each = operand.toTensor();
      const bool is_alike = each.dtype() == model.dtype() && each.sizes() == model.sizes();
      if (!is_alike || each.device() != c10::Device(kVk, current_device())) throw Unsupported();
    }
    const Tensor output = is_in_place ? model : fresh_like(model);
    operations.push_back(formula.bind(operands, output, model.scalar_type()));
    outputs.push_back(output);
  }
  gpu().device.pointwise_list(operations);
  if (!is_in_place) results.emplace_back(outputs);
  for (const IValue& model : models.slice(0, is_in_place ? models.size() : 0))
    model.toTensor().unsafeGetTensorImpl()->bump_version();
}

void add_foreach(const std::string& name, const Formula& formula) {
  for (const bool is_in_place : {false, true}) {
    for (const std::string& overload : overloads_of("_foreach_" + name + (is_in_place ? "_" : ""))) {
      if (find_schema(overload)->arguments().back().is_out()) continue;
      add_body(
          overload,
          [=](Arguments arguments, Results& results) { apply_to_lists(formula, arguments, results, is_in_place); },
          Otherwise::composite);
    }
  }
}

/// The results are views of one tensor.
std::vector<Tensor> norms_of(at::TensorList tensors, const Scalar& order, std::optional<at::ScalarType> type) {
  const auto is_plain = [&](const Tensor& each) {
    return each.is_floating_point() && each.numel() > 0 && each.dtype() == tensors.front().dtype() &&
           each.device() == tensors.front().device();
  };
  if (tensors.empty() || !std::ranges::all_of(tensors, is_plain) || type.value_or(at::kFloat) != at::kFloat)
    throw Unsupported();
  std::vector<Tensor> norms = fresh({std::ssize(tensors)}, type.value_or(tensors.front().scalar_type())).unbind();
  for (std::size_t i = 0; i < tensors.size(); ++i)
    gpu().device.reduce({.kind = "norm", .input = view(tensors[i]), .output = view(norms[i]), .p = order.toDouble()});
  return norms;
}

const AtStart kForeach([] {
  for (const char* name :
       {"add",     "sub",       "mul",       "div",   "pow",    "lerp",   "addcmul",    "addcdiv", "minimum",
        "maximum", "clamp_min", "clamp_max", "abs",   "neg",    "sign",   "reciprocal", "sqrt",    "rsqrt",
        "ceil",    "floor",     "round",     "trunc", "frac",   "exp",    "expm1",      "log",     "log2",
        "log10",   "log1p",     "sin",       "cos",   "tan",    "asin",   "acos",       "atan",    "sinh",
        "cosh",    "tanh",      "erf",       "erfc",  "lgamma", "sigmoid"}) {
    add_foreach(name, name);
  }
  add_foreach("zero", "(unused) 0");
  add_foreach("copy", "(unused, source, is_async) source");
  add_body("_foreach_norm.Scalar", boxed(norms_of), Otherwise::composite);
});

}  // namespace
}  // namespace vk_torch

#pragma once

// What special functions and samplers share. Formulas have no branches or loops, so each method that serves part of a
// domain is computed everywhere, with a fixed number of terms, and the last formula chooses.

#include "torch_ops/structured.hpp"

namespace vk_torch {

/// Throws Unsupported if the device lacks f64.
Tensor in_doubles(const Tensor& tensor);

/// Part of a formula: `pattern` for each index below `count`, with the index for "#" and the next one for "@".
std::string unrolled(std::string_view pattern, int count);

/// The same for a pattern that leaves a bracket open, with `innermost` and the closing brackets after it.
std::string nested(std::string_view pattern, int count, std::string_view innermost);

/// Part of a formula: exp(u) - 1 - u, which does not cancel for a small `u`. `growth` is expm1(u).
std::string beyond_linear(const std::string& u, const std::string& growth);

/// log(rate^count exp(-rate) / count!), whose error does not grow with its terms. The count need not be whole.
Tensor log_poisson_mass(const Tensor& count, const Tensor& rate);

/// The arguments, with tensors cast to `type`, widened to `least` and broadcast to `shape`; and then `type` itself.
std::vector<IValue> special_operands(Arguments arguments, at::ScalarType type, at::ScalarType least, IntArrayRef shape);

/// For a pointwise operator that is structured. `compute` gets the arguments, their common dtype and the output's
/// shape.
template <typename Meta, typename Compute>
void add_elementwise(const std::string& name, Compute compute) {
  add_forms(name, [compute](Arguments arguments, OutputSet& outputs) {
    Shaper<Meta> shaper(outputs);
    shaper.run(arguments);
    const Tensor& output = outputs.at(0);
    if (output.numel() > 0) output.copy_(compute(arguments, shaper.common_dtype(), output.sizes()));
  });
}

/// `function` takes the leading `special_operands`.
template <typename Meta, typename... Parameters>
void add_special(const std::string& name, Tensor (*function)(Parameters...), at::ScalarType least = at::kDouble) {
  add_elementwise<Meta>(name, [=](Arguments arguments, at::ScalarType type, IntArrayRef shape) {
    return call_unpacked<Parameters...>(function, special_operands(arguments, type, least, shape));
  });
}

/// For an operator of two tensors, which `function` gets broadcast, on the device and in their common dtype.
template <typename Meta>
void add_binary(const std::string& name, Tensor (*function)(const Tensor&, const Tensor&)) {
  add_elementwise<Meta>(name, [function](Arguments arguments, at::ScalarType type, IntArrayRef shape) {
    if (!find_dtype(type)) throw Unsupported();
    const auto operand = [&](const IValue& each) {
      return each.toTensor().to(c10::Device(kVk, current_device()), type).expand(shape);
    };
    return function(operand(arguments[0]), operand(arguments[1]));
  });
}

}  // namespace vk_torch

#define ADD_SPECIAL(name, ...) add_special<at::meta::structured_##name>(#name, __VA_ARGS__)

// Pointwise operators whose schemas do not fit a row of pointwise.cpp.

#include <ATen/ExpandUtils.h>

#include "torch_ops/operators/promotion.hpp"

namespace vk_torch {
namespace {

void gate(Outputs outputs, const Tensor& self, std::int64_t axis) {
  require_floats("glu", self);
  const std::vector<Tensor> halves = self.tensor_split(2, axis);
  compute("(a, b) glu(a, b)", {halves[0], halves[1]}, outputs);
}

Tensor gate_backward(const Tensor& grad, const Tensor& self, std::int64_t axis) {
  Tensor grad_input = fresh_like(self);
  const std::vector<Tensor> halves = self.tensor_split(2, axis);
  compute("(grad, a, b) s = sigmoid(b); grad * s, (1 - s) * s * grad * a", {grad, halves[0], halves[1]},
          grad_input.tensor_split(2, axis));
  return grad_input;
}

Tensor gate_tangent(const Tensor& result, const Tensor& self, const Tensor& tangent, std::int64_t axis) {
  const std::vector<Tensor> halves = tangent.tensor_split(2, axis);
  return computed("(result, b, of_a, of_b) s = sigmoid(b); of_a * s + result * (1 - s) * of_b",
                  {result, self.tensor_split(2, axis)[1], halves[0], halves[1]});
}

std::tuple<Tensor, Tensor> prelu_gradients(const Tensor& grad, const Tensor& self, const Tensor& weight) {
  // Under vmap, any of the three may have axes that the others lack.
  const at::DimVector shape =
      at::infer_size_dimvector(at::infer_size_dimvector(grad.sizes(), self.sizes()), weight.sizes());
  const Tensor model = self.expand(shape);
  const std::array gradients = {fresh_like(model), fresh_like(model)};
  gpu().device.pointwise({.formula = "prelu_backward",
                          .inputs = {view(grad), view(self), view(weight)},
                          .outputs = {view(gradients[0]), view(gradients[1])}});
  return {gradients[0], gradients[1]};
}

void round_to_decimals(Outputs outputs, const Tensor& self, std::int64_t decimals) {
  require_floats("round", self);
  compute(decimals < 0 ? "(a, power) round(a / power) * power" : "(a, power) round(a * power) / power",
          {self, std::pow(10.0, std::abs(decimals))}, outputs);
}

const AtStart kActivations([] {
  using namespace at::meta;
  add_structured<structured_glu>("glu", gate);
  add_structured<structured_round_decimals>("round.decimals", round_to_decimals);
  add("glu_backward", gate_backward);
  add("glu_jvp", gate_tangent);
  add("glu_backward_jvp", at::native::glu_backward_jvp);
  add("_prelu_kernel_backward", prelu_gradients);
  add("log_sigmoid_forward", [](const Tensor& self) {
    require_floats("log_sigmoid", self);
    return std::tuple(computed("(a) log_sigmoid(a)", {self}), fresh({0}, self.scalar_type()));
  });
  add_forms("log_sigmoid_backward", [](Arguments arguments, OutputSet& outputs) {
    const Arguments operands = arguments.slice(0, 2);  // the third is the CPU's buffer
    launch("log_sigmoid_backward", operands, outputs.at(0), shape_by(Rule::promoted, operands, outputs),
           Rounded::integers);
  });
  add("mvlgamma.out", [](const Tensor& self, std::int64_t p, Tensor out) { at::native::mvlgamma_out(self, p, out); });
});

}  // namespace
}  // namespace vk_torch

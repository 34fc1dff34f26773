#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>

#include "torch_ops/fallback.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

at::MemoryFormat format_of(const Tensor& input, const Tensor& weight) {
  const at::MemoryFormat own = input.suggest_memory_format();
  return own == at::MemoryFormat::Contiguous ? weight.suggest_memory_format() : own;
}

/// The CPU has no kernel under these operators' names, so their fallback is their own.
bool needs_cpu(const Tensor& input, IntArrayRef stride, IntArrayRef output_padding) {
  bool has_kernel = has_matrix_dtype(input);
  for (std::size_t i = 0; i < output_padding.size(); ++i) has_kernel = has_kernel && output_padding[i] < stride[i];
  return !has_kernel;
}

Tensor convolve(const Tensor& input, const Tensor& weight, const Tensor& bias, IntArrayRef stride, IntArrayRef padding,
                IntArrayRef dilation, bool is_transposed, IntArrayRef output_padding, std::int64_t groups) {
  require_current_device(weight);
  if (needs_cpu(input, stride, output_padding)) {
    note_fallback("aten::convolution");
    return at::convolution(input.cpu(), weight.cpu(), bias.defined() ? bias.cpu() : bias, stride, padding, dilation,
                           is_transposed, output_padding, groups)
        .to(input.device());
  }
  at::DimVector shape = {input.size(0), is_transposed ? weight.size(1) * groups : weight.size(0)};
  for (std::size_t i = 0; i < stride.size(); ++i) {
    const std::int64_t beyond = (dilation[i] * (weight.sizes()[2 + i] - 1)) - (2 * padding[i]);
    const std::int64_t last = input.sizes()[2 + i] - 1;
    shape.push_back(1 +
                    (is_transposed ? (last * stride[i]) + beyond + output_padding[i] : (last - beyond) / stride[i]));
  }
  Tensor output = fresh(shape, input.scalar_type(), format_of(input, weight));
  gpu().device.convolution({.input = view(input),
                            .weight = view(weight),
                            .bias = optional_view(bias),
                            .output = view(output),
                            .geometry = {stride.vec(), padding.vec(), dilation.vec(), groups, is_transposed}});
  return output;
}

std::tuple<Tensor, Tensor, Tensor> convolve_backward(const Tensor& grad, const Tensor& input, const Tensor& weight,
                                                     IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                                                     bool is_transposed, IntArrayRef output_padding,
                                                     std::int64_t groups, std::array<bool, 3> wanted) {
  if (needs_cpu(input, stride, output_padding)) {
    note_fallback("aten::convolution_backward");
    const auto back = [&](const Tensor& each) { return each.defined() ? each.to(input.device()) : each; };
    const auto [of_input, of_weight, of_bias] =
        at::convolution_backward(grad.cpu(), input.cpu(), weight.cpu(), IntArrayRef(grad.size(1)), stride, padding,
                                 dilation, is_transposed, output_padding, groups, wanted);
    return {back(of_input), back(of_weight), back(of_bias)};
  }
  const at::MemoryFormat format = format_of(input, weight);
  const Tensor of_input = wanted[0] ? fresh(input.sizes(), input.scalar_type(), format) : Tensor();
  const Tensor of_weight = wanted[1] ? fresh(weight.sizes(), weight.scalar_type(), format) : Tensor();
  const Tensor of_bias = wanted[2] ? fresh({grad.size(1)}, weight.scalar_type()) : Tensor();
  const Tensor dense = grad.contiguous(format);  // once, for both passes
  gpu().device.convolution_backward({.input = view(input),
                                     .weight = view(weight),
                                     .grad_output = view(dense),
                                     .grad_input = optional_view(of_input),
                                     .grad_weight = optional_view(of_weight),
                                     .grad_bias = optional_view(of_bias),
                                     .geometry = {stride.vec(), padding.vec(), dilation.vec(), groups, is_transposed}});
  return {of_input, of_weight, of_bias};
}

const AtStart kConvolution([] {
  add("convolution_overrideable", convolve);
  add("convolution_backward_overrideable", convolve_backward);
});

}  // namespace
}  // namespace vk_torch

#include "torch_ops/operators/patches.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

at::MemoryFormat format_of(const Tensor& input, const Tensor& weight) {
  const at::MemoryFormat own = input.suggest_memory_format();
  return own == at::MemoryFormat::Contiguous ? weight.suggest_memory_format() : own;
}

bool has_tuned_kernel(const Tensor& input, IntArrayRef stride, IntArrayRef output_padding) {
  bool has_kernel = has_matrix_dtype(input);
  for (std::size_t i = 0; i < output_padding.size(); ++i) has_kernel = has_kernel && output_padding[i] < stride[i];
  return has_kernel;
}

/// Any other convolution, as products with the patches of its fine side: the input, or if transposed the output.
class PatchProducts {
 public:
  PatchProducts(const Tensor& fine, const Tensor& coarse, const Tensor& weight, std::array<IntArrayRef, 3> steps,
                std::int64_t groups)
      : patches_{fine.sizes().slice(2), coarse.sizes().slice(2), weight.sizes().slice(2), steps[0], steps[1], steps[2]},
        filters_(in_working_type(weight).flatten(1).unflatten(0, {groups, weight.size(0) / groups})) {
    require_scalar_type(weight, fine.scalar_type());
  }

  void coarsen(const Tensor& fine, const Tensor& coarse) const {
    coarse.copy_(filters_.matmul(grouped(patches_.cut(fine))).view(coarse.sizes()));
  }

  void refine(const Tensor& coarse, const Tensor& fine) const {
    fine.copy_(patches_.join(filters_.mT().matmul(grouped(coarse)).flatten(1, 2)));
  }

  void correlate(const Tensor& fine, const Tensor& coarse, const Tensor& weight) const {
    weight.copy_(grouped(coarse).matmul(grouped(patches_.cut(fine)).mT()).sum(0).view(weight.sizes()));
  }

 private:
  Tensor grouped(const Tensor& images) const {
    return in_working_type(images).flatten(2).unflatten(1, {filters_.size(0), images.size(1) / filters_.size(0)});
  }

  Patches patches_;
  Tensor filters_;  // [groups, coarse channels, fine channels * taps]
};

Tensor convolve(const Tensor& input, const Tensor& weight, const Tensor& bias, IntArrayRef stride, IntArrayRef padding,
                IntArrayRef dilation, bool is_transposed, IntArrayRef output_padding, std::int64_t groups) {
  require_current_device(weight);
  at::DimVector shape = {input.size(0), is_transposed ? weight.size(1) * groups : weight.size(0)};
  for (std::size_t i = 0; i < stride.size(); ++i) {
    const std::int64_t beyond = (dilation[i] * (weight.sizes()[2 + i] - 1)) - (2 * padding[i]);
    const std::int64_t last = input.sizes()[2 + i] - 1;
    shape.push_back(1 +
                    (is_transposed ? (last * stride[i]) + beyond + output_padding[i] : (last - beyond) / stride[i]));
  }
  Tensor output = fresh(shape, input.scalar_type(), format_of(input, weight));
  if (output.numel() == 0) return output;
  if (!has_tuned_kernel(input, stride, output_padding)) {
    const PatchProducts products(is_transposed ? output : input, is_transposed ? input : output, weight,
                                 {stride, padding, dilation}, groups);
    is_transposed ? products.refine(input, output) : products.coarsen(input, output);
    if (bias.defined()) output.transpose(1, -1).add_(bias);
    return output;
  }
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
  const at::MemoryFormat format = format_of(input, weight);
  const Tensor of_input = wanted[0] ? fresh(input.sizes(), input.scalar_type(), format) : Tensor();
  const Tensor of_weight = wanted[1] ? fresh(weight.sizes(), weight.scalar_type(), format) : Tensor();
  const Tensor of_bias = wanted[2] ? fresh({grad.size(1)}, weight.scalar_type()) : Tensor();
  if (grad.numel() == 0) {
    for (const Tensor& each : {of_input, of_weight, of_bias}) {
      if (each.defined()) each.zero_();
    }
    return {of_input, of_weight, of_bias};
  }
  if (!has_tuned_kernel(input, stride, output_padding)) {
    const auto [fine, coarse] = is_transposed ? std::pair(grad, input) : std::pair(input, grad);
    const PatchProducts products(fine, coarse, weight, {stride, padding, dilation}, groups);
    if (wanted[0]) is_transposed ? products.coarsen(grad, of_input) : products.refine(grad, of_input);
    if (wanted[1]) products.correlate(fine, coarse, of_weight);
    if (wanted[2]) of_bias.copy_(grad.flatten(2).sum(IntArrayRef{0, 2}));
    return {of_input, of_weight, of_bias};
  }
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

#include <ATen/ops/max_pool2d_with_indices_backward_meta.h>
#include <ATen/ops/max_pool2d_with_indices_meta.h>
#include <ATen/ops/upsample_bilinear2d_backward_meta.h>
#include <ATen/ops/upsample_bilinear2d_meta.h>
#include <ATen/ops/upsample_nearest2d_backward_meta.h>
#include <ATen/ops/upsample_nearest2d_meta.h>

#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

using Scale = std::optional<double>;
using vktune::Filter;

/// PyTorch lets a single image go without its batch.
vktune::Tensor view_of_images(const Tensor& tensor) {
  return view(tensor.dim() == 3 ? tensor.unsqueeze(0) : tensor);
}

void run_max_pool(const Tensor& input, const Tensor& output, const Tensor& indices, std::array<IntArrayRef, 4> window,
                  bool is_backward) {
  if (!input.is_floating_point()) throw Unsupported();
  const auto pair = [](IntArrayRef given) { return std::array{given.front(), given.back()}; };
  const auto& [kernel, stride, padding, dilation] = window;
  gpu().device.max_pool({.input = view_of_images(input),
                         .kernel = pair(kernel),
                         .stride = pair(stride.empty() ? kernel : stride),
                         .padding = pair(padding),
                         .dilation = pair(dilation),
                         .output = view_of_images(output),
                         .indices = view_of_images(indices),
                         .is_backward = is_backward});
}

void max_pool(Outputs outputs, const Tensor& self, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
              IntArrayRef dilation) {
  run_max_pool(self, outputs[0], outputs[1], {kernel, stride, padding, dilation}, /*is_backward=*/false);
}

void max_pool_backward(Outputs outputs, const Tensor& grad, const Tensor& /*self*/, IntArrayRef kernel,
                       IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool /*rounds_up*/,
                       const Tensor& indices) {
  run_max_pool(outputs[0], grad, indices, {kernel, stride, padding, dilation}, /*is_backward=*/true);
}

void run_resize(const Tensor& input, const Tensor& output, Filter filter, std::array<Scale, 2> scale,
                bool is_backward) {
  if (!input.is_floating_point() || output.numel() == 0) throw Unsupported();
  // PyTorch ignores the scale of an axis that keeps its size, or for the nearest pixel doubles it.
  const auto scale_of = [&](std::int64_t axis, Scale given) {
    const std::int64_t size = output.size(axis);
    const bool is_whole = size == input.size(axis) || (filter == Filter::nearest && size == 2 * input.size(axis));
    return is_whole ? 0 : std::max(given.value_or(0), 0.0);
  };
  gpu().device.resize({.input = view_of_images(input),
                       .filter = filter,
                       .scale = {scale_of(-2, scale[0]), scale_of(-1, scale[1])},
                       .output = view_of_images(output),
                       .is_backward = is_backward});
}

Filter bilinear(bool aligns_corners) {
  return aligns_corners ? Filter::bilinear_aligned : Filter::bilinear;
}

Tensor average_adaptively(const Tensor& self, IntArrayRef size) {
  TORCH_CHECK(size.size() == 2 && (self.dim() == 3 || self.dim() == 4),
              "adaptive_avg_pool2d(): Expected 3D or 4D tensor and two sizes, but got ", self.sizes(), " and ", size);
  at::DimVector shape(self.sizes());
  std::ranges::copy(size, shape.end() - 2);
  Tensor output = fresh(shape, self.scalar_type(), self.suggest_memory_format());
  run_resize(self, output, Filter::area, {}, /*is_backward=*/false);
  return output;
}

Tensor average_adaptively_backward(const Tensor& grad, const Tensor& self) {
  Tensor grad_input = fresh_like(self);
  run_resize(grad_input, grad, Filter::area, {}, /*is_backward=*/true);
  return grad_input;
}

const AtStart kImages([] {
  using namespace at::meta;
  using Sizes = const IValue&;
  add_structured<structured_max_pool2d_with_indices>("max_pool2d_with_indices", max_pool);
  add_structured<structured_max_pool2d_with_indices_backward>("max_pool2d_with_indices_backward", max_pool_backward);
  add_structured<structured_upsample_bilinear2d>(
      "upsample_bilinear2d", +[](Outputs outputs, const Tensor& self, Sizes, bool aligns, Scale down, Scale across) {
        run_resize(self, outputs[0], bilinear(aligns), {down, across}, /*is_backward=*/false);
      });
  add_structured<structured_upsample_bilinear2d_backward>(
      "upsample_bilinear2d_backward",
      +[](Outputs outputs, const Tensor& grad, Sizes, Sizes, bool aligns, Scale down, Scale across) {
        run_resize(outputs[0], grad, bilinear(aligns), {down, across}, /*is_backward=*/true);
      });
  add_structured<structured_upsample_nearest2d>(
      "upsample_nearest2d", +[](Outputs outputs, const Tensor& self, Sizes, Scale down, Scale across) {
        run_resize(self, outputs[0], Filter::nearest, {down, across}, /*is_backward=*/false);
      });
  add_structured<structured_upsample_nearest2d_backward>(
      "upsample_nearest2d_backward", +[](Outputs outputs, const Tensor& grad, Sizes, Sizes, Scale down, Scale across) {
        run_resize(outputs[0], grad, Filter::nearest, {down, across}, /*is_backward=*/true);
      });
  add("_adaptive_avg_pool2d", average_adaptively);
  add("_adaptive_avg_pool2d_backward", average_adaptively_backward);
});

}  // namespace
}  // namespace vk_torch

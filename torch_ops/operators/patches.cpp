#include "torch_ops/operators/patches.hpp"

#include <ATen/native/im2col_shape_check.h>

#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// Zeroed images with their padding, and the part within it.
std::pair<Tensor, Tensor> padded_canvas(const Patches& patches, at::DimVector shape, at::ScalarType type) {
  for (std::size_t i = 0; i < patches.sizes.size(); ++i) shape.push_back(patches.sizes[i] + (2 * patches.padding[i]));
  const Tensor whole = fresh(shape, type).zero_();
  Tensor inner = whole;
  for (std::size_t i = 0; i < patches.sizes.size(); ++i)
    inner = inner.narrow(static_cast<std::int64_t>(2 + i), patches.padding[i], patches.sizes[i]);
  return {whole, inner};
}

/// [N, C, kernel..., counts...], as a view whose elements overlap.
Tensor windows_over(const Patches& patches, const Tensor& padded) {
  at::DimVector shape(padded.sizes().slice(0, 2));
  at::DimVector strides(padded.strides().slice(0, 2));
  for (const auto& [sizes, steps] : {std::pair(patches.kernel, patches.dilation), {patches.counts, patches.stride}}) {
    shape.append(sizes.begin(), sizes.end());
    for (std::size_t i = 0; i < steps.size(); ++i) strides.push_back(steps[i] * padded.strides()[2 + i]);
  }
  return padded.as_strided(shape, strides);
}

at::DimVector count_windows(IntArrayRef sizes, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                            IntArrayRef dilation) {
  at::DimVector counts;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    counts.push_back(((sizes[i] + (2 * padding[i]) - (dilation[i] * (kernel[i] - 1)) - 1) / stride[i]) + 1);
  return counts;
}

void require_pairs(std::initializer_list<std::pair<const char*, IntArrayRef>> lists) {
  for (const auto& [name, list] : lists)
    TORCH_CHECK(list.size() == 2, "It is expected ", name, " equals to 2, but got size ", list.size());
}

Tensor image_to_columns(const Tensor& self, IntArrayRef kernel, IntArrayRef dilation, IntArrayRef padding,
                        IntArrayRef stride) {
  require_pairs({{"kernel_size", kernel}, {"dilation", dilation}, {"padding", padding}, {"stride", stride}});
  at::native::im2col_shape_check(self, {}, kernel[0], kernel[1], dilation[0], dilation[1], padding[0], padding[1],
                                 stride[0], stride[1]);
  const IntArrayRef sizes = self.sizes().slice(self.sizes().size() - 2);
  const at::DimVector counts = count_windows(sizes, kernel, stride, padding, dilation);
  const Patches patches{sizes, counts, kernel, stride, padding, dilation};
  return self.dim() == 3 ? patches.cut(self.unsqueeze(0)).squeeze(0) : patches.cut(self);
}

Tensor columns_to_image(const Tensor& self, IntArrayRef sizes, IntArrayRef kernel, IntArrayRef dilation,
                        IntArrayRef padding, IntArrayRef stride) {
  require_pairs({{"output_size", sizes},
                 {"kernel_size", kernel},
                 {"dilation", dilation},
                 {"padding", padding},
                 {"stride", stride}});
  at::native::col2im_shape_check(self, {}, sizes[0], sizes[1], kernel[0], kernel[1], dilation[0], dilation[1],
                                 padding[0], padding[1], stride[0], stride[1]);
  const at::DimVector counts = count_windows(sizes, kernel, stride, padding, dilation);
  const Patches patches{sizes, counts, kernel, stride, padding, dilation};
  return self.dim() == 2 ? patches.join(self.unsqueeze(0)).squeeze(0) : patches.join(self);
}

Tensor unfold_backward(const Tensor& grad, IntArrayRef shape, std::int64_t given_axis, std::int64_t size,
                       std::int64_t step) {
  if (shape.empty()) return grad.sum();
  const std::int64_t axis = c10::maybe_wrap_dim(given_axis, std::ssize(shape));
  Tensor grad_input = fresh(shape, grad.scalar_type()).zero_();
  const Tensor places = positions(grad_input.size(axis)).unfold(0, size, step).flatten();
  return grad_input.index_add_(axis, places, grad.movedim(-1, axis + 1).flatten(axis, axis + 1));
}

const AtStart kPatches([] {
  add("im2col", image_to_columns);
  add("col2im", columns_to_image);
  add("unfold_backward", unfold_backward);
});

}  // namespace

Tensor Patches::cut(const Tensor& images) const {
  const auto [whole, inner] = padded_canvas(*this, {images.size(0), images.size(1)}, images.scalar_type());
  inner.copy_(images);
  return windows_over(*this, whole)
      .contiguous()
      .view({images.size(0), images.size(1) * c10::multiply_integers(kernel), c10::multiply_integers(counts)});
}

Tensor Patches::join(const Tensor& columns) const {
  const std::int64_t channels = columns.size(1) / c10::multiply_integers(kernel);
  const auto [whole, inner] = padded_canvas(*this, {columns.size(0), channels}, columns.scalar_type());
  if (whole.numel() == 0) return inner.contiguous();
  const Tensor plane = whole.slice(0, 0, 1).slice(1, 0, 1);
  const Tensor places = windows_over(*this, positions(plane.numel()).view(plane.sizes())).flatten();
  whole.flatten(2).index_add_(2, places, columns.reshape({columns.size(0), channels, places.numel()}));
  return inner.contiguous();
}

}  // namespace vk_torch

#include "torch_ops/operators/patches.hpp"

#include <ATen/native/im2col_shape_check.h>

#include "torch_ops/operators/planes.hpp"
#include "torch_ops/registry.hpp"
#include "vktune/windows.hpp"

namespace vk_torch {
namespace {

/// Either tensor may lack the batch.
void run_unfold(const Patches& patches, const Tensor& images, const Tensor& columns, bool is_backward) {
  if (settles_empty(images, columns, is_backward)) return;
  vktune::Unfold unfold{.input = view(images),
                        .stride = patches.stride.vec(),
                        .padding = patches.padding.vec(),
                        .dilation = patches.dilation.vec(),
                        .output = view(columns),
                        .is_backward = is_backward};
  if (columns.dim() == 2) unfold.input = images_of(images, 2);
  // The rows split into channels and a window's axes, and the columns into the counts.
  std::vector<std::int64_t>& shape = unfold.output.shape;
  shape.assign(unfold.input.shape.begin(), unfold.input.shape.begin() + 2);
  unfold.output.strides = {columns.stride(0), columns.stride(-2) * c10::multiply_integers(patches.kernel)};
  for (const auto& [sizes, step] :
       {std::pair(patches.kernel, columns.stride(-2)), {patches.counts, columns.stride(-1)}}) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      shape.push_back(sizes[i]);
      unfold.output.strides.push_back(step * c10::multiply_integers(sizes.slice(i + 1)));
    }
  }
  gpu().device.run(unfold);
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
  return patches.cut(self);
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
  return patches.join(self);
}

Tensor unfold_backward(const Tensor& grad, IntArrayRef shape, std::int64_t given_axis, std::int64_t size,
                       std::int64_t step) {
  if (shape.empty()) return grad.sum();
  const std::int64_t axis = c10::maybe_wrap_dim(given_axis, std::ssize(shape));
  const auto at = static_cast<std::size_t>(axis);
  TORCH_CHECK(step > 0, "step is ", step, " but must be > 0");
  if (std::max(size, std::min(step, shape[at])) > vktune::kMostWindow) throw Unsupported();
  Tensor grad_input = fresh(shape, grad.scalar_type());
  if (settles_empty(grad_input, grad, /*is_backward=*/true)) return grad_input;
  // The axes before this one are the batch, and those after it the channels.
  const std::int64_t batch = c10::multiply_integers(shape.slice(0, at));
  const std::int64_t channels = c10::multiply_integers(shape.slice(at + 1));
  const Tensor windows = grad.reshape({batch, grad.size(axis), channels, size}).permute({0, 2, 3, 1});
  vktune::Unfold unfold{.input = view(grad_input), .stride = {step}, .output = view(windows), .is_backward = true};
  unfold.input.shape = {batch, channels, shape[at]};
  unfold.input.strides = {channels * shape[at], 1, channels};
  gpu().device.run(unfold);
  return grad_input;
}

const AtStart kPatches([] {
  add("im2col", image_to_columns);
  add("col2im", columns_to_image);
  add("unfold_backward", unfold_backward);
});

}  // namespace

Tensor Patches::cut(const Tensor& images) const {
  at::DimVector shape(images.sizes().slice(0, images.sizes().size() - sizes.size()));
  shape.back() *= c10::multiply_integers(kernel);
  shape.push_back(c10::multiply_integers(counts));
  Tensor columns = fresh(shape, images.scalar_type());
  run_unfold(*this, images, columns, /*is_backward=*/false);
  return columns;
}

Tensor Patches::join(const Tensor& columns) const {
  at::DimVector shape(columns.sizes().slice(0, columns.sizes().size() - 1));
  shape.back() /= c10::multiply_integers(kernel);
  shape.append(sizes.begin(), sizes.end());
  Tensor images = fresh(shape, columns.scalar_type());
  run_unfold(*this, images, columns, /*is_backward=*/true);
  return images;
}

}  // namespace vk_torch

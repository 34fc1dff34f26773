#include <ATen/native/FractionalMaxPooling.h>
#include <ATen/native/Pool.h>

#include "torch_ops/operators/lookup.hpp"
#include "torch_ops/operators/planes.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

/// Kernel, stride, padding and dilation, each for every axis.
using Window = std::array<at::DimVector, 4>;

Window window_of(std::int64_t rank, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation) {
  return {for_each_axis("kernel_size", kernel, rank), for_each_axis("stride", stride.empty() ? kernel : stride, rank),
          for_each_axis("padding", padding, rank), for_each_axis("dilation", dilation, rank)};
}

/// The runtime's windows. A plane has no use for the depth's.
vktune::MaxPool sliding(const Window& window, bool is_backward = false) {
  const auto& [kernel, stride, padding, dilation] = window;
  return {.kernel = pair_of(kernel),
          .stride = pair_of(stride),
          .padding = pair_of(padding),
          .dilation = pair_of(dilation),
          .is_backward = is_backward,
          .depth_kernel = kernel[0],
          .depth_stride = stride[0],
          .depth_padding = padding[0],
          .depth_dilation = dilation[0]};
}

/// `pooled` are the output, or its gradient, and the indices.
void run_max_pool(vktune::MaxPool pool, std::int64_t rank, const Tensor& input, Outputs pooled) {
  if (settles_empty(input, pooled[0], pool.is_backward)) return;
  pool.input = images_of(input, rank);
  pool.output = images_of(pooled[0], rank);
  pool.indices = images_of(pooled[1], rank);
  gpu().device.max_pool(pool);
}

void pool_planes(Outputs outputs, const Tensor& self, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                 IntArrayRef dilation) {
  run_max_pool(sliding(window_of(2, kernel, stride, padding, dilation)), 2, self, outputs);
}

void pool_planes_backward(Outputs outputs, const Tensor& grad, const Tensor& /*self*/, IntArrayRef kernel,
                          IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool /*rounds_up*/,
                          const Tensor& indices) {
  run_max_pool(sliding(window_of(2, kernel, stride, padding, dilation), /*is_backward=*/true), 2, outputs[0],
               {grad, indices});
}

std::tuple<Tensor, Tensor> pool_volumes(const Tensor& self, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                                        IntArrayRef dilation, bool rounds_up) {
  TORCH_CHECK(self.dim() == 4 || self.dim() == 5, "non-empty 4D or 5D (batch mode) tensor expected for input");
  const Window window = window_of(3, kernel, stride, padding, dilation);
  const auto& [k, s, p, d] = window;
  const IntArrayRef from = self.sizes().slice(self.sizes().size() - 3);
  std::array<std::int64_t, 3> to{};
  for (std::size_t i = 0; i < to.size(); ++i)
    to.at(i) = at::native::pooling_output_shape(from[i], k[i], p[i], s[i], d[i], rounds_up);
  const auto narrow = [](std::int64_t size) { return c10::checked_convert<int>(size, "int"); };
  at::native::pool3d_shape_check(self, self.size(-4), narrow(k[0]), narrow(k[1]), narrow(k[2]), narrow(s[0]),
                                 narrow(s[1]), narrow(s[2]), narrow(p[0]), narrow(p[1]), narrow(p[2]), narrow(d[0]),
                                 narrow(d[1]), narrow(d[2]), from[0], from[1], from[2], to[0], to[1], to[2],
                                 "max_pool3d_with_indices()");
  const at::DimVector shape = with_last_sizes(self, to);
  const at::MemoryFormat format = self.dim() == 5 ? self.suggest_memory_format() : at::MemoryFormat::Contiguous;
  const std::array outputs = {fresh(shape, self.scalar_type(), format), fresh(shape, at::kLong, format)};
  run_max_pool(sliding(window), 3, self, outputs);
  return {outputs[0], outputs[1]};
}

Tensor pool_volumes_backward(const Tensor& grad, const Tensor& self, IntArrayRef kernel, IntArrayRef stride,
                             IntArrayRef padding, IntArrayRef dilation, bool /*rounds_up*/, const Tensor& indices) {
  Tensor grad_input = fresh_like(self);
  run_max_pool(sliding(window_of(3, kernel, stride, padding, dilation), /*is_backward=*/true), 3, grad_input,
               {grad, indices});
  return grad_input;
}

void pool_adaptively(Outputs outputs, const Tensor& self, IntArrayRef sizes) {
  run_max_pool({.is_adaptive = true}, std::ssize(sizes), self, outputs);
}

template <std::int64_t Rank>
void pool_adaptively_backward(Outputs outputs, const Tensor& grad, const Tensor& /*self*/, const Tensor& indices) {
  run_max_pool({.is_backward = true, .is_adaptive = true}, Rank, outputs[0], {grad, indices});
}

template <std::int64_t Rank>
Tensor pool_fractionally_backward(const Tensor& grad, const Tensor& self, IntArrayRef kernel, IntArrayRef /*sizes*/,
                                  const Tensor& indices) {
  Tensor grad_input = fresh_like(self);
  vktune::MaxPool pool = sliding(window_of(Rank, kernel, {1}, {0}, {1}), /*is_backward=*/true);
  pool.is_fractional = true;
  run_max_pool(pool, Rank, grad_input, {grad, indices});
  return grad_input;
}

template <std::int64_t Rank>
void pool_fractionally(Outputs outputs, const Tensor& self, IntArrayRef kernel, IntArrayRef /*sizes*/,
                       const Tensor& samples) {
  require_floats("fractional_max_pool", self, samples);
  at::native::fractional_max_pool_check_shape<Rank>(self, samples);
  vktune::MaxPool pool = sliding(window_of(Rank, kernel, {1}, {0}, {1}));
  pool.samples = view(samples.narrow(0, 0, self.dim() == Rank + 2 ? self.size(0) : 1));
  run_max_pool(pool, Rank, self, outputs);
}

template <std::int64_t Rank>
Tensor unpool(const Tensor& self, const Tensor& indices, IntArrayRef sizes) {
  const char* const name = Rank == 2 ? "max_unpooling2d" : "max_unpooling3d";
  TORCH_CHECK(indices.scalar_type() == at::kLong,
              "elements in indices should be type int64 but got: ", indices.dtype());
  TORCH_CHECK(std::ssize(sizes) == Rank, "There should be exactly ", Rank, " elements in output_size, but got ", sizes);
  TORCH_CHECK(self.sizes() == indices.sizes(), "Expected shape of indices to be same as that of the input tensor (",
              self.sizes(), ") but got indices tensor with shape: ", indices.sizes());
  require_spatial(name, self, Rank);
  Tensor output = fresh(with_last_sizes(self, sizes), self.scalar_type()).zero_();
  scatter_repeatably(lookup_along(name, output.flatten(-Rank), -1, indices.flatten(-Rank), self.flatten(-Rank)));
  return output;
}

const AtStart kMaxPooling([] {
  using namespace at::meta;
  add_structured<structured_max_pool2d_with_indices>("max_pool2d_with_indices", pool_planes);
  add_structured<structured_max_pool2d_with_indices_backward>("max_pool2d_with_indices_backward", pool_planes_backward);
  add_structured<structured_adaptive_max_pool2d>("adaptive_max_pool2d", pool_adaptively);
  add_structured<structured_adaptive_max_pool3d>("adaptive_max_pool3d", pool_adaptively);
  add_structured<structured_adaptive_max_pool2d_backward>("adaptive_max_pool2d_backward", pool_adaptively_backward<2>);
  add_structured<structured_adaptive_max_pool3d_backward>("adaptive_max_pool3d_backward", pool_adaptively_backward<3>);
  add_structured<structured_fractional_max_pool2d>("fractional_max_pool2d", pool_fractionally<2>);
  add_structured<structured_fractional_max_pool3d>("fractional_max_pool3d", pool_fractionally<3>);
  add("max_pool3d_with_indices", pool_volumes);
  add("max_pool3d_with_indices_backward", pool_volumes_backward);
  add("fractional_max_pool2d_backward", pool_fractionally_backward<2>);
  add("fractional_max_pool3d_backward", pool_fractionally_backward<3>);
  add("max_unpool2d", unpool<2>);
  add("max_unpool3d", unpool<3>);
});

}  // namespace
}  // namespace vk_torch

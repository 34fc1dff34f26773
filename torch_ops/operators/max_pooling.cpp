// Sliding windows over planes of floats have a kernel. All other maxima are taken one axis at a time.

#include <ATen/native/Pool.h>

#include "torch_ops/operators/lookup.hpp"
#include "torch_ops/operators/planes.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

/// For an axis, given its index and its input and output sizes: the positions in each window, in order, as
/// [outputs, taps] or [planes, outputs, taps]. A short window repeats its last.
using FindTaps = std::function<Tensor(std::size_t axis, std::int64_t inputs, std::int64_t outputs)>;

void take_maxima(Outputs outputs, const Tensor& self, std::int64_t rank, const FindTaps& find_taps) {
  if (outputs[0].numel() == 0) return;
  const std::int64_t planes = self.flatten(-rank).select(-1, 0).numel();
  Tensor values = self;
  Tensor indices;
  std::int64_t done = 1;    // outputs of the later axes
  std::int64_t stride = 1;  // inputs of the later axes
  for (std::int64_t axis = rank - 1; axis >= 0; --axis) {
    const std::int64_t size = self.size(axis - rank);
    const std::int64_t count = outputs[0].size(axis - rank);
    const Tensor taps = find_taps(static_cast<std::size_t>(axis), size, count);
    const std::int64_t width = taps.size(-1);
    const Tensor listed = taps.view({-1, 1, count * width, 1});
    const Tensor rows = values.reshape({planes, -1, size, done});
    const at::DimVector shape = with_size(rows, 2, count * width);
    const auto [maxima, winners] =
        gathered_along("max_pool", rows, 2, listed, shape).unflatten(2, {count, width}).max(3);
    const Tensor places = listed.expand(shape).gather(2, winners.add_(positions(count).unsqueeze(1), width));
    indices = indices.defined() ? indices.view(rows.sizes()).gather(2, places).add_(places, stride) : places;
    values = maxima;
    done *= count;
    stride *= size;
  }
  outputs[0].copy_(values.view(outputs[0].sizes()));
  outputs[1].copy_(indices.view(outputs[1].sizes()));
}

/// Kernel, stride, padding and dilation, each for every axis.
using Window = std::array<at::DimVector, 4>;

Window window_of(std::int64_t rank, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation) {
  return {for_each_axis("kernel_size", kernel, rank), for_each_axis("stride", stride.empty() ? kernel : stride, rank),
          for_each_axis("padding", padding, rank), for_each_axis("dilation", dilation, rank)};
}

void take_sliding_maxima(Outputs outputs, const Tensor& self, const Window& window) {
  take_maxima(outputs, self, std::ssize(window[0]), [&](std::size_t axis, std::int64_t size, std::int64_t count) {
    const auto& [kernel, stride, padding, dilation] = window;
    if (dilation[axis] > size && padding[axis] > 0) throw Unsupported();  // a window might miss every pixel
    Tensor taps = fresh({count, kernel[axis]}, at::kLong);
    compute(
        "(window, tap, stride, padding, gap, last) start = window * stride - padding;"
        "clamp(start + tap * gap, remainder(start, gap), last - remainder(last - start, gap))",
        {positions(count).unsqueeze(1), positions(kernel[axis]), stride[axis], padding[axis], dilation[axis], size - 1},
        taps);
    return taps;
  });
}

template <std::int64_t Rank>
void return_to_maxima(Outputs outputs, const Tensor& grad, const Tensor& /*self*/, const Tensor& indices) {
  TORCH_CHECK(grad.sizes() == indices.sizes(), "the gradient has the shape ", grad.sizes(), ", but the indices ",
              indices.sizes());
  const Tensor sums = fresh(outputs[0].sizes(), grad.scalar_type()).zero_();
  gpu().device.scatter_add(
      lookup_along("max_pool", sums.flatten(-Rank), -1, indices.flatten(-Rank), grad.flatten(-Rank)));
  outputs[0].copy_(sums);
}

template <std::int64_t Rank>
Tensor returned_to_maxima(const Tensor& grad, const Tensor& self, const Tensor& indices) {
  Tensor grad_input = fresh_like(self);
  return_to_maxima<Rank>(grad_input, grad, self, indices);
  return grad_input;
}

bool has_pooling_kernel(const Tensor& input, const Window& window) {
  const auto& [kernel, stride, padding, dilation] = window;
  return input.is_floating_point() &&
         std::max({kernel[0] * dilation[0], kernel[1] * dilation[1], stride[0], stride[1]}) <= vktune::kMostWindow;
}

void run_max_pool(const Tensor& input, const Tensor& output, const Tensor& indices, const Window& window,
                  bool is_backward) {
  const auto images = [](const Tensor& each) { return view(each.dim() == 3 ? each.unsqueeze(0) : each); };
  const auto pair = [](IntArrayRef given) { return std::array{given[0], given[1]}; };
  gpu().device.max_pool({.input = images(input),
                         .kernel = pair(window[0]),
                         .stride = pair(window[1]),
                         .padding = pair(window[2]),
                         .dilation = pair(window[3]),
                         .output = images(output),
                         .indices = images(indices),
                         .is_backward = is_backward});
}

void pool_planes(Outputs outputs, const Tensor& self, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                 IntArrayRef dilation) {
  const Window window = window_of(2, kernel, stride, padding, dilation);
  has_pooling_kernel(self, window) ? run_max_pool(self, outputs[0], outputs[1], window, /*is_backward=*/false)
                                   : take_sliding_maxima(outputs, self, window);
}

void pool_planes_backward(Outputs outputs, const Tensor& grad, const Tensor& self, IntArrayRef kernel,
                          IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool /*rounds_up*/,
                          const Tensor& indices) {
  const Window window = window_of(2, kernel, stride, padding, dilation);
  has_pooling_kernel(self, window) ? run_max_pool(outputs[0], grad, indices, window, /*is_backward=*/true)
                                   : return_to_maxima<2>(outputs, grad, self, indices);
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
  const std::array outputs = {fresh(shape, self.scalar_type()), fresh(shape, at::kLong)};
  take_sliding_maxima(outputs, self, window);
  return {outputs[0], outputs[1]};
}

void pool_adaptively(Outputs outputs, const Tensor& self, IntArrayRef sizes) {
  take_maxima(outputs, self, std::ssize(sizes), [](std::size_t, std::int64_t size, std::int64_t count) {
    Tensor taps = fresh({count, (size / count) + (size % count == 0 ? 0 : 2)}, at::kLong);
    compute(
        "(window, tap, size, count)"
        "minimum(div_floor(window * size, count) + tap, div_floor((window + 1) * size - 1, count))",
        {positions(count).unsqueeze(1), positions(taps.size(1)), size, count}, taps);
    return taps;
  });
}

void pool_fractionally(Outputs outputs, const Tensor& self, IntArrayRef kernel, IntArrayRef /*sizes*/,
                       const Tensor& samples) {
  const std::int64_t rank = std::ssize(kernel);
  require_floats("fractional_max_pool", self, samples);
  const std::int64_t images = self.dim() == rank + 2 ? self.size(0) : 1;
  TORCH_CHECK(samples.dim() == 3 && samples.size(0) >= images && samples.size(1) == self.size(-rank - 1) &&
                  samples.size(2) == rank,
              "Expect _random_samples to have the shape [batch, channels, ", rank, "], but got ", samples.sizes());
  take_maxima(outputs, self, rank, [&](std::size_t axis, std::int64_t size, std::int64_t count) {
    // In two dimensions, the first sample is the width's.
    const auto column = static_cast<std::int64_t>(rank == 2 ? 1 - axis : axis);
    const Tensor phases = samples.narrow(0, 0, images).select(2, column).reshape({-1, 1, 1});
    Tensor taps = fresh({phases.size(0), count, kernel[axis]}, at::kLong);
    compute(
        "(phase, window, tap, room, last) step = room / last;"
        "tap + (window == last ? room : trunc((window + phase) * step) - trunc(phase * step))",
        {phases, positions(count).unsqueeze(1), positions(kernel[axis]), size - kernel[axis], count - 1}, taps);
    return taps;
  });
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
  using Skip = const IValue&;
  add_structured<structured_max_pool2d_with_indices>("max_pool2d_with_indices", pool_planes);
  add_structured<structured_max_pool2d_with_indices_backward>("max_pool2d_with_indices_backward", pool_planes_backward);
  add_structured<structured_adaptive_max_pool2d>("adaptive_max_pool2d", pool_adaptively);
  add_structured<structured_adaptive_max_pool3d>("adaptive_max_pool3d", pool_adaptively);
  add_structured<structured_adaptive_max_pool2d_backward>("adaptive_max_pool2d_backward", return_to_maxima<2>);
  add_structured<structured_adaptive_max_pool3d_backward>("adaptive_max_pool3d_backward", return_to_maxima<3>);
  add_structured<structured_fractional_max_pool2d>("fractional_max_pool2d", pool_fractionally);
  add_structured<structured_fractional_max_pool3d>("fractional_max_pool3d", pool_fractionally);
  add("max_pool3d_with_indices", pool_volumes);
  add("max_pool3d_with_indices_backward",
      [](const Tensor& grad, const Tensor& self, Skip, Skip, Skip, Skip, Skip, const Tensor& indices) {
        return returned_to_maxima<3>(grad, self, indices);
      });
  for (const char* name : {"fractional_max_pool2d_backward", "fractional_max_pool3d_backward"}) {
    add(name, [](const Tensor& grad, const Tensor& self, IntArrayRef kernel, Skip, const Tensor& indices) {
      return (kernel.size() == 2 ? returned_to_maxima<2> : returned_to_maxima<3>)(grad, self, indices);
    });
  }
  add("max_unpool2d", unpool<2>);
  add("max_unpool3d", unpool<3>);
});

}  // namespace
}  // namespace vk_torch

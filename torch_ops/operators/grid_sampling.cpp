#include <ATen/native/GridSamplerUtils.h>

#include "torch_ops/registry.hpp"
#include "vktune/sampling.hpp"

namespace vk_torch {
namespace {

/// All but its output. PyTorch numbers the modes as the runtime does.
template <int Rank>
vktune::GridSample checked_grid_sample(const Tensor& input, const Tensor& grid, std::int64_t interpolation,
                                       std::int64_t padding, bool aligns_corners) {
  at::native::check_grid_sampler_common(input, grid);
  // PyTorch's own check of a volume differs between versions.
  TORCH_CHECK(input.dim() == Rank + 2 && grid.dim() == Rank + 2, "grid_sampler(): expected ", Rank + 2,
              "D input and grid with same number of dimensions, but got input with sizes ", input.sizes(),
              " and grid with sizes ", grid.sizes());
  TORCH_CHECK(std::min(interpolation, padding) >= 0 && std::max(interpolation, padding) <= 2,
              "grid_sampler(): unknown interpolation mode ", interpolation, " or padding mode ", padding);
  require_floats("grid_sampler", input, grid);
  return {.input = view(input),
          .grid = view(grid),
          .interpolation = static_cast<vktune::Interpolation>(interpolation),
          .padding = static_cast<vktune::Surround>(padding),
          .aligns_corners = aligns_corners};
}

at::DimVector sampled_shape(const Tensor& input, const Tensor& grid) {
  at::DimVector shape = {input.size(0), input.size(1)};
  shape.append(grid.sizes().begin() + 1, grid.sizes().end() - 1);
  return shape;
}

template <int Rank>
Tensor sample_grid(const Tensor& input, const Tensor& grid, std::int64_t interpolation, std::int64_t padding,
                   bool aligns_corners) {
  vktune::GridSample sample = checked_grid_sample<Rank>(input, grid, interpolation, padding, aligns_corners);
  Tensor output = fresh(sampled_shape(input, grid), input.scalar_type());
  sample.output = view(output);
  gpu().device.run(sample);
  return output;
}

template <int Rank>
std::tuple<Tensor, Tensor> sample_grid_backward(const Tensor& grad, const Tensor& input, const Tensor& grid,
                                                std::int64_t interpolation, std::int64_t padding, bool aligns_corners,
                                                const c10::List<bool>& is_wanted) {
  vktune::GridSample sample = checked_grid_sample<Rank>(input, grid, interpolation, padding, aligns_corners);
  require_scalar_type(grad, input.scalar_type());
  TORCH_CHECK(grad.sizes() == IntArrayRef(sampled_shape(input, grid)),
              "grid_sampler(): expected grad_output to have sizes ", IntArrayRef(sampled_shape(input, grid)),
              ", but got ", grad.sizes());
  const Tensor input_grad = is_wanted[0] ? fresh(input.sizes(), input.scalar_type()) : Tensor();
  // PyTorch's shape function promises the grid's gradient even where it is not wanted.
  const Tensor grid_grad = fresh(grid.sizes(), grid.scalar_type());
  if (!is_wanted[1]) grid_grad.zero_();
  gpu().device.run(vktune::GridSampleBackward{.forward = std::move(sample),
                                              .grad_output = view(grad),
                                              .grad_input = optional_view(input_grad),
                                              .grad_grid = is_wanted[1] ? optional_view(grid_grad) : std::nullopt});
  return {input_grad, grid_grad};
}

Tensor make_affine_grid(const Tensor& matrices, IntArrayRef size, bool aligns_corners) {
  TORCH_CHECK(size.size() == 4 || size.size() == 5,
              "AffineGridGenerator needs 4d (spatial) or 5d (volumetric) inputs.");
  require_floats("affine_grid_generator", matrices);
  at::DimVector shape = {size[0]};
  shape.append(size.begin() + 2, size.end());
  shape.push_back(std::ssize(size) - 2);
  Tensor grid = fresh(shape, matrices.scalar_type());
  gpu().device.run(
      vktune::AffineGrid{.matrices = view(matrices), .aligns_corners = aligns_corners, .output = view(grid)});
  return grid;
}

const AtStart kGridSampling([] {
  add("grid_sampler_2d", sample_grid<2>);
  add("grid_sampler_3d", sample_grid<3>);
  add("grid_sampler_2d_backward", sample_grid_backward<2>);
  add("grid_sampler_3d_backward", sample_grid_backward<3>);
  add("affine_grid_generator", make_affine_grid);
});

}  // namespace
}  // namespace vk_torch

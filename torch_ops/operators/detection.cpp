// torchvision's operators on boxes and regions.

#include "vktune/detection.hpp"
#include "torch_ops/operators/deformable_convolution.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using vktune::BinPooling;

Tensor suppress_boxes(const Tensor& boxes, const Tensor& scores, double threshold) {
  TORCH_CHECK(boxes.dim() == 2, "boxes should be a 2d tensor, got ", boxes.dim(), "D");
  TORCH_CHECK(boxes.size(1) == 4, "boxes should have 4 elements in dimension 1, got ", boxes.size(1));
  TORCH_CHECK(scores.dim() == 1, "scores should be a 1d tensor, got ", scores.dim(), "D");
  TORCH_CHECK(boxes.size(0) == scores.size(0),
              "boxes and scores should have same number of elements in dimension 0, got ", boxes.size(0), " and ",
              scores.size(0));
  Tensor kept = fresh(scores.sizes(), at::kLong);
  if (kept.numel() == 0) return kept;
  require_floats("nms", boxes);
  const Tensor count = fresh({}, at::kLong);
  gpu().device.run(vktune::SuppressBoxes{
      .boxes = view(boxes), .scores = view(scores), .threshold = threshold, .kept = view(kept), .count = view(count)});
  return kept.narrow(0, 0, count.item<std::int64_t>());
}

/// `features` is the input, or the output's gradient.
vktune::Regions regions_of(const Tensor& features, const Tensor& table, double scale) {
  TORCH_CHECK(table.dim() == 2 && table.size(1) == 5, "rois must have shape as Tensor[K, 5], but has ", table.sizes());
  TORCH_CHECK(features.dim() == 4, "expected a 4D tensor of features, but got the sizes ", features.sizes());
  require_floats("roi_pool", features, table);
  const auto columns = [&](std::int64_t first, IntArrayRef shape) {
    vktune::Tensor part = view(table);
    part.offset += first * table.stride(1);
    part.shape = shape.vec();
    part.strides.resize(shape.size());
    return part;
  };
  return {.images = columns(0, {table.size(0)}),
          .starts = columns(1, {table.size(0), 2}),
          .ends = columns(3, {table.size(0), 2}),
          .scale = scale};
}

/// Gives the output, and but for `roi_align` the indices.
std::tuple<Tensor, Tensor> pool_regions(vktune::RegionPool pool, const Tensor& input, std::int64_t down,
                                        std::int64_t across) {
  TORCH_CHECK(down > 0 && across > 0, "the output size must be positive, but is ", down, " x ", across);
  const std::int64_t own_bins = pool.is_position_sensitive ? down * across : 1;
  TORCH_CHECK(input.size(1) % own_bins == 0, "input channels must be a multiple of pooling height * pooling width");
  const Tensor output =
      fresh({pool.regions.images.shape[0], input.size(1) / own_bins, down, across}, input.scalar_type());
  const bool has_indices = pool.is_position_sensitive || pool.pooling == BinPooling::maximum;
  const Tensor indices = has_indices ? fresh(output.sizes(), at::kInt) : Tensor();
  pool.input = view(input);
  pool.output = view(output);
  pool.indices = optional_view(indices);
  if (output.numel() > 0) gpu().device.run(pool);
  return {output, indices};
}

Tensor unpool_regions(vktune::RegionPool pool, const Tensor& grad, IntArrayRef shape) {
  Tensor input_grad = fresh(shape, grad.scalar_type());
  if (grad.numel() == 0) return input_grad.zero_();
  gpu().device.run(vktune::RegionPoolBackward{
      .forward = std::move(pool), .grad_output = view(grad), .grad_input = view(input_grad)});
  return input_grad;
}

vktune::RegionPool interpolating(vktune::Regions regions, std::int64_t samples, bool is_aligned, bool is_sensitive) {
  return {.regions = std::move(regions),
          .samples = std::max<std::int64_t>(samples, 0),
          .is_aligned = is_aligned,
          .is_position_sensitive = is_sensitive};
}

vktune::RegionPool averaging(vktune::Regions regions) {
  return {.regions = std::move(regions), .pooling = BinPooling::average, .is_position_sensitive = true};
}

Tensor roi_align(const Tensor& input, const Tensor& table, double scale, std::int64_t down, std::int64_t across,
                 std::int64_t samples, bool is_aligned) {
  return std::get<0>(
      pool_regions(interpolating(regions_of(input, table, scale), samples, is_aligned, false), input, down, across));
}

Tensor roi_align_backward(const Tensor& grad, const Tensor& table, double scale, std::int64_t /*down*/,
                          std::int64_t /*across*/, std::int64_t batch, std::int64_t channels, std::int64_t height,
                          std::int64_t width, std::int64_t samples, bool is_aligned) {
  return unpool_regions(interpolating(regions_of(grad, table, scale), samples, is_aligned, false), grad,
                        {batch, channels, height, width});
}

std::tuple<Tensor, Tensor> ps_roi_align(const Tensor& input, const Tensor& table, double scale, std::int64_t down,
                                        std::int64_t across, std::int64_t samples) {
  return pool_regions(interpolating(regions_of(input, table, scale), samples, true, true), input, down, across);
}

Tensor ps_roi_align_backward(const Tensor& grad, const Tensor& table, const Tensor& /*channel_mapping*/, double scale,
                             std::int64_t /*down*/, std::int64_t /*across*/, std::int64_t samples, std::int64_t batch,
                             std::int64_t channels, std::int64_t height, std::int64_t width) {
  return unpool_regions(interpolating(regions_of(grad, table, scale), samples, true, true), grad,
                        {batch, channels, height, width});
}

std::tuple<Tensor, Tensor> roi_pool(const Tensor& input, const Tensor& table, double scale, std::int64_t down,
                                    std::int64_t across) {
  return pool_regions({.regions = regions_of(input, table, scale), .pooling = BinPooling::maximum}, input, down,
                      across);
}

Tensor roi_pool_backward(const Tensor& grad, const Tensor& table, const Tensor& winners, double scale,
                         std::int64_t /*down*/, std::int64_t /*across*/, std::int64_t batch, std::int64_t channels,
                         std::int64_t height, std::int64_t width) {
  return unpool_regions(
      {.regions = regions_of(grad, table, scale), .pooling = BinPooling::maximum, .indices = view(winners)}, grad,
      {batch, channels, height, width});
}

std::tuple<Tensor, Tensor> ps_roi_pool(const Tensor& input, const Tensor& table, double scale, std::int64_t down,
                                       std::int64_t across) {
  return pool_regions(averaging(regions_of(input, table, scale)), input, down, across);
}

Tensor ps_roi_pool_backward(const Tensor& grad, const Tensor& table, const Tensor& /*channel_mapping*/, double scale,
                            std::int64_t /*down*/, std::int64_t /*across*/, std::int64_t batch, std::int64_t channels,
                            std::int64_t height, std::int64_t width) {
  return unpool_regions(averaging(regions_of(grad, table, scale)), grad, {batch, channels, height, width});
}

/// The package calls it once torchvision has been imported, as only then do the operators exist.
void serve_torchvision() {
  add_body("torchvision::nms", boxed(suppress_boxes));
  add_body("torchvision::roi_align", boxed(roi_align));
  add_body("torchvision::_roi_align_backward", boxed(roi_align_backward));
  add_body("torchvision::ps_roi_align", boxed(ps_roi_align));
  add_body("torchvision::_ps_roi_align_backward", boxed(ps_roi_align_backward));
  add_body("torchvision::roi_pool", boxed(roi_pool));
  add_body("torchvision::_roi_pool_backward", boxed(roi_pool_backward));
  add_body("torchvision::ps_roi_pool", boxed(ps_roi_pool));
  add_body("torchvision::_ps_roi_pool_backward", boxed(ps_roi_pool_backward));
  add_deformable_convolution();
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(vktune, library) {
  library.def("serve_torchvision", &serve_torchvision);
}

}  // namespace vk_torch

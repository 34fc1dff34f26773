// The points' gradient is one call. For the image's, the points are sorted by their cells, and then pixels gather.

#include "ops/sample/gradients.hpp"

#include <algorithm>

#include "ops/sort/grouping.hpp"

namespace vktune {
namespace {

enum class GradientStep : std::uint8_t { points, cells, spread };

struct GradientKernel final : Operation {
  GradientStep step = GradientStep::points;
  SampleShape shape;
  SampleGradients tensors;
  Tensor cells;
  Tensor order;

  void describe(Description& description) const override {
    description.depends_on(step, shape.batch, shape.channels, shape.input, shape.output, shape.interpolation,
                           shape.padding, shape.aligns_corners, shape.dtype, shape.kernel, shape.groups, shape.stride,
                           shape.margin, shape.dilation, shape.has_mask);
    description.reads({"the points", "points"}, *tensors.points);
    if (shape.has_mask) description.reads({"mask"}, *tensors.mask);
    if (step != GradientStep::cells) description.reads({"grad_output", "values"}, *tensors.grad_values);
    if (step == GradientStep::points) {
      description.reads({"input", "image"}, *tensors.image);
      description.writes({"the points' gradient", "grad_points"}, *tensors.grad_points);
      if (tensors.grad_mask != nullptr) description.writes({"grad_mask"}, *tensors.grad_mask);
    } else if (step == GradientStep::cells) {
      description.writes({"cells"}, cells);
    } else {
      description.reads({"cells"}, cells);
      description.reads({"order"}, order);
      description.writes({"grad_input", "image"}, *tensors.grad_image);
    }
  }

  Call call(Placement& placement) const override {
    SampleViews views = place_samples(shape, placement);
    if (step == GradientStep::cells) {
      Call call = sample_call(shape, views);
      call.kernel = "sample/cells";
      std::ranges::find(call.operands, "cells", &Operand::name)->is_output = true;
      return call;
    }
    if (step == GradientStep::spread && shape.gathers_channels())
      views.values = placement.at("values").require(channels_last_view(views.values.dtype, views.values.shape).strides);
    return tuned_sample_call(shape, views);
  }
};

void add_image_gradient(Submission& submission, GradientKernel& kernel) {
  const SampleShape& shape = kernel.shape;
  kernel.cells = kernel.order = submission.temporary(shape.cells_view());
  if (count_elements(kernel.cells.shape) > 0) {
    kernel.step = GradientStep::cells;
    kernel.add_to(submission);
    Grouping grouping = add_grouping(submission, kernel.cells, shape.cells());
    kernel.cells = std::move(grouping.places);
    kernel.order = std::move(grouping.order);
  }
  kernel.step = GradientStep::spread;
  kernel.add_to(submission);
}

}  // namespace

void add_sample_gradients(Submission& submission, const SampleShape& shape, const SampleGradients& tensors) {
  const auto& [image, points, mask, grad_values, grad_image, grad_points, grad_mask] = tensors;
  require_alike_floats({image, points, mask, grad_values, grad_image, grad_points, grad_mask});
  if (grad_mask != nullptr && (mask == nullptr || grad_points == nullptr))
    fail<InputError>("grad_mask needs a mask and grad_offsets");
  GradientKernel kernel;
  kernel.shape = shape;
  kernel.tensors = tensors;
  // The points' gradient must not read what the image's has overwritten.
  const auto is_overwritten = [&](const Tensor* read) {
    return read != nullptr && overlap(read->data, tensors.grad_image->data);
  };
  std::optional<Tensor> staged;
  if (grad_image != nullptr && grad_image->shape != shape.image_shape())
    fail<InputError>("grad_input is {}, but must be {}", describe(grad_image->shape), describe(shape.image_shape()));
  if (grad_image != nullptr && count_elements(grad_image->shape) > 0) {
    if (grad_points != nullptr && std::ranges::any_of(std::array{image, points, mask, grad_values}, is_overwritten))
      kernel.tensors.grad_image =
          &staged.emplace(submission.temporary(View::dense(grad_image->dtype, grad_image->shape)));
    kernel.shape.pass = SamplePass::backward_image;
    add_image_gradient(submission, kernel);
  }
  if (grad_points != nullptr &&
      (count_elements(grad_points->shape) > 0 || grad_points->shape != shape.points_shape())) {
    kernel.shape.pass = SamplePass::backward_points;
    kernel.step = GradientStep::points;
    kernel.add_to(submission);
  }
  if (staged) add_copy(submission, *grad_image, *staged);
}

}  // namespace vktune

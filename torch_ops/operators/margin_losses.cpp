// Hinge losses between a sample's scores for its own classes and for the others.

#include <ATen/native/LossMulti.h>

#include <bit>
#include <vktune/hinges.hpp>
#include <vktune/loss.hpp>

#include "torch_ops/operators/layers.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

Tensor margin_loss(vktune::Hinges hinges, const Tensor& self, bool is_batch, std::int64_t reduction) {
  const std::int64_t samples = hinges.scores.shape[0];
  const auto classes = static_cast<double>(hinges.scores.shape[1]);
  const Tensor sums = fresh({samples}, working_type(self));
  hinges.output = view(sums);
  gpu().device.run(hinges);
  const bool has_each = reduction == at::Reduction::None && is_batch;
  Tensor output = fresh(has_each ? sums.sizes() : IntArrayRef(), self.scalar_type());
  if (has_each) {
    compute("(sum, classes) sum / classes", {sums, classes}, output);
  } else {
    gpu().device.run(vktune::FormulaSum{.formula = "copy",
                                        .inputs = {hinges.output},
                                        .scale = share_of_loss(reduction, samples) / classes,
                                        .output = view(output)});
  }
  return output;
}

Tensor margin_gradient(vktune::Hinges hinges, const Tensor& grad, const Tensor& self, std::int64_t reduction) {
  require_scalar_type(grad, self.scalar_type());
  const Tensor slopes = fresh(hinges.scores.shape, working_type(self));
  const std::int64_t losses = reduction == at::Reduction::None ? slopes.size(0) : 1;
  TORCH_CHECK(grad.numel() == losses, "inconsistent grad_output size, expected ", losses, " but got ", grad.sizes());
  hinges.is_gradient = true;
  hinges.output = view(slopes);
  gpu().device.run(hinges);
  Tensor output = fresh(self.sizes(), self.scalar_type());
  compute("(slope, grad, share) slope * share * grad",
          {slopes, grad.reshape({losses, 1}),
           share_of_loss(reduction, slopes.size(0)) / static_cast<double>(slopes.size(1))},
          output.view(slopes.sizes()));
  return output;
}

/// The two shapes differ only by axes of size 1.
vktune::Tensor view_in_shape(const Tensor& tensor, IntArrayRef shape) {
  return view(tensor.sizes() == shape ? tensor : tensor.view(shape));
}

vktune::Hinges single_label_hinges(const Tensor& self, const Tensor& target, const Scalar& power, const Scalar& margin,
                                   const Tensor& class_weights) {
  std::int64_t samples = 0;
  std::int64_t classes = 0;
  TORCH_CHECK(power.toLong() == 1 || power.toLong() == 2, "only p == 1 and p == 2 supported");
  at::native::multi_margin_loss_shape_check(samples, classes, self.dim(), self, target, class_weights);
  require_floats("multi_margin_loss", self, class_weights);
  require_scalar_type(target, at::kLong);
  return {.scores = view_in_shape(self, {samples, classes}),
          .classes = view_in_shape(target, {samples}),
          .weights = class_weights.defined() ? std::optional(view_in_shape(class_weights, {classes})) : std::nullopt,
          .margin = margin.toDouble(),
          .is_squared = power.toLong() == 2};
}

Tensor single_label_margin_loss(const Tensor& self, const Tensor& target, const Scalar& power, const Scalar& margin,
                                const Tensor& class_weights, std::int64_t reduction) {
  return margin_loss(single_label_hinges(self, target, power, margin, class_weights), self, target.dim() > 0,
                     reduction);
}

Tensor single_label_margin_loss_backward(const Tensor& grad, const Tensor& self, const Tensor& target,
                                         const Scalar& power, const Scalar& margin, const Tensor& class_weights,
                                         std::int64_t reduction) {
  return margin_gradient(single_label_hinges(self, target, power, margin, class_weights), grad, self, reduction);
}

vktune::Hinges multilabel_hinges(const Tensor& self, const Tensor& target, const Tensor& is_own) {
  constexpr std::int64_t kManyClasses = 8192;  // launches for the longest possible list then take longer than a wait
  std::int64_t samples = 0;
  std::int64_t classes = 0;
  at::native::multilabel_margin_loss_shape_check(samples, classes, self.dim(), self, target);
  require_floats("multilabel_margin_loss", self);
  require_scalar_type(target, at::kLong);
  vktune::Hinges hinges{.scores = view_in_shape(self, {samples, classes}),
                        .classes = view_in_shape(target, {samples, classes}),
                        .is_own = view_in_shape(is_own, {samples, classes})};
  if (classes > kManyClasses && samples > 0) {
    const auto most = static_cast<std::uint64_t>(target.ge(0).sum(-1).max().item().toLong());
    hinges.longest = static_cast<std::int64_t>(std::bit_ceil(most));  // for fewer plans
  }
  return hinges;
}

std::tuple<Tensor, Tensor> multilabel_loss(const Tensor& self, const Tensor& target, std::int64_t reduction) {
  const Tensor is_own = fresh(target.sizes(), self.scalar_type());
  return {margin_loss(multilabel_hinges(self, target, is_own), self, self.dim() > 1, reduction), is_own};
}

Tensor multilabel_loss_backward(const Tensor& grad, const Tensor& self, const Tensor& target, std::int64_t reduction) {
  const Tensor is_own = fresh(target.sizes(), self.scalar_type());
  return margin_gradient(multilabel_hinges(self, target, is_own), grad, self, reduction);
}

const AtStart kMarginLosses([] {
  add("multi_margin_loss", single_label_margin_loss);
  add("multi_margin_loss_backward", single_label_margin_loss_backward);
  add("multilabel_margin_loss_forward", multilabel_loss);
  add("multilabel_margin_loss_backward", multilabel_loss_backward);
});

}  // namespace
}  // namespace vk_torch
